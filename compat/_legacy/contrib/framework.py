"""The functions of `tf.contrib.framework` that neither TensorFlow nor tf-slim has kept."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf

from compat._types import Nest, TensorLike
from compat.runtime.internals.patches import legacy

v1 = tf.compat.v1


def assert_scalar_int(tensor: TensorLike, name: str | None = None) -> tf.Tensor:
    tensor = tf.convert_to_tensor(tensor)
    if not tensor.dtype.is_integer:
        raise ValueError(f"Expected an integer type for {tensor.name}, not {tensor.dtype.name}.")
    return v1.assert_scalar(tensor, name=name)


def get_placeholders(graph: tf.Graph) -> list[tf.Tensor]:
    if not isinstance(graph, tf.Graph):
        raise TypeError(f"Expected a Graph, not {graph!r}.")
    return [op.outputs[0] for op in graph.get_operations() if op.type == "Placeholder"]


def reduce_sum_n(tensors: Sequence[Any], name: str | None = None) -> tf.Tensor:
    """Adds up every element of every tensor."""
    if not tensors:
        raise ValueError("No tensors provided.")
    return tf.add_n([tf.reduce_sum(tensor) for tensor in tensors], name=name or "reduce_sum_n")


def remove_squeezable_dimensions(
    predictions: TensorLike, labels: TensorLike, name: str | None = None
) -> tuple[tf.Tensor, tf.Tensor]:
    """Drops the last axis of whichever has one more."""
    labels, predictions = legacy.remove_squeezable_dimensions(labels, predictions, name=name)
    return predictions, labels


def with_shape(expected_shape: Any, tensor: tf.Tensor) -> tf.Tensor:
    """Returns `tensor`, checked against the shape now if that can be done, and else when run."""
    if isinstance(tensor, tf.SparseTensor):
        raise ValueError("SparseTensor is not supported. Check its dense_shape.")
    if not tf.is_tensor(expected_shape):
        return tf.ensure_shape(tensor, expected_shape)
    actual = tf.shape(tensor, expected_shape.dtype)
    same = tf.reduce_all(
        tf.raw_ops.Equal(x=actual, y=expected_shape, incompatible_shape_error=False)
    )
    same &= tf.equal(tf.size(actual), tf.size(expected_shape))
    with tf.control_dependencies([tf.Assert(same, ["Wrong shape:", actual, expected_shape])]):
        return tf.identity(tensor)


def with_same_shape(expected_tensor: tf.Tensor, tensor: tf.Tensor) -> tf.Tensor:
    shape = expected_tensor.shape
    return with_shape(shape if shape.is_fully_defined() else tf.shape(expected_tensor), tensor)


def zero_initializer(
    ref: tf.Variable, use_locking: bool = True, name: str = "zero_initializer"
) -> tf.Tensor:
    """Returns an op that fills the variable with zeros."""
    return v1.assign(ref, tf.zeros(ref.shape, ref.dtype.base_dtype), None, use_locking, name)


def py_func(
    func: Callable[..., Any],
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    output_types: Any = None,
    output_shapes: Any = None,
    stateful: bool = True,
    name: str | None = None,
) -> Nest:
    """`tf.py_func` for nested arguments and results. Types and shapes may be functions of both."""
    arguments = (args, kwargs or {})
    if callable(output_types):
        output_types = output_types(*args, **(kwargs or {}))
    if callable(output_shapes):
        output_shapes = output_shapes(*args, **(kwargs or {}))

    def flat_func(*values: Any) -> list[Any]:
        given, named = tf.nest.pack_sequence_as(arguments, values)
        return legacy.flatten_up_to(output_types, func(*given, **named))

    types = tf.nest.flatten(output_types)
    outputs = v1.py_func(flat_func, tf.nest.flatten(arguments), types, stateful, name)
    if output_shapes is not None:
        for output, shape in zip(outputs, legacy.flatten_up_to(output_types, output_shapes)):
            output.set_shape(shape)
    return tf.nest.pack_sequence_as(output_types, outputs)
