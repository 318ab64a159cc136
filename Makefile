PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-unaccelerated lint

demo: .venv/installed
	$(BIN)/python -m compat run examples/legacy_estimator.py

test: .venv/installed
	$(BIN)/python -m pytest -q -n 2 --dist worksteal

test-unaccelerated: .venv/installed
	TF_COMPAT_DISABLE=all $(BIN)/python -m pytest -q -n 2 --dist worksteal tests/test_cases.py

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -e '.[dev]'
	touch $@
