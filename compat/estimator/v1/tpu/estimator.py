"""`TPUEstimator` on CPUs and GPUs."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from compat import train
from compat._types import Features, InputFn, Labels
from compat.estimator.canned.model import WarmStart
from compat.estimator.config import run_config
from compat.estimator.config.arguments import Path
from compat.estimator.config.mode_keys import ModeKeys
from compat.estimator.config.spec import EstimatorSpec
from compat.estimator.estimator import Estimator
from compat.estimator.v1.tpu.config import RunConfig
from compat.estimator.v1.tpu.spec import TPUEstimatorSpec
from compat.runtime.internals.estimator import fn_args
from compat.runtime.logs import logger, warn_once

_RESERVED_PARAMS = ("batch_size", "context")
_NO_TPU = "For a real TPU, train a Keras model under tf.distribute.TPUStrategy."


class TPUEstimator(Estimator):
    """Runs a model written for TPUs on this machine's devices, given `use_tpu=False`.

    Args:
        model_fn: Must take `params`, as must each `input_fn`, and finds `use_tpu` there. It may
            return a `TPUEstimatorSpec`.
        config: A `tpu.RunConfig`.
        use_tpu: Must be false.
        train_batch_size, eval_batch_size, predict_batch_size: Each is `params["batch_size"]` in its
            mode.
        export_to_tpu: Exports hold no graph tagged for TPUs, and warn so if this is true.
        export_to_cpu: If false, an export raises `ValueError`, since nothing is left to export.
        embedding_config_spec: Must be None.
        batch_axis, eval_on_tpu, export_saved_model_api_version: These concern only real TPUs.
        model_dir, params, warm_start_from: As for `Estimator`.

    Raises:
        NotImplementedError: `use_tpu` or `embedding_config_spec` asks for a TPU.
        ValueError: `config` is of another class, or `params` has a key that this fills in.
    """

    def __init__(
        self,
        model_fn: Any = None,
        model_dir: Path | None = None,
        config: RunConfig | None = None,
        params: Any = None,
        use_tpu: bool = True,
        train_batch_size: int | None = None,
        eval_batch_size: int | None = None,
        predict_batch_size: int | None = None,
        batch_axis: Sequence[Any] | None = None,
        eval_on_tpu: bool = True,
        export_to_tpu: bool = True,
        export_to_cpu: bool = True,
        warm_start_from: WarmStart | None = None,
        embedding_config_spec: object = None,
        export_saved_model_api_version: object = 1,
    ) -> None:
        if not isinstance(config, RunConfig):
            raise ValueError(f"config must be a tf.estimator.tpu.RunConfig, given: {config!r}.")
        reserved = [key for key in _RESERVED_PARAMS if params is not None and key in params]
        if reserved:
            raise ValueError(
                f"{reserved} are reserved keys, but params has them. Pass train_batch_size, "
                "eval_batch_size and predict_batch_size instead."
            )
        if use_tpu:
            raise NotImplementedError(
                f"TPUEstimator cannot drive a TPU. Pass use_tpu=False to run here. {_NO_TPU}"
            )
        if embedding_config_spec is not None:
            raise NotImplementedError(
                "embedding_config_spec needs a TPU. Leave it out and use "
                f"tf.feature_column.embedding_column. {_NO_TPU}"
            )
        # Training reports its rate in steps and examples, in place of the usual loss line.
        self._log_every_n_steps = config.log_step_count_steps
        config = config.replace(log_step_count_steps=None)
        super().__init__(model_fn, model_dir, config, params, warm_start_from)
        self._batch_sizes = {
            ModeKeys.TRAIN: train_batch_size,
            ModeKeys.EVAL: eval_batch_size,
            ModeKeys.PREDICT: predict_batch_size,
        }
        self._export_to_tpu = export_to_tpu
        self._export_to_cpu = export_to_cpu

    def _create_global_step(self, graph: tf.Graph) -> tf.Variable:
        # Always a resource variable, as a model that also runs on TPUs expects.
        scope = tf.compat.v1.get_variable_scope()
        with tf.compat.v1.variable_scope(scope, use_resource=True, auxiliary_name_scope=False):
            return super()._create_global_step(graph)

    def _params_for(self, mode: str) -> Any:
        params = self.params
        if self._batch_sizes.get(mode) is not None:
            _set(params, "batch_size", self._batch_sizes[mode])
        return params

    def _call_input_fn(
        self, input_fn: InputFn, mode: str, input_context: tf.distribute.InputContext | None = None
    ) -> tf.data.Dataset | Features | tuple[Features, Labels]:
        if callable(input_fn):
            _require_params(input_fn, "input_fn")
        return super()._call_input_fn(input_fn, mode, input_context)

    def _model_fn_params(self, mode: str) -> Any:
        params = self._params_for(mode)
        _set(params, "use_tpu", False)
        return params

    def _call_model_fn(
        self, features: Features, labels: Labels, mode: str, config: run_config.RunConfig
    ) -> EstimatorSpec:
        _require_params(self._model_fn, "model_fn")
        logger.info("Running %s on CPU", mode)
        spec = super()._call_model_fn(features, labels, mode, config)
        if mode != ModeKeys.TRAIN or self._log_every_n_steps is None:
            return spec
        rate = _ExamplesPerSecondHook(
            self._batch_sizes.get(mode),
            self._log_every_n_steps,
            self.model_dir if self._config.save_summary_steps else None,
        )
        return spec._replace(training_hooks=(*spec.training_hooks, rate))

    def _as_estimator_spec(self, result: object) -> EstimatorSpec:
        if isinstance(result, TPUEstimatorSpec):
            return result.as_estimator_spec()
        return super()._as_estimator_spec(result)

    def _export_all_saved_models(self, *args: Any, **kwargs: Any) -> bytes:
        if not self._export_to_cpu:
            raise ValueError("export_to_cpu=False leaves nothing to export. Set it to True.")
        if self._export_to_tpu:
            warn_once(
                "TPUEstimator exports the graph for CPUs and GPUs, and none tagged for TPUs. "
                "Pass export_to_tpu=False to say that this is all you need."
            )
        # An exported model takes batches of any size.
        exporting = copy.copy(self)
        exporting._batch_sizes = {}
        return Estimator._export_all_saved_models(exporting, *args, **kwargs)


class _ExamplesPerSecondHook(train.StepCounterHook):
    """Reports `examples/sec` beside `global_step/sec`."""

    def __init__(self, batch_size: int | None, every_n_steps: int, output_dir: str | None) -> None:
        super().__init__(every_n_steps=every_n_steps, output_dir=output_dir)
        self._batch_size = batch_size

    def _log_and_record(self, elapsed_steps: int, elapsed_time: float, global_step: int) -> None:
        super()._log_and_record(elapsed_steps, elapsed_time, global_step)
        if self._batch_size is None:
            return
        rate = self._batch_size * elapsed_steps / elapsed_time
        logger.info("examples/sec: %g", rate)
        if self._summary_writer is not None:
            summary = tf.compat.v1.Summary()
            summary.value.add(tag="examples/sec", simple_value=rate)
            self._summary_writer.add_summary(summary, global_step)


def _require_params(function: Callable[..., Any], name: str) -> None:
    if "params" not in fn_args(function):
        raise ValueError(
            f"{name} ({function}) does not include params argument, through which TPUEstimator "
            'passes the batch size. Add it, and read params["batch_size"].'
        )


def _set(params: Any, key: str, value: object) -> None:
    """Sets an entry in a dict or in an `HParams`."""
    if not hasattr(params, "set_hparam"):
        params[key] = value
    elif key in params:
        params.set_hparam(key, value)
    else:
        params.add_hparam(key, value)
