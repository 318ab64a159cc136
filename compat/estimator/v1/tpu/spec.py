"""`TPUEstimatorSpec`, and its translation to an ordinary `EstimatorSpec`."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import tensorflow as tf

from compat import train
from compat._types import Fetches
from compat.estimator.config.arguments import hook_list
from compat.estimator.config.spec import EstimatorSpec
from compat.runtime import Session

# A function and its arguments, by position or by name.
Call = tuple[Callable[..., Any], Sequence[tf.Tensor] | dict[str, tf.Tensor]]

_Fields = collections.namedtuple(
    "_Fields",
    "mode predictions loss train_op eval_metrics export_outputs scaffold_fn host_call "
    "training_hooks evaluation_hooks prediction_hooks",
)


class TPUEstimatorSpec(_Fields):
    """What the `model_fn` of a `TPUEstimator` returns.

    Args:
        eval_metrics: A function that returns `eval_metric_ops`, paired with its arguments in a list
            or a dict.
        host_call: Such a pair too. The ops that its function returns run with every step.
        scaffold_fn: Returns the `Scaffold`.
        mode, predictions, loss, train_op, export_outputs: As for `EstimatorSpec`.
        training_hooks, evaluation_hooks, prediction_hooks: As for `EstimatorSpec`.
    """

    def __new__(
        cls,
        mode: str,
        predictions: tf.Tensor | dict[str, tf.Tensor] | None = None,
        loss: tf.Tensor | None = None,
        train_op: tf.Operation | None = None,
        eval_metrics: Call | None = None,
        export_outputs: dict[str, Any] | None = None,
        scaffold_fn: Callable[[], train.Scaffold] | None = None,
        host_call: Call | None = None,
        training_hooks: Iterable[train.SessionRunHook] | None = None,
        evaluation_hooks: Iterable[train.SessionRunHook] | None = None,
        prediction_hooks: Iterable[train.SessionRunHook] | None = None,
    ) -> TPUEstimatorSpec:
        return super().__new__(
            cls,
            mode=mode,
            predictions=predictions,
            loss=loss,
            train_op=train_op,
            eval_metrics=_checked_call(eval_metrics, "eval_metrics"),
            export_outputs=export_outputs,
            scaffold_fn=scaffold_fn,
            host_call=_checked_call(host_call, "host_call"),
            training_hooks=tuple(hook_list(training_hooks, "training_hooks")),
            evaluation_hooks=tuple(hook_list(evaluation_hooks, "evaluation_hooks")),
            prediction_hooks=tuple(hook_list(prediction_hooks, "prediction_hooks")),
        )

    def as_estimator_spec(self) -> EstimatorSpec:
        """Calls the deferred functions in the default graph, and returns the plain spec."""
        metrics = None if self.eval_metrics is None else _call(*self.eval_metrics)
        extra = [] if self.host_call is None else [_HostCallHook(_call(*self.host_call))]
        return EstimatorSpec(
            self.mode,
            predictions=self.predictions,
            loss=self.loss,
            train_op=self.train_op,
            eval_metric_ops=metrics,
            export_outputs=self.export_outputs,
            scaffold=self.scaffold_fn() if self.scaffold_fn else None,
            training_hooks=[*(self.training_hooks or ()), *extra],
            evaluation_hooks=[*(self.evaluation_hooks or ()), *extra],
            prediction_hooks=[*(self.prediction_hooks or ()), *extra],
        )


class _HostCallHook(train.SessionRunHook):
    """Runs a host call's ops with every step, and looks after the summary writers it made."""

    def __init__(self, ops: Fetches) -> None:
        self._ops = ops

    def begin(self) -> None:
        self._open = tf.compat.v1.get_collection("_SUMMARY_WRITER_V2")
        self._flush = [tf.raw_ops.FlushSummaryWriter(writer=op.inputs[0]) for op in self._open]

    def after_create_session(self, session: Session, coord: tf.train.Coordinator) -> None:
        session.run(self._open)

    def before_run(self, run_context: train.SessionRunContext) -> train.SessionRunArgs:
        return train.SessionRunArgs(self._ops)

    def end(self, session: Session) -> None:
        session.run(self._flush)


def _call(function: Callable[..., Any], tensors: Sequence[tf.Tensor] | dict[str, tf.Tensor]) -> Any:
    return function(**tensors) if isinstance(tensors, dict) else function(*tensors)


def _checked_call(call: Call | None, name: str) -> Call | None:
    if call is None:
        return None
    if not isinstance(call, tuple | list) or len(call) != 2:
        raise ValueError(f"{name} must be a (function, tensors) pair, given: {call!r}.")
    if not callable(call[0]):
        raise TypeError(f"{name}[0] must be callable, given: {call[0]!r}.")
    if not isinstance(call[1], tuple | list | dict):
        raise ValueError(f"{name}[1] must be a list or a dict of tensors, given: {call[1]!r}.")
    return call
