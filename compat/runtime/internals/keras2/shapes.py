"""Shapes as standalone Keras knew them: tuples of integers, which a layer could simply declare.

A declared shape is kept beside the tensor, in `_keras_shape`. It never becomes that tensor's
static shape: programs declare untrue shapes, which TensorFlow would fold into constants.
"""

from typing import Any

import tensorflow as tf

Shape = tuple[int | None, ...]
Shapes = Shape | list[Any] | dict[str, Any] | None  # One shape, or a nest of them.


class _Dimensions(tuple[int | None, ...]):
    """A shape that also serves layers which were written for `tf.keras`."""

    def as_list(self) -> list[int | None]:
        return list(self)

    @property
    def rank(self) -> int:
        return len(self)

    ndims = rank


def _is_one(shape: object) -> bool:
    sizes = tuple | list | dict | tf.TensorShape
    return isinstance(shape, tuple | list) and not any(isinstance(size, sizes) for size in shape)


def as_tuples(shapes: Shapes | tf.TensorShape) -> Shapes:
    """Returns a tuple for one shape, and a list of tuples for several."""
    if isinstance(shapes, tf.TensorShape):
        return None if shapes.rank is None else _Dimensions(shapes.as_list())
    if isinstance(shapes, dict):
        return {key: as_tuples(shape) for key, shape in shapes.items()}
    if not isinstance(shapes, tuple | list):
        return shapes
    if _is_one(shapes):
        return _Dimensions(map(tf.compat.dimension_value, shapes))
    return [as_tuples(shape) for shape in shapes]


def _static(shape: Shapes) -> tf.TensorShape:
    if not isinstance(shape, tuple | list):
        return tf.TensorShape(None)
    # Programs declare sizes such as -1 and symbolic ones, which say nothing.
    return tf.TensorShape(
        [None if x is None or tf.is_tensor(x) or x < 0 else int(x) for x in shape]
    )


def as_tensor_shapes(shapes: Shapes) -> tf.TensorShape | list[Any] | dict[str, Any]:
    """Undoes `as_tuples`."""
    if isinstance(shapes, dict):
        return {key: as_tensor_shapes(shape) for key, shape in shapes.items()}
    if isinstance(shapes, list):
        return [as_tensor_shapes(shape) for shape in shapes]
    return _static(shapes)


def shape_of(tensor: tf.Tensor) -> Shape | None:
    """Returns the declared shape of `tensor`, or else its static one. None is an unknown rank."""
    if (declared := getattr(tensor, "_keras_shape", None)) is not None:
        return tuple(declared)
    static = tf.TensorShape(getattr(tensor, "shape", None))
    return None if static.rank is None else tuple(static.as_list())


def shapes_of(tensors: object) -> Shapes:
    """Returns the shape of a tensor, or those of a list or dictionary of them."""
    if isinstance(tensors, dict):
        return {key: shapes_of(tensor) for key, tensor in tensors.items()}
    if isinstance(tensors, tuple | list):
        return [shapes_of(tensor) for tensor in tensors]
    return as_tuples(shape_of(tensors))


def declare(tensor: tf.Tensor, shape: Shapes = None) -> tf.Tensor:
    """Records `shape` for `tensor`, completed by what TensorFlow knows, and returns the tensor."""
    declared = _static(shape if shape is not None else shape_of(tensor))
    if declared.is_compatible_with(tensor.shape):
        declared = declared.merge_with(tensor.shape)
    if declared.rank is not None:
        tensor._keras_shape = tuple(declared.as_list())
    return tensor


def declare_like(tensor: tf.Tensor, source: tf.Tensor) -> None:
    """Takes from `source` what a following layer with weights needs: the rank and the last size."""
    shape, own = shape_of(source), shape_of(tensor)
    if shape and own is None:
        declare(tensor, (None,) * (len(shape) - 1) + shape[-1:])
    elif shape and own and len(own) == len(shape) > 1 and own[-1] is None:
        declare(tensor, own[:-1] + shape[-1:])


def says_more(tensor: object) -> bool:
    """Whether `tensor` has a declared shape that is not its static one."""
    declared = getattr(tensor, "_keras_shape", None)
    if declared is None or not isinstance(tensor, tf.Tensor):
        return False
    return tensor.shape.rank is None or list(declared) != tensor.shape.as_list()


def settled(tensor: tf.Tensor) -> tf.Tensor:
    """Returns a copy whose static shape is the declared one, which is checked when it runs."""
    if not says_more(tensor):
        return tensor
    shape = _static((None, *tensor._keras_shape[1:]))
    return tf.ensure_shape(tensor, shape) if shape.is_compatible_with(tensor.shape) else tensor
