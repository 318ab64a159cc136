"""Static shapes that TensorFlow 1.15 knew, and that today's leaves open."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from compat._legacy.shims.behaviour.sizes import as_integer
from compat._types import DTypeLike, IntLike, TensorLike
from compat.runtime.internals.patches import graph_mode

Op = Callable[..., tf.Tensor]


def transposed_convolution(today: Op) -> Op:
    """The batch size comes from the shape that was asked for, as the other sizes do."""

    @functools.wraps(today)
    def convolve(*args: Any, **kwargs: Any) -> tf.Tensor:
        result = today(*args, **kwargs)
        if tf.is_symbolic_tensor(result) and result.shape.as_list()[0] is None:
            sizes = result.op.inputs[0]
            if sizes.shape.is_compatible_with([4]):
                result.set_shape([graph_mode.first_size(sizes), None, None, None])
        return result

    return convolve


def sparse_placeholder(today: Callable[..., tf.SparseTensor]) -> Callable[..., tf.SparseTensor]:
    """A dense shape that is given in full is a constant."""

    @functools.wraps(today)
    def placeholder(
        dtype: DTypeLike, shape: Any = None, name: str | None = None
    ) -> tf.SparseTensor:
        if shape is None or tf.executing_eagerly():
            return today(dtype, shape, name)
        known = tf.get_static_value(shape) if tf.is_tensor(shape) else shape
        sizes: list[Any] = [None] if known is None else [as_integer(size) for size in known]
        if None in sizes or -1 in sizes:
            return today(dtype, shape, name)

        def part(suffix: str) -> str | None:
            return None if name is None else f"{name}/{suffix}"

        # A constant of its own, since placeholders that share one could not be fed separately.
        dense_shape = tf.constant(sizes, tf.int64, name=part("shape") or "Const")
        graph_mode.declare_shape(dense_shape, sizes)
        values = tf.compat.v1.placeholder(dtype, [None], part("values"))
        indices = tf.compat.v1.placeholder(tf.int64, [None, len(sizes)], part("indices"))
        return tf.SparseTensor(indices, values, dense_shape)

    return placeholder


def linspace(today: Op) -> Op:
    """Between two floats it is one op, whose length is known whatever is known of them."""

    @functools.wraps(today)
    def spaced(
        start: TensorLike, stop: TensorLike, num: IntLike, name: str | None = None, axis: int = 0
    ) -> tf.Tensor:
        empty = isinstance(num, int) and num < 1
        if _may_be_float(start) and _may_be_scalar(stop) and axis == 0 and not empty:
            return tf.raw_ops.LinSpace(start=start, stop=stop, num=num, name=name)
        return today(start, stop, num, name, axis)

    return spaced


def _may_be_scalar(value: Any) -> bool:
    return not value.shape.rank if tf.is_tensor(value) else isinstance(value, int | float)


def _may_be_float(value: Any) -> bool:
    if tf.is_tensor(value):
        return _may_be_scalar(value) and value.dtype.base_dtype in (tf.float32, tf.float64)
    return isinstance(value, float)


def one_image(today: Op) -> Op:
    """An input of unknown rank, such as that from `decode_image`, is taken for a single image."""

    @functools.wraps(today)
    def transform(*args: Any, **kwargs: Any) -> tf.Tensor:
        result = today(*args, **kwargs)
        if result.shape.rank is None:
            result.set_shape([None, None, None])
        return result

    return transform


def padded_suppression(today: Callable[..., Any]) -> Callable[..., Any]:
    """Boxes of unknown rank are those of a single image."""

    @functools.wraps(today)
    def suppress(boxes: TensorLike, scores: TensorLike, *args: Any, **kwargs: Any) -> Any:
        if isinstance(boxes, tf.Tensor) and boxes.shape.rank is None:
            boxes = tf.ensure_shape(boxes, [None, 4])
            scores = tf.ensure_shape(scores, [None])
        return today(boxes, scores, *args, **kwargs)

    return suppress
