"""The heads of `tf.contrib.estimator`: those of 1.15, but averaging the loss over the batch."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import tensorflow as tf

from compat.estimator.heads.checks import WeightColumn
from compat.estimator.heads.classification import Binary, MultiClass, MultiLabel, Vocabulary
from compat.estimator.heads.multi import MultiHeadV1
from compat.estimator.heads.task import Function, Regression, logistic_loss, poisson_loss
from compat.estimator.heads.v1 import AnyHead, TaskHead, _Head

MEAN = tf.compat.v1.losses.Reduction.SUM_OVER_BATCH_SIZE


def binary_classification_head(
    weight_column: WeightColumn | None = None,
    thresholds: Iterable[float] | None = None,
    label_vocabulary: Vocabulary = None,
    loss_reduction: str = MEAN,
    loss_fn: Function | None = None,
    name: str | None = None,
) -> _Head:
    """Returns a head with one logit for two classes."""
    task = Binary(weight_column, thresholds, label_vocabulary, loss_fn)
    return TaskHead(task, loss_reduction, name)


def multi_class_head(
    n_classes: int,
    weight_column: WeightColumn | None = None,
    label_vocabulary: Vocabulary = None,
    loss_reduction: str = MEAN,
    loss_fn: Function | None = None,
    name: str | None = None,
) -> _Head:
    """Returns a head with a softmax over three or more classes."""
    task = MultiClass(n_classes, weight_column, label_vocabulary, loss_fn)
    return TaskHead(task, loss_reduction, name)


def multi_label_head(
    n_classes: int,
    weight_column: WeightColumn | None = None,
    thresholds: Iterable[float] | None = None,
    label_vocabulary: Vocabulary = None,
    loss_reduction: str = MEAN,
    loss_fn: Function | None = None,
    classes_for_class_based_metrics: Iterable[int | str] | None = None,
    name: str | None = None,
) -> _Head:
    """Returns a head with a sigmoid for each class."""
    arguments = weight_column, thresholds, label_vocabulary, loss_fn
    task = MultiLabel(
        n_classes, *arguments, classes_for_class_based_metrics, predicts_classes=False
    )
    return TaskHead(task, loss_reduction, name)


def regression_head(
    weight_column: WeightColumn | None = None,
    label_dimension: int = 1,
    loss_reduction: str = MEAN,
    loss_fn: Function | None = None,
    inverse_link_fn: Function | None = None,
    name: str | None = None,
) -> _Head:
    """Returns a head with a squared error, unless `loss_fn` is given."""
    task = Regression(label_dimension, weight_column, loss_fn, inverse_link_fn)
    return TaskHead(task, loss_reduction, name)


def poisson_regression_head(
    weight_column: WeightColumn | None = None,
    label_dimension: int = 1,
    loss_reduction: str = MEAN,
    compute_full_loss: bool = True,
    name: str | None = None,
) -> _Head:
    """Returns a head that predicts counts as `exp(logits)`."""
    loss_fn = poisson_loss(compute_full_loss)
    return regression_head(weight_column, label_dimension, loss_reduction, loss_fn, tf.exp, name)


def logistic_regression_head(
    weight_column: WeightColumn | None = None, loss_reduction: str = MEAN, name: str | None = None
) -> _Head:
    """Returns a head that predicts a value between 0 and 1 as `sigmoid(logits)`."""
    return regression_head(weight_column, 1, loss_reduction, logistic_loss, tf.sigmoid, name)


def multi_head(heads: Sequence[AnyHead], head_weights: Sequence[float] | None = None) -> _Head:
    """Returns a head whose loss is the weighted sum of those of several named heads."""
    return MultiHeadV1(heads, head_weights)


__all__ = [name for name in dir() if name.endswith("_head")]
