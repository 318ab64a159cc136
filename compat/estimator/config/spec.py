"""`EstimatorSpec`: what a `model_fn` returns, checked against its mode."""

from __future__ import annotations

import collections
from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from compat import train
from compat.estimator.config.arguments import hook_list
from compat.estimator.config.mode_keys import ModeKeys
from compat.runtime.internals.estimator import get_export_outputs
from compat.runtime.internals.patches import interception
from compat.train.scaffold import Scaffold

_Fields = collections.namedtuple(
    "_Fields",
    "mode predictions loss train_op eval_metric_ops export_outputs training_chief_hooks "
    "training_hooks scaffold evaluation_hooks prediction_hooks",
)


class EstimatorSpec(_Fields):
    """The ops and hooks with which an Estimator runs a model in one mode.

    Training needs `loss` and `train_op`, evaluation needs `loss`, and prediction needs
    `predictions`. A value of `eval_metric_ops` is a `(value, update_op)` pair or a Keras metric
    whose `update_state` has been called. All of it must belong to the default graph.

    Args:
        mode: The one that `model_fn` was called with.
        export_outputs: The signatures of an export, by name. By default, the predictions.
        training_hooks, evaluation_hooks, prediction_hooks: Hooks for each mode.
        training_chief_hooks: Hooks for training that only the chief runs.
        scaffold: Says how to initialise and save the model, where the defaults will not do.

    Raises:
        ValueError: The mode lacks what it needs, or a tensor is of another graph.
        TypeError: An argument is of the wrong kind.
    """

    def __new__(
        cls,
        mode: str,
        predictions: Any = None,
        loss: tf.Tensor | None = None,
        train_op: Any = None,
        eval_metric_ops: dict[str, Any] | None = None,
        export_outputs: dict[str, Any] | None = None,
        training_chief_hooks: Iterable[Any] | None = None,
        training_hooks: Iterable[Any] | None = None,
        scaffold: Scaffold | None = None,
        evaluation_hooks: Iterable[Any] | None = None,
        prediction_hooks: Iterable[Any] | None = None,
    ) -> EstimatorSpec:
        train_op = _checked_train_op(train_op, mode)
        loss = _checked_loss(loss, mode)
        predictions = _checked_predictions(predictions, mode)
        if mode == ModeKeys.PREDICT:
            export_outputs = get_export_outputs(export_outputs, predictions)
        return super().__new__(
            cls,
            mode=mode,
            predictions=predictions,
            loss=loss,
            train_op=train_op,
            eval_metric_ops=_checked_metrics(eval_metric_ops),
            export_outputs=export_outputs,
            training_chief_hooks=tuple(hook_list(training_chief_hooks, "training_chief_hooks")),
            training_hooks=tuple(hook_list(training_hooks, "training_hooks")),
            scaffold=_checked_scaffold(scaffold),
            evaluation_hooks=tuple(hook_list(evaluation_hooks, "evaluation_hooks")),
            prediction_hooks=tuple(hook_list(prediction_hooks, "prediction_hooks")),
        )

    def _replace(self, **changes: Any) -> EstimatorSpec:
        """Returns a copy with some fields changed, checked like a new spec."""
        if changes.get("mode", self.mode) != self.mode:
            raise ValueError("mode of EstimatorSpec cannot be changed. Build a new spec instead.")
        return EstimatorSpec(*super()._replace(**changes))


def is_metric_object(metric: Any) -> bool:
    """Tells a Keras metric from a `(value, update_op)` pair, without importing Keras."""
    return hasattr(metric, "update_state") and hasattr(metric, "result")


def _is_dense(value: Any) -> bool:
    return isinstance(value, tf.Tensor | tf.Variable)


def _check_graph(value: Any, name: str) -> None:
    if tf.executing_eagerly():
        return
    if getattr(value, "graph", None) is not tf.compat.v1.get_default_graph():
        raise ValueError(
            f"{name} must be from the default graph, but {value!r} was made elsewhere. Every "
            "train, evaluate and predict call has a graph of its own, so create all tensors and "
            "variables inside model_fn or input_fn."
        )


