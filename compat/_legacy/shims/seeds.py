"""Gives random ops the seeds that they had on TensorFlow 1.15.

Under `tf.set_random_seed`, 1.15 seeded each random op with the number of ops already in the graph.
Some functions now build more or fewer ops than they did, so each graph carries a correction to its
count. The graph itself is left as today's TensorFlow builds it.
"""

import functools
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from compat._legacy.shims.behaviour import gradient_counts
from compat._legacy.shims.behaviour.op_counts import (
    Function,
    added_since,
    always,
    around_draw,
    correct,
    correction,
    op_count,
    seeded_graph,
    set_op_count,
)
from compat.runtime.internals.patches import graph_mode, legacy


def get_seed(today: Function) -> Function:
    @functools.wraps(today)
    def from_op_count(op_seed: int | None) -> Any:
        if op_seed is None and (graph := seeded_graph()) is not None:
            legacy.note_seed_used(graph)
            op_seed = op_count(graph)
        return today(op_seed)

    return from_op_count


@around_draw
def random_uniform(
    shape: Any, minval: Any = 0, maxval: Any = None, dtype: Any = tf.float32, *_: Any, **__: Any
) -> tuple[int, int]:
    # Both bounds were constants, and the draw was always scaled and shifted.
    if tf.as_dtype(dtype).is_integer or not (isinstance(minval, int) and minval == 0):
        return 0, 0
    return (2, 3) if maxval is None or (isinstance(maxval, int) and maxval == 1) else (0, 2)


def dropout(today: Function) -> Function:
    counted = _dropout_draw(today)

    @functools.wraps(today)
    def noting_products(*args: Any, **kwargs: Any) -> Any:
        result = counted(*args, **kwargs)
        if seeded_graph() is not None and result.op.type == "SelectV2":
            # The input was multiplied by a scale, and then by the mask.
            mask, scaled, _ = result.op.inputs
            gradient_counts.count_as_product(result.op, scaled.shape, mask.shape)
            gradient_counts.count_as_product(scaled.op, scaled.shape, tf.TensorShape([]))
        return result

    return noting_products


@around_draw
def _dropout_draw(x: Any, rate: Any, *_: Any, **__: Any) -> tuple[int, int]:
    if tf.is_tensor(rate):
        return -3, 5
    return (-1, 4) if rate else (0, 0)


def tensordot(today: Function) -> Function:
    @functools.wraps(today)
    def counted(*args: Any, **kwargs: Any) -> tf.Tensor:
        graph = seeded_graph()
        if graph is None:
            return today(*args, **kwargs)
        start = graph.version
        result = today(*args, **kwargs)
        # Two transposes and three reshapes, even where they changed nothing. Each came with a
        # constant, and its gradient was two ops as well.
        counts = added_since(graph, start)
        missing = 2 * (5 - counts["Transpose"] - counts["Reshape"])
        correct(missing)
        gradient_counts.count_more(result.op, missing)
        return result

    return counted


def gradient(today: Function) -> Function:
    @functools.wraps(today)
    def counted(scope: str, op: tf.Operation, *args: Any) -> Any:
        graph = seeded_graph()
        if graph is None:
            return today(scope, op, *args)
        start, count = graph.version, op_count(graph)
        result = today(scope, op, *args)
        added = graph.version - start
        if (missing := gradient_counts.shortfall(op, added)) is not None:
            set_op_count(graph, count + added + missing)
        return result

    return counted


def einsum(today: Function) -> Function:
    @functools.wraps(today)
    def counted(equation: str, *inputs: Any, **kwargs: Any) -> tf.Tensor:
        graph = seeded_graph()
        result = today(equation, *inputs, **kwargs)
        if graph is not None and (counts := _einsum_by_matmul(equation, inputs)):
            products = _einsums_behind(result, inputs)
            correct(counts[0] - len(products))
            for op in products:
                gradient_counts.count_as(op, counts[1] if op is result.op else 0)
        return result

    return counted


def _einsums_behind(tensor: tf.Tensor, inputs: Sequence[Any]) -> list[tf.Operation]:
    if tensor.op.type != "Einsum" or any(tensor is given for given in inputs):
        return []
    return [tensor.op, *(op for x in tensor.op.inputs for op in _einsums_behind(x, inputs))]


