"""What the distributions here share."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from compat._types import IntLike, TensorLike

core = tf.compat.v1.distributions


class Shaped(tf.compat.v1.distributions.Distribution):
    """A distribution whose shapes are those of one tensor, which looks like a single sample."""

    def __init__(
        self,
        like: tf.Tensor,
        event_rank: int,
        given: dict[str, Any],
        *,
        dtype: tf.DType | None = None,
        smooth: bool = False,
    ) -> None:
        """`given` is the constructor's `locals()`. `smooth` samples can be differentiated."""
        self._like, self._event_axes = like, event_rank
        parameters = {k: v for k, v in given.items() if k not in ("self", "__class__")}
        super().__init__(
            dtype or like.dtype,
            core.FULLY_REPARAMETERIZED if smooth else core.NOT_REPARAMETERIZED,
            given["validate_args"],
            given.get("allow_nan_stats", True),
            parameters,
            name=given["name"],
        )

    def _batch_shape(self) -> tf.TensorShape:
        shape = self._like.shape
        return shape if shape.rank is None else shape[: shape.rank - self._event_axes]

    def _event_shape(self) -> tf.TensorShape:
        shape = self._like.shape
        if shape.rank is None:
            return tf.TensorShape([None] * self._event_axes)
        return shape[shape.rank - self._event_axes :]

    def _batch_shape_tensor(self) -> tf.Tensor:
        return tf.shape(self._like)[: tf.rank(self._like) - self._event_axes]

    def _event_shape_tensor(self) -> tf.Tensor:
        return tf.shape(self._like)[tf.rank(self._like) - self._event_axes :]

    def _shape_of(self, count: IntLike) -> tf.Tensor:
        return tf.concat([[count], tf.shape(self._like)], 0)

    def _spread(self, value: TensorLike) -> tf.Tensor:
        return value + tf.zeros_like(self._like)


def zeros_broadcast(*tensors: tf.Tensor) -> tf.Tensor:
    return functools.reduce(tf.add, map(tf.zeros_like, tensors))


def one_of(**alternatives: Any) -> None:
    if sum(value is not None for value in alternatives.values()) != 1:
        raise ValueError(f"Give exactly one of {' and '.join(alternatives)}.")


def positive(
    value: TensorLike, name: str, validate: bool, dtype: tf.DType | None = None
) -> tf.Tensor:
    value = tf.convert_to_tensor(value, dtype, name=name)
    checks: Sequence[Any] = [tf.compat.v1.assert_positive(value)] if validate else []
    with tf.control_dependencies(checks):
        return tf.identity(value)


def open_uniform(shape: TensorLike, dtype: tf.DType, seed: int | None) -> tf.Tensor:
    """Draws from between 0 and 1, both left out."""
    return tf.random.uniform(shape, np.finfo(dtype.as_numpy_dtype).tiny, 1, dtype, seed)
