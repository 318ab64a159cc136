"""Learns the sizes that TensorFlow could not, or that freezing lost."""

from __future__ import annotations

from compat.migrate.porting.graph import Graph, Node, Shape
from compat.migrate.porting.matching import ELEMENTWISE, integers, step_of
from compat.migrate.porting.simplifying import origins, sizes

_KEEPING = ("Identity", "ReverseSequence", "ReverseV2", "Softmax")


def learn(node: Node, graph: Graph) -> None:
    if node.inputs and (node.shape is None or None in node.shape):
        found = _inferred(node)
        if found is not None and node.rank in (-1, len(found)):
            node.shape = tuple(node.size(axis) or size for axis, size in enumerate(found))
    origins.trace(node, graph)


def _inferred(node: Node) -> Shape | None:
    if node.op == "Reshape" and (wanted := sizes.elements(node.inputs[1])):
        numbers = map(origins.extent_in, wanted)
        return tuple(n if isinstance(n, int) and n >= 0 else None for n in numbers)
    if node.op == "Slice" and (wanted := sizes.elements(node.inputs[2])):
        starts = integers(node.inputs[1]) or [1] * len(wanted)
        return tuple(
            node.inputs[0].size(axis) if (n, start) == (-1, 0) else None
            for axis, (n, start) in enumerate(zip(map(origins.extent_in, wanted), starts))
        )
    if step := step_of(node):
        return tuple(size for axis, size in enumerate(step[0].shape or ()) if axis != step[1])
    shapes = [each.shape for each in node.inputs if each.shape is not None]
    if len(shapes) < len(node.inputs):
        return None
    if node.op in _KEEPING or node.is_layer("Dropout"):
        return shapes[0]
    if node.op in ELEMENTWISE and node.attrs.get("data_format") != "NCHW":
        rank = max(map(len, shapes))
        columns = zip(*((1,) * (rank - len(shape)) + shape for shape in shapes))
        return tuple(_broadcast(column) for column in columns)
    if node.op == "Transpose" and (order := integers(node.inputs[1])):
        return tuple(shapes[0][axis] for axis in order)
    if node.op == "ConcatV2" and (joined := integers(node.inputs[-1])):
        axis, first = joined[0] % len(shapes[0]), shapes[0]
        lengths = [shape[axis] or 0 for shape in shapes[:-1]]
        return (*first[:axis], sum(lengths) if all(lengths) else None, *first[axis + 1 :])
    if node.op == "MatMul" and len(shapes[0]) == len(shapes[1]) == 2:
        rows, columns_at = node.attrs.get("transpose_a", 0), not node.attrs.get("transpose_b")
        return None if "adj_x" in node.attrs else (shapes[0][rows], shapes[1][columns_at])
    return None


def _broadcast(column: Shape) -> int | None:
    largest = max(size or 1 for size in column)
    return None if largest == 1 and None in column else largest