def _einsum_by_matmul(equation: str, inputs: Sequence[Any]) -> tuple[int, int] | None:
    """Counts 1.15's transposes, reshapes and products, and their gradient, in a spare graph."""
    if not all(tf.is_tensor(x) and x.shape.rank is not None for x in inputs):
        return None
    with tf.Graph().as_default() as spare:
        spare.seed = 0
        stand_ins = [tf.compat.v1.placeholder(x.dtype.base_dtype, x.shape) for x in inputs]
        try:
            result = graph_mode.einsum_by_matmul(equation, *stand_ins)
        except ValueError:  # an equation that 1.15 refused
            return None
        forward = op_count(spare)
        if result.dtype.is_floating:
            tf.gradients(result, stand_ins, result)
        # The gradient that is given passes through an identity.
        return forward - len(inputs), op_count(spare) - forward - 1


@correction
def filled(_: Function, shape: Any, *__: Any, **___: Any) -> int:
    # NumPy multiplied the sizes even if some were tensors, and the product was compared with 1000.
    if not isinstance(shape, list | tuple) or not any(map(tf.is_tensor, shape)):
        return 0
    first = next(index for index, size in enumerate(shape) if tf.is_tensor(size))
    return 2 + 2 * bool(first) + sum(2 - tf.is_tensor(size) for size in shape[first + 1 :])


matrix_diag = always(-4)  # Its constants for the offset, the size and the padding.
matrix_diag_part = always(-2)
matrix_set_diag = always(-1)
clip_by_global_norm = always(1)
per_image_standardization = always(1)
sparse_read = always(1)  # The rows went through an identity.
convolution_build = always(1)  # The dilation rate, as a constant.


@correction
def one_hot(
    _: Function,
    indices: Any,
    depth: Any,
    on_value: Any = None,
    off_value: Any = None,
    *__: Any,
    **___: Any,
) -> int:
    # Each given value became a constant once more, to find its type.
    return sum(value is not None and not tf.is_tensor(value) for value in (on_value, off_value))


@correction
def split(_: Function, value: Any, num_or_size_splits: Any, *__: Any, **___: Any) -> int:
    return int(isinstance(num_or_size_splits, (*tf.compat.integral_types, tf.compat.v1.Dimension)))


@correction
def fused_batch_norm(added: Function, *_: Any, **kwargs: Any) -> int:
    # Layers passed two empty constants where they now pass the moving statistics. In a `cond`,
    # those statistics come through two switches.
    replaced = kwargs.get("is_training") and kwargs.get("mean") is not None
    return 2 if replaced and not added()["Switch"] else 0


@correction
def reduction_axes(added: Function, x: Any, axis: Any) -> int:
    # A scalar's empty list of axes was one constant, and is now a range of three.
    scalar = axis is None and isinstance(x, tf.Tensor) and x.shape.rank == 0
    return -3 if scalar and added()["Range"] else 0


@correction
def tensor_array_stack(added: Function, *_: Any, **__: Any) -> int:
    # The size was always read from the array.
    counts = added()
    return 5 - (counts.total() - counts["Enter"] - counts["Switch"] - counts["Identity"])


@correction
def transposed_convolution(_: Function, layer: Any, inputs: Any) -> int:
    # Each side's length was sliced from the shape (4 ops) and scaled (2), then padded (2), where a
    # known length is now one constant.
    if inputs.shape.rank is None:
        return 0
    sides = inputs.shape.as_list()[
        slice(2, 4) if layer.data_format == "channels_first" else slice(1, 3)
    ]
    return sum(side is not None for side in sides) * (5 if layer.padding == "same" else 7)


@correction
def flatten(added: Function, layer: Any, inputs: Any) -> int:
    if layer.data_format == "channels_first" or not tf.is_tensor(inputs) or not inputs.shape.rank:
        return 0
    counts = added()
    return (2 if inputs.shape.as_list()[0] else 8) - (counts.total() - counts["Switch"])


@correction
def sparse_lookup(added: Function, *_: Any, **__: Any) -> int:
    # The segment ids were always cast, and the rows always gathered once per distinct id.
    counts = added()
    return (0 if counts["Cast"] else 1) + (0 if counts["Unique"] else 4)


@correction
def identity_ids(_: Function, column: Any, ids: tf.SparseTensor) -> int:
    if column.default_value is None:
        return 38  # Two assertions on the range of the ids.
    return -int(ids.dtype != tf.int64)


@correction
def initializable_iterator(*_: Any, **__: Any) -> int:
    return 3  # The dataset's optimisation and tuning were ops of the graph.


# TensorFlow's own function stays as it is: Estimator calls that one, and allows for the three ops.
make_initializable_iterator = initializable_iterator(tf.compat.v1.data.make_initializable_iterator)
