"""Gradients that had other values in the originals than they have today."""

import functools
from collections.abc import Callable

import tensorflow as tf

_Gradients = list[tf.Tensor | None]
_Gradient = Callable[[tf.Operation, tf.Tensor], _Gradients]
_Lookup = Callable[[object, str], _Gradient]


def registered(today: _Lookup) -> _Lookup:
    """Wraps the look-up that both `tf.gradients` and a tape go through."""

    @functools.wraps(today)
    def lookup(registry: object, name: str) -> _Gradient:
        if name in ("SparseSegmentSumGrad", "SparseSegmentSumGradV2"):
            return _summed_again
        found = today(registry, name)
        if name in ("DynamicStitch", "ParallelDynamicStitch"):
            return _for_every_piece
        if name in ("Elu", "Selu"):
            return _by_its_kernel
        if name in ("Xlogy", "Xlog1py"):
            return functools.partial(_flat_at_zero, found)
        return found

    return lookup


def _for_every_piece(op: tf.Operation, gradient: tf.Tensor) -> _Gradients:
    """A row that a later one overwrote had its gradient too."""
    count = len(op.inputs) // 2
    whole = tf.convert_to_tensor(gradient)
    return [None] * count + [tf.gather(whole, places) for places in op.inputs[:count]]


def _summed_again(op: tf.Operation, gradient: tf.Tensor, *of_ids: object) -> _Gradients:
    """A sparse lookup's gradient was made of ordinary ops, and so had a gradient of its own."""
    sums, rows, segments, _ = op.inputs
    if of_ids:  # the op gave only the rows that were looked up, in order
        rows = tf.searchsorted(op.outputs[1], rows)
    whole, count = tf.convert_to_tensor(gradient), tf.shape(sums)[0]
    return [tf.sparse.segment_sum(whole, rows, segments, num_segments=count), None, None, None]


def _by_its_kernel(op: tf.Operation, gradient: tf.Tensor) -> _Gradients:
    """The slope at a NaN was finite, so an element that is masked later did no harm."""
    (y,) = op.outputs
    if op.type == "Elu":
        return [tf.raw_ops.EluGrad(gradients=gradient, outputs=y)]
    numbers = tf.where(tf.math.is_nan(y), tf.ones_like(y), y)
    return [tf.raw_ops.SeluGrad(gradients=gradient, outputs=numbers)]


def _flat_at_zero(today: _Gradient, op: tf.Operation, gradient: tf.Tensor) -> _Gradients:
    """The slope in `x` was 0 where `x` is, which keeps the gradient of an entropy finite."""
    by_x, by_y = today(op, gradient)
    return [tf.where(tf.equal(op.inputs[0], 0), tf.zeros_like(by_x), by_x), by_y]
