"""Describes a head's metrics once, for both the streaming ops of 1.15 and Keras metrics."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

import tensorflow as tf

from compat.estimator.heads.keys import MetricKeys

LABELS = "labels"
LOSSES = "losses"
WEIGHTS = "weights"


class Measure(NamedTuple):
    """One metric.

    Attributes:
        kind: What to compute. All kinds but `mean` and `majority` compare with the labels.
        source: The prediction to read, or `LABELS` or `LOSSES`.
        threshold: Turns scores into decisions.
        class_id: Restricts the metric to one column of the source and the labels.
    """

    kind: Literal["mean", "majority", "accuracy", "precision", "recall", "ROC", "PR"]
    source: str
    threshold: float | None = None
    class_id: int | None = None

    def operands(self, tensors: Mapping[str, tf.Tensor]) -> tuple[Any, Any, Any]:
        """Returns labels, values, and weights in the shape of the values or `None`."""
        labels, values, weights = tensors[LABELS], tensors[self.source], tensors[WEIGHTS]
        if self.class_id is not None:
            column = slice(self.class_id, self.class_id + 1)
            labels, values = labels[..., column], values[..., column]
        if not tf.is_tensor(weights):
            return labels, values, None
        return labels, values, weights * tf.ones_like(values, tf.float32)


def at_thresholds(thresholds: Iterable[float] | None, source: str) -> dict[str, Measure]:
    """Returns accuracy, precision and recall at each threshold."""
    found = {}
    for cut in () if thresholds is None else thresholds:
        if not 0 < cut < 1:
            raise ValueError(f"thresholds must lie strictly between 0 and 1, given: {cut}.")
        found[MetricKeys.ACCURACY_AT_THRESHOLD % cut] = Measure("accuracy", source, float(cut))
        found[MetricKeys.PRECISION_AT_THRESHOLD % cut] = Measure("precision", source, float(cut))
        found[MetricKeys.RECALL_AT_THRESHOLD % cut] = Measure("recall", source, float(cut))
    return found


def streaming(measure: Measure, tensors: Mapping[str, tf.Tensor]) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the `(value, update_op)` pair of `tf.compat.v1.metrics`."""
    metrics = tf.compat.v1.metrics
    labels, values, weights = measure.operands(tensors)
    kind, threshold = measure.kind, measure.threshold
    if kind == "mean":
        return metrics.mean(values, weights)
    if kind == "majority":
        share, update = metrics.mean(values, weights)
        return tf.maximum(share, 1 - share), tf.maximum(update, 1 - update)
    if kind in ("ROC", "PR"):
        return metrics.auc(labels, values, weights, curve=kind)
    if threshold is None:
        return getattr(metrics, kind)(labels, values, weights)
    if kind == "accuracy":
        return metrics.accuracy(labels, tf.cast(values >= threshold, tf.float32), weights)
    value, update = getattr(metrics, f"{kind}_at_thresholds")(labels, values, [threshold], weights)
    return value[0], update[0]
