"""The private methods and functions with which frameworks write their own evaluate and predict."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import tensorflow as tf

from compat import train
from compat._types import InputFn, Nest
from compat.estimator.building import graphs
from compat.estimator.config import arguments
from compat.estimator.config.spec import is_metric_object
from compat.estimator.estimator import Estimator
from compat.estimator.running import evaluation, prediction
from compat.runtime.logs import warn_once
from compat.train import checkpoints

v1 = tf.compat.v1


class _StopAfterBatchesHook(train.SessionRunHook):
    def __init__(self, batches: int) -> None:
        self._batches = batches

    def begin(self) -> None:
        self._left = self._batches

    def after_run(
        self, run_context: train.SessionRunContext, run_values: train.SessionRunValues
    ) -> None:
        self._left -= 1
        if self._left <= 0:
            run_context.request_stop()


def reporting_idle_overrides(today: Callable[..., None]) -> Callable[..., None]:
    """Wraps `Estimator.__init__`, since `Estimator` itself calls none of this file's methods."""

    @functools.wraps(today)
    def __init__(self: Estimator, *args: Any, **kwargs: Any) -> None:
        for name, method in vars(Estimator).items():
            added = name != "__init__" and getattr(method, "__module__", None) == __name__
            if added and getattr(type(self), name) is not method:
                warn_once(
                    f"{type(self).__name__} overrides Estimator.{name}, which train, evaluate and "
                    "predict do not call here. Move that code to _train_model, "
                    "_call_model_fn_eval or a hook."
                )
        today(self, *args, **kwargs)

    return __init__


def _convert_eval_steps_to_hooks(self: Estimator, steps: int | None) -> list[train.SessionRunHook]:
    arguments.check_positive("steps", steps)
    return [] if steps is None else [_StopAfterBatchesHook(steps)]


def _evaluate_build_graph(
    self: Estimator,
    input_fn: InputFn,
    hooks: Iterable[train.SessionRunHook] | None = None,
    checkpoint_path: str | None = None,
) -> tuple[train.Scaffold, tf.Operation, dict[str, tf.Tensor], list[train.SessionRunHook]]:
    """Builds in the default graph, and returns what `_evaluate_run` takes after the path."""
    v1.set_random_seed(self._config.tf_random_seed)
    self._create_and_assert_global_step(v1.get_default_graph())
    scaffold, own_hooks, input_hooks, update, values = self._call_model_fn_eval(
        input_fn, self.config
    )
    self._maybe_warm_start(checkpoint_path)
    return scaffold, update, values, [*input_hooks, *(hooks or ()), *own_hooks]


def _evaluate_run(
    self: Estimator,
    checkpoint_path: str | None,
    scaffold: train.Scaffold,
    update_op: tf.Operation,
    eval_dict: dict[str, tf.Tensor],
    all_hooks: list[train.SessionRunHook],
    output_dir: str,
) -> dict[str, Any]:
    results = evaluation.run(
        self._config, checkpoint_path, scaffold, update_op, eval_dict, all_hooks, None
    )
    evaluation.write_summaries(output_dir, results, checkpoint_path)
    return results


def _actual_eval(
    self: Estimator,
    input_fn: InputFn,
    strategy: tf.distribute.Strategy | None = None,
    steps: int | None = None,
    hooks: Iterable[train.SessionRunHook] | None = None,
    checkpoint_path: str | None = None,
    name: str | None = None,
) -> dict[str, Any]:
    if strategy not in (None, self._eval_distribution):
        raise ValueError("To evaluate under a strategy, set RunConfig(eval_distribute=strategy).")
    return Estimator.evaluate(self, input_fn, steps, hooks, checkpoint_path, name)


def _train_model_default(
    self: Estimator,
    input_fn: InputFn,
    hooks: list[train.SessionRunHook],
    saving_listeners: list[train.CheckpointSaverListener],
) -> float | None:
    return Estimator._train_model(self, input_fn, hooks, saving_listeners)


def _extract_keys(self: Estimator, predictions: Nest, predict_keys: Iterable[str] | None) -> Nest:
    return prediction.select(predictions, predict_keys)


def _extract_batch_length(self: Estimator, preds_evaluated: dict[str, Any]) -> int:
    return sum(1 for _ in prediction.examples(preds_evaluated))


def _validate_features_in_predict_input(self: Estimator, result: Nest) -> None:
    prediction.warn_if_endless(v1.get_default_graph())


def _check_checkpoint_available(model_dir: str) -> None:
    if not checkpoints.latest_checkpoint(model_dir):
        raise ValueError(f"Could not find trained model in model_dir: {model_dir}. Train it first.")


def _dict_to_str(dictionary: Mapping[str, Any]) -> str:
    shown = (item for item in sorted(dictionary.items()) if not isinstance(item[1], bytes))
    return ", ".join(f"{key} = {value!s}" for key, value in shown)


def _extract_metric_update_ops(
    eval_dict: Mapping[str, Any],
) -> tuple[tf.Operation | None, dict[str, tf.Tensor]]:
    pairs = {
        name: (metric.result(), metric.updates) if is_metric_object(metric) else metric
        for name, metric in sorted(eval_dict.items())
    }
    update = tf.group(*(pair[1] for pair in pairs.values())) if pairs else None
    return update, {name: pair[0] for name, pair in pairs.items()}


def _write_dict_to_summary(
    output_dir: str, dictionary: Mapping[str, Any], current_global_step: int
) -> None:
    results = {**dictionary, "global_step": current_global_step}
    evaluation.write_summaries(os.fspath(output_dir), results, None)


def _write_checkpoint_path_to_summary(
    output_dir: str, checkpoint_path: str, current_global_step: int
) -> None:
    step = {"global_step": current_global_step}
    evaluation.write_summaries(os.fspath(output_dir), step, checkpoint_path)


_get_replica_device_setter = graphs.device_function
