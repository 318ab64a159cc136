PYTHON ?= python3
BIN := .venv/bin
OLDEST := .venv-oldest/bin
PYTEST := -m pytest -q -n 2 --dist worksteal
SAMPLE := sessions/legacy_variable_idioms sessions/dataset_iterators sessions/saver \
	hooks/training_loops estimator/train estimator/export estimator/canned_dnn_api2 \
	namespace/api_1 standalone_keras/training stored/wide_deep_from_1_15

.PHONY: demo test test-unaccelerated test-simulated-gpus test-versions test-oldest \
	test-oldest-sample test-conformance differential lint docs

demo: .venv/installed
	$(BIN)/python -m compat run examples/legacy_estimator.py

test: .venv/installed
	$(BIN)/python $(PYTEST)

test-unaccelerated: .venv/installed
	TF_COMPAT_DISABLE=all $(BIN)/python $(PYTEST) tests/test_cases.py

test-simulated-gpus: .venv/installed
	$(BIN)/python -m tests.gpu.simulator 1 $(PYTEST) tests/test_cases.py
	$(BIN)/python -m tests.gpu.simulator 2 $(PYTEST) tests/test_cases.py

test-conformance: .venv/installed
	CONFORMANCE_EXAMPLES=25 $(BIN)/python $(PYTEST) tests/callbacks

test-versions: test-oldest test

test-oldest: .venv-oldest/installed
	$(OLDEST)/python $(PYTEST)

test-oldest-sample: .venv-oldest/installed
	$(OLDEST)/python $(PYTEST) tests/internals tests/environment \
		tests/callbacks/test_keras_callbacks.py \
		$(SAMPLE:%='tests/test_cases.py::test_program_prints_its_recording[%]')

# TF115 is a Python that has TensorFlow 1.15. OPTIONS=--help lists the options.
differential: .venv/installed
	$(BIN)/python -m tests.differential "$(TF115)" $(OPTIONS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/installed
	$(BIN)/python -m mkdocs build

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -e '.[dev]'
	touch $@

.venv-oldest/installed: pyproject.toml .ci/oldest.txt
	$(PYTHON) -m venv .venv-oldest
	$(OLDEST)/python -m pip install -q -c .ci/oldest.txt -e '.[dev]'
	touch $@
