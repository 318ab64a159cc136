"""Statistics of samples."""

from collections.abc import Sequence

import tensorflow as tf

from compat._types import FloatLike, TensorLike

# Positions are counted from the greatest value, which decides ties for "nearest".
_ROUNDINGS = {"lower": tf.math.ceil, "higher": tf.floor, "nearest": tf.round}


def percentile(
    x: TensorLike,
    q: FloatLike,
    axis: int | Sequence[int] | None = None,
    interpolation: str | None = None,
    keep_dims: bool = False,
    validate_args: bool = False,
    name: str | None = None,
) -> tf.Tensor:
    """Returns the value of `x` that lies `q` per cent of the way from the least to the greatest."""
    rounding = _ROUNDINGS.get(interpolation or "nearest")
    if rounding is None:
        raise ValueError(f"interpolation must be one of {list(_ROUNDINGS)}, not {interpolation!r}.")
    with tf.compat.v1.name_scope(name, "percentile"):
        x = tf.convert_to_tensor(x)
        rest = tf.reduce_max(x, axis, keepdims=keep_dims)  # For its shape.
        if axis is not None:
            reduced = [
                int(a) % x.shape.rank for a in tf.get_static_value(tf.convert_to_tensor(axis)).flat
            ]
            x = tf.transpose(x, [*(a for a in range(x.shape.rank) if a not in reduced), *reduced])
        rows = tf.sort(tf.reshape(x, [tf.size(rest), -1]), direction="DESCENDING")
        last = tf.cast(tf.shape(rows)[1] - 1, tf.float64)
        position = tf.cast(rounding(last * (1 - tf.cast(q, tf.float64) / 100)), tf.int32)
        result = tf.reshape(tf.gather(rows, position, axis=1), tf.shape(rest))
        result.set_shape(rest.shape)
        return result
