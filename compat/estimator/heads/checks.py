"""Checks that logits, labels and weights fit each other.

What is known when they are called raises `ValueError`. In a graph, the rest becomes an assertion
that raises `InvalidArgumentError` in the step that breaks it.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from compat._types import FeatureColumn, Features, IntLike, TensorLike
from compat.runtime.internals.canned import NUMERIC_COLUMNS

# The feature that weights each example: its key, or a `numeric_column`.
WeightColumn = str | FeatureColumn


def guarded(value: tf.Tensor, condition: TensorLike, message: str, *shown: Any) -> tf.Tensor:
    """Returns `value`, usable only if all of `condition` holds."""
    holds = tf.reduce_all(condition)
    if tf.executing_eagerly():
        if not holds:
            raise ValueError(" ".join([message, *(str(item.numpy()) for item in shown)]))
        return value
    # The bare op: `tf.debugging.Assert` would wrap it in a conditional that costs more than it.
    check = tf.raw_ops.Assert(condition=holds, data=[message, *shown], summarize=10)
    with tf.control_dependencies([check]):
        return tf.identity(value)


def in_range(labels: tf.Tensor, n_classes: IntLike) -> tf.Tensor:
    """Returns `labels`, checked to lie between 0 and `n_classes - 1`."""
    top = n_classes - 1
    return guarded(
        labels,
        (labels >= 0) & (labels <= top),
        f"Labels must be >= 0 and <= n_classes - 1 = {top}, and string labels must be in "
        "label_vocabulary (others count as -1). Given:",
        labels,
    )


def logits_of_width(logits: tf.Tensor, width: IntLike) -> tf.Tensor:
    """Returns `logits` as float32, checked to have the shape `[batch, ..., width]`."""
    logits = tf.cast(tf.convert_to_tensor(logits), tf.float32)
    message = f"logits shape must be [D0, D1, ... DN, logits_dimension={width}]. Given:"
    shape = logits.shape
    if shape.rank is not None and shape.rank < 2:
        raise ValueError(f"{message} {shape}.")
    if shape.rank is None or shape[-1:].num_elements() is None or tf.is_tensor(width):
        actual = tf.shape(logits)
        return guarded(logits, [tf.rank(logits) > 1, tf.equal(actual[-1], width)], message, actual)
    if shape[-1] != width:
        raise ValueError(f"{message} {shape}.")
    return logits


def dense_labels(labels: tf.Tensor, logits: tf.Tensor, width: int) -> tf.Tensor:
    """Returns `labels` with `width` values for each row of `logits`."""
    if labels is None:
        raise ValueError(
            "You must provide a labels Tensor. Given: None. Make input_fn return "
            "(features, labels)."
        )
    if isinstance(labels, tf.SparseTensor | tf.compat.v1.SparseTensorValue):
        raise ValueError(
            f"SparseTensor labels are not supported by this head, which needs {width} for each "
            "example. Convert them with tf.sparse.to_dense."
        )
    labels = _with_last_axis(tf.convert_to_tensor(labels), logits)
    if labels.shape.rank and labels.shape[-1:].num_elements() not in (None, width):
        raise ValueError(
            f"Mismatched label shape. Expected labels dimension={width}. Received "
            f"{labels.shape[-1]}. A classifier takes class ids rather than one-hot rows, and a "
            "regressor needs label_dimension."
        )
    return one_row_each(labels, logits, width, "labels")


def example_weights(
    features: Features | None, column: WeightColumn | None, logits: tf.Tensor, per_logit: bool
) -> tf.Tensor | float:
    """Returns float weights that broadcast over the losses, or 1.0 without a weight column."""
    if column is None:
        return 1.0
    key = weight_key(column)
    if not isinstance(features, Mapping) or key not in features:
        given = list(features) if isinstance(features, Mapping) else features
        raise ValueError(f"weight_column {key!r} is not in features dictionary: {given!r}.")
    if isinstance(features[key], tf.SparseTensor):
        raise ValueError(f"weight_column {key!r} must be dense. Use tf.sparse.to_dense.")
    weights = tf.convert_to_tensor(features[key])
    if weights.shape.rank is None:
        flat = tf.cast(tf.equal(tf.rank(weights), 1), tf.int32)
        weights = tf.reshape(weights, tf.concat([tf.shape(weights), tf.ones([flat], tf.int32)], 0))
    elif weights.shape.rank == 1:
        weights = tf.expand_dims(weights, -1)
    if normalize := getattr(column, "normalizer_fn", None):
        weights = normalize(weights)
    if not (weights.dtype.is_floating or weights.dtype.is_integer):
        raise ValueError(f"weight_column {key!r} must hold numbers, given: {weights.dtype.name}.")
    weights = _with_last_axis(tf.cast(weights, tf.float32), logits)
    width = 1
    if per_logit and weights.shape[-1:].num_elements() != 1:
        width = tf.where(tf.equal(tf.shape(weights)[-1], 1), 1, tf.shape(logits)[-1])
    return one_row_each(weights, logits, width, "weights")


def weight_key(column: WeightColumn) -> str:
    """Returns the feature that a `weight_column` argument stands for."""
    if isinstance(column, str):
        return column
    if not isinstance(column, NUMERIC_COLUMNS):
        raise TypeError(f"weight_column must be a string or a numeric_column, given: {column!r}.")
    return column.key


def one_row_each(values: tf.Tensor, logits: tf.Tensor, width: IntLike, name: str) -> tf.Tensor:
    """Returns `values`, checked to have the shape of `logits` with a last axis of `width`."""
    expected = tf.shape(logits)
    if tf.is_tensor(width) or logits.shape[-1:].num_elements() != width:
        expected = tf.concat([expected[:-1], [width]], 0)
    actual = tf.shape(values)
    ranks = values.shape.rank, logits.shape.rank
    same = tf.equal(actual, expected) if None in ranks or ranks[0] == ranks[1] else False
    message = f"The shape of {name} does not fit the logits. Expected and given:"
    return guarded(values, same, message, expected, actual)


def _with_last_axis(values: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    rank = values.shape.rank
    lacks_it = rank is not None and rank + 1 == logits.shape.rank
    return tf.expand_dims(values, -1) if lacks_it else values
