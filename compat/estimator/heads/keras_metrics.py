"""The Keras 2 metric for each `Measure`. Imported on first use, as Keras 2 is slow to load."""

from __future__ import annotations

from collections.abc import Mapping

import tensorflow as tf
from tf_keras import metrics

from compat.estimator.heads.measures import Measure


class MajorityShare(metrics.Mean):
    """The accuracy of always answering with the commoner of two labels."""

    def result(self) -> tf.Tensor:
        return tf.math.divide_no_nan(tf.maximum(self.total, self.count - self.total), self.count)


def mean(name: str) -> metrics.Metric:
    """Returns a running mean."""
    return metrics.Mean(name)


def create(measure: Measure, name: str) -> metrics.Metric:
    """Returns a metric that has seen nothing yet."""
    kind, threshold = measure.kind, measure.threshold
    if kind in ("ROC", "PR"):
        return metrics.AUC(curve=kind, name=name)
    if kind in ("precision", "recall"):
        return getattr(metrics, kind.title())(thresholds=threshold, name=name)
    if threshold is not None:
        return metrics.BinaryAccuracy(name, threshold=threshold)
    by_kind = {"mean": metrics.Mean, "majority": MajorityShare, "accuracy": metrics.Accuracy}
    return by_kind[kind](name)


def update(metric: metrics.Metric, measure: Measure, tensors: Mapping[str, tf.Tensor]) -> None:
    """Adds one batch to `metric`."""
    labels, values, weights = measure.operands(tensors)
    compared = () if measure.kind in ("mean", "majority") else (labels,)
    metric.update_state(*compared, values, sample_weight=weights)
