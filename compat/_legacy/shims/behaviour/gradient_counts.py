"""How many ops TensorFlow 1.15 added for the gradient of one op, where today's adds another number.

The counts were taken from 1.15's graphs. They depend on which static shapes are known, and 1.15
worked out each broadcast or reduction of known shapes only once in a graph.
"""

import weakref
from collections.abc import Hashable

import tensorflow as tf

from compat.runtime.internals.patches import graph_mode

_worked_out: weakref.WeakKeyDictionary[tf.Graph, set[Hashable]] = weakref.WeakKeyDictionary()
_ROLE = "_compat_counts_as"
_COUNT = "_compat_gradient_count"
_EXTRA = "_compat_gradient_extra"

# The ops that do the arithmetic, besides those that undo a broadcast.
_BROADCASTING = {"Add": 0, "AddV2": 0, "Sub": 1, "Mul": 2, "SquaredDifference": 5}
_FIXED = {
    "Conv3D": 4,
    "DivNoNan": 12,
    "Elu": 1,
    "Max": 19,
    "Maximum": 13,
    "Min": 19,
    "Minimum": 13,
    "RealDiv": 12,
    "Selu": 1,
    "Sign": 3,
    "Softplus": 2,
    "StridedSlice": 2,
}
# What 1.15 added beyond today's ops.
_MORE = {"SparseSoftmaxCrossEntropyWithLogits": 1}


def count_as_product(op: tf.Operation, x: tf.TensorShape, y: tf.TensorShape) -> None:
    """Notes that 1.15 had a multiplication of tensors with these shapes in the place of `op`."""
    setattr(op, _ROLE, (x, y))


def count_as(op: tf.Operation, count: int) -> None:
    """Notes the size of 1.15's gradient for the ops that `op` replaces."""
    setattr(op, _COUNT, count)


def count_more(op: tf.Operation, count: int) -> None:
    """Notes the size of 1.15's gradient for ops before `op` that today's graph lacks."""
    setattr(op, _EXTRA, count)


def shortfall(op: tf.Operation, added: int) -> int | None:
    """How many more ops 1.15 added than the `added` ones of today's gradient, if known."""
    if hasattr(op, _COUNT):
        return getattr(op, _COUNT) - added
    if hasattr(op, _EXTRA):
        return getattr(op, _EXTRA)
    if factors := getattr(op, _ROLE, None):
        return _BROADCASTING["Mul"] + _unbroadcast(op, *factors) - added
    if op.type in _BROADCASTING:
        return _BROADCASTING[op.type] + _unbroadcast(op, *(x.shape for x in op.inputs)) - added
    if op.type == "Pow":
        return _power(op) - added
    if op.type == "Sum":
        return _spread(op) - added
    if op.type == "Mean":
        return _spread(op) + (2 if _known(op.inputs[0].shape, op.outputs[0].shape) else 11) - added
    if op.type == "GatherV2":
        return int(tf.get_static_value(op.inputs[2]) == 0) - graph_mode.gather_gradient_casts()
    return _FIXED[op.type] - added if op.type in _FIXED else _MORE.get(op.type)


def _known(*shapes: tf.TensorShape) -> bool:
    return all(shape.is_fully_defined() for shape in shapes)


def _is_first(graph: tf.Graph, *problem: Hashable) -> bool:
    seen = _worked_out.setdefault(graph, set())
    first = problem not in seen
    seen.add(problem)
    return first


def _unbroadcast(op: tf.Operation, x: tf.TensorShape, y: tf.TensorShape) -> int:
    if not _known(x, y):
        return 7
    if x == y and op.type != "Pow":
        return 0
    reduced = sum(shape != op.outputs[0].shape for shape in (x, y))
    return 3 * _is_first(op.graph, "broadcast", str(x), str(y)) + 4 * reduced


def _power(op: tf.Operation) -> int:
    base, exponent = (x.shape for x in op.inputs)
    zeros = 3 if _known(base) and base.num_elements() >= 1000 else 1
    return 15 + zeros + _unbroadcast(op, base, exponent)


def _spread(op: tf.Operation) -> int:
    """The ops that spread the gradient of a sum over its terms."""
    shape, axes = op.inputs[0].shape, tf.get_static_value(op.inputs[1])
    if shape.rank is None or axes is None:
        return 16
    if axes.tolist() == list(range(shape.rank)):
        return 4
    if not _known(shape):
        return 16
    return 4 + 17 * _is_first(op.graph, "reduction", str(shape), *axes.ravel().tolist())