def _checked_train_op(train_op: Any, mode: str) -> Any:
    # TF2 code has made its update by now, and passes what that returned, or nothing.
    updated = getattr(interception.listener(), "updates_itself", False)
    if interception.is_keras_variable(train_op) or (train_op is None and updated):
        return None if tf.executing_eagerly() else tf.no_op()
    if train_op is None:
        if mode == ModeKeys.TRAIN:
            raise ValueError(
                "Missing train_op: an EstimatorSpec for training needs one, unless model_fn has "
                "called a Keras optimizer's apply_gradients."
            )
        return None
    if interception.is_live(train_op) and not tf.executing_eagerly():
        return tf.no_op()
    if not (_is_dense(train_op) or isinstance(train_op, tf.Operation)):
        raise TypeError(
            f"train_op must be Operation or Tensor, given: {train_op!r}. "
            "Combine several ops with tf.group."
        )
    if isinstance(train_op, tf.Variable) and not tf.executing_eagerly():
        # `variable.assign_add(...)` returns a variable whose op is the assignment.
        train_op = train_op.op
    _check_graph(train_op, "train_op")
    return train_op


def _checked_loss(loss: tf.Tensor, mode: str) -> Any:
    if loss is None:
        if mode in (ModeKeys.TRAIN, ModeKeys.EVAL):
            raise ValueError(f"Missing loss: an EstimatorSpec in mode {mode!r} needs one.")
        return None
    if not _is_dense(loss):
        raise TypeError(f"loss must be Tensor, given: {loss!r}.")
    if loss.shape.num_elements() not in (None, 1):
        raise ValueError(f"Loss must be scalar, given: {loss!r}. Reduce it with tf.reduce_mean.")
    _check_graph(loss, "loss")
    return loss if loss.shape.is_compatible_with([]) else tf.reshape(loss, [])


def _checked_predictions(predictions: Any, mode: str) -> Any:
    if predictions is None:
        if mode == ModeKeys.PREDICT:
            raise ValueError("Missing predictions: an EstimatorSpec for prediction needs them.")
        return {}
    if isinstance(predictions, dict):
        predictions = dict(predictions)
        named = {f"predictions[{key}]": value for key, value in predictions.items()}
    else:
        named = {"predictions": predictions}
    for name, value in named.items():
        if not _is_dense(value):
            raise TypeError(
                f"{name} must be Tensor, given: {value!r}. "
                "Predictions are one dense tensor or a flat dict of them."
            )
        _check_graph(value, name)
    return predictions


def _checked_metrics(metrics: Any) -> dict[str, Any]:
    if metrics is None:
        return {}
    if not isinstance(metrics, dict):
        raise TypeError(f"eval_metric_ops must be a dict, given: {metrics!r}.")
    for key, metric in metrics.items():
        name = f"eval_metric_ops[{key}]"
        if is_metric_object(metric):
            _adopt_metric_object(metric, name)
            continue
        if not isinstance(metric, tuple) or len(metric) != 2:
            raise TypeError(
                "Values of eval_metric_ops must be (metric_value, update_op) tuples or Keras "
                f"metrics, given: {metric!r} for key: {key}."
            )
        if tf.executing_eagerly():
            continue
        if metric[1] is None and getattr(interception.listener(), "uses_live_state", False):
            metric = (metric[0], tf.no_op())  # What a Keras 3 metric's update_state returns.
            metrics = {**metrics, key: metric}
        for part in tf.nest.flatten(metric):
            if not (tf.is_tensor(part) or isinstance(part, tf.Operation)):
                # The class that programs have always caught here.
                raise AttributeError(f"{name} holds {part!r}, which is no tensor or operation.")
            _check_graph(part, name)
    return metrics


def _adopt_metric_object(metric: Any, name: str) -> None:
    """Puts a Keras metric's variables where the session will initialise them."""
    if interception.is_keras_object(metric) or tf.executing_eagerly():
        return
    if not metric.updates:
        raise ValueError(f"Please call update_state(...) on {name} before returning it.")
    for update in metric.updates:
        _check_graph(update, name)
    keys = tf.compat.v1.GraphKeys
    for key in (keys.LOCAL_VARIABLES, keys.METRIC_VARIABLES):
        collection = tf.compat.v1.get_collection_ref(key)
        known = {id(variable) for variable in collection}
        collection.extend(variable for variable in metric.variables if id(variable) not in known)


def _checked_scaffold(scaffold: Scaffold | None) -> Scaffold:
    if not scaffold:
        return train.Scaffold()
    if not isinstance(scaffold, train.Scaffold | tf.compat.v1.train.Scaffold):
        raise TypeError(f"scaffold must be tf.train.Scaffold. Given: {scaffold!r}.")
    return scaffold
