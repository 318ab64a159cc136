"""`tf.nn.moments` with the ops, names and rounding that it had up to TensorFlow 2.15.

Today's corrects the variance by a further pass, which costs time and gives other last bits.
"""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf


def uncorrected(today: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(today)
    def moments(
        x: Any,
        axes: Any,
        shift: Any = None,
        name: str | None = None,
        keep_dims: bool | None = None,
        keepdims: bool | None = None,
    ) -> Any:
        contradictory = keep_dims is not None and keepdims is not None
        keep = bool(keep_dims or keepdims)
        if contradictory or (tf.is_tensor(axes) and not keep):  # `squeeze` takes no tensor of axes
            return today(x, axes, shift, name, keep_dims, keepdims)
        with tf.compat.v1.name_scope(name, "moments", [x]):
            return _mean_and_variance(x, axes, keep)

    return moments


def _mean_and_variance(x: Any, axes: Any, keep: bool) -> tuple[Any, ...]:
    average = functools.partial(tf.reduce_mean, axis=axes, keepdims=True)
    half = x.dtype == tf.float16
    values = tf.cast(x, tf.float32) if half else x
    centre = average(values, name="mean")
    squares = tf.math.squared_difference(values, tf.stop_gradient(centre))
    results = [centre, average(squares, name="variance")]
    if not keep:
        results = [tf.squeeze(result, axes) for result in results]
    return tuple(tf.cast(result, tf.float16) if half else result for result in results)
