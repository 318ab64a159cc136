"""Gives Keras's losses and metrics, and Paddle's, one way of being called."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import keras
import numpy as np
import tensorflow as tf

from compat.callbacks.data import as_fields
from compat.callbacks.metrics import Auc, Metric, Precision, Recall
from compat.runtime.internals import callbacks as internals

Loss = Callable[[list[Any], list[Any]], list[Any]]
# A Keras metric, or an object with the methods of `Metric`.
AnyMetric: TypeAlias = keras.Metric | Metric
_PROTOCOL = ("update", "accumulate", "reset", "name")


def as_loss(loss: str | Callable[..., Any]) -> Loss:
    """A function from the lists of outputs and labels to a list of scalars."""
    if isinstance(loss, str):
        loss = keras.losses.get(loss)
        loss = loss() if isinstance(loss, type) else loss
    if isinstance(loss, type) or not callable(loss):
        raise TypeError(
            "loss must be a Keras loss, such as keras.losses.MeanSquaredError(), or a function "
            f"loss(outputs, labels), but is {loss!r}."
        )
    labels_first = _takes_labels_first(loss)
    if labels_first and not _takes_weights(loss):
        loss = _weighted(loss)

    def compute(outputs: list[Any], labels: list[Any]) -> list[Any]:
        if labels_first:
            values = [loss(*arguments) for arguments in _keras_arguments(outputs, labels)]
        else:
            values = as_fields(loss(*outputs, *labels))
        return [tf.reduce_mean(value) for value in values]

    vars(compute)["is_keras"] = labels_first
    return compute


def _takes_labels_first(loss: Callable[..., Any]) -> bool:
    try:
        return next(iter(inspect.signature(loss).parameters), None) == "y_true"
    except ValueError:  # a built-in without a signature
        return False


def _takes_weights(loss: Callable[..., Any]) -> bool:
    """The third parameter of Keras's loss functions, if any, is an option such as `from_logits`."""
    rest = list(inspect.signature(loss).parameters.values())[2:]
    return bool(rest) and ("weight" in rest[0].name or rest[0].default in (rest[0].empty, None))


def _weighted(loss: Callable[..., tf.Tensor]) -> Callable[..., tf.Tensor]:
    @tf.autograph.experimental.do_not_convert
    def weigh(values: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        weights = tf.cast(weights, values.dtype)
        if weights.shape.rank > values.shape.rank:
            weights = tf.squeeze(weights, -1)
        return values * weights[(..., *[None] * (values.shape.rank - weights.shape.rank))]

    def weighted(
        y_true: tf.Tensor, y_pred: tf.Tensor, weights: tf.Tensor | None = None
    ) -> tf.Tensor:
        values = loss(y_true, y_pred)
        return values if weights is None else weigh(values, weights)

    return weighted


def _keras_arguments(outputs: list[Any], labels: list[Any]) -> list[tuple[Any, ...]]:
    """`(y_true, y_pred)` for each output. A lone output's second label is its sample weight."""
    if len(outputs) == 1 and len(labels) == 2:
        return [(labels[0], outputs[0], labels[1])]
    if len(outputs) > 1:
        labels = tf.nest.flatten(labels)
    if len(outputs) != len(labels):
        raise ValueError(
            f"A Keras loss or metric needs one label for each output, but there are {len(outputs)} "
            f"outputs and {len(labels)} labels. Give batches of (inputs, labels), or a function "
            "loss(*outputs, *labels)."
        )
    return list(zip(labels, outputs))


class Metrics:
    """A model's metrics. Keras's are updated inside the step, and Paddle's after it."""

    def __init__(self, metrics: AnyMetric | str | Sequence[AnyMetric | str] | None) -> None:
        self.members = [_as_metric(metric) for metric in as_fields(metrics)]
        self.need_outputs = not all(map(_is_keras, self.members))
        self.names = [name for metric in self.members for name in _names(metric)]
        taken = ["loss", "step", "batch_size", *self.names]
        if repeated := sorted({name for name in taken if taken.count(name) > 1}):
            raise ValueError(f"The logs would hold {repeated} twice. Give the metric another name.")

    def rising(self) -> dict[str, bool]:
        """Whether higher is better, for the metrics of which that is known."""
        known = {name: True for name in self.names if "acc" in name}
        known |= {m.name(): True for m in self.members if isinstance(m, (Auc, Precision, Recall))}
        for metric in filter(_is_keras, self.members):
            if (rises := internals.rises_when_better(metric)) is not None:
                known.setdefault(metric.name, rises)
        return known

    def reset(self) -> None:
        for metric in self.members:
            metric.reset_state() if _is_keras(metric) else metric.reset()

    def update_in_step(self, outputs: list[Any], labels: list[Any]) -> list[Any]:
        results = []
        for metric in self.members:
            if _is_keras(metric):
                for arguments in _keras_arguments(outputs, labels):
                    metric.update_state(*arguments)
                results.append(metric.result())
        return results

    def update_after_step(
        self, outputs: list[Any], labels: list[Any], in_step: list[Any]
    ) -> tuple[list[Any], dict[str, Any]]:
        """Returns what each metric gave for this batch, and the values so far by name."""
        returned, logs, results = [], {}, iter(in_step)
        for metric in self.members:
            if _is_keras(metric):
                value = tf.nest.map_structure(lambda v: np.asarray(v, "float64")[()], next(results))
                logs.update(value if isinstance(value, dict) else {metric.name: value})
            else:
                computed = getattr(metric, "compute", lambda *args: args)(*outputs, *labels)
                value = metric.update(*map(np.asarray, as_fields(computed)))
                names, totals = _names(metric), metric.accumulate()
                logs.update(zip(names, totals if len(names) > 1 else as_fields(totals)))
            returned.append(value)
        return returned, logs


def _is_keras(metric: object) -> bool:
    return hasattr(metric, "update_state")


def _names(metric: Any) -> list[str]:
    return [metric.name] if _is_keras(metric) else as_fields(metric.name())


def _as_metric(metric: AnyMetric | str) -> Any:
    if metric in ("accuracy", "acc"):
        return keras.metrics.MeanMetricWrapper(_accuracy_by_shape, name=metric)
    if isinstance(metric, str):
        found = keras.metrics.get(metric)
        found = found if _is_keras(found) else keras.metrics.MeanMetricWrapper(found)
        found.name = metric
        return found
    if not isinstance(metric, type) and (
        _is_keras(metric) or all(hasattr(metric, method) for method in _PROTOCOL)
    ):
        return metric
    raise TypeError(
        f"Each metric must be a Keras metric or an object with {', '.join(_PROTOCOL)}, such as "
        f"Accuracy(), but got {metric!r}."
    )


def _accuracy_by_shape(y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
    """What the name "accuracy" means to Keras's `compile`."""
    if y_pred.shape.rank == 1 or y_pred.shape[-1] == 1:
        return keras.metrics.binary_accuracy(y_true, y_pred)
    if y_true.shape.rank == y_pred.shape.rank and y_true.shape[-1] == y_pred.shape[-1]:
        return keras.metrics.categorical_accuracy(y_true, y_pred)
    return keras.metrics.sparse_categorical_accuracy(y_true, y_pred)
