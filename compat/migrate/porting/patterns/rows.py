"""Undoes the flattening to a matrix that TensorFlow 1's `matmul` needed, and Keras does not."""

from __future__ import annotations

import math

from compat.migrate.porting.graph import Graph, Layer, Node, constant
from compat.migrate.porting.matching import ELEMENTWISE, integers
from compat.migrate.porting.simplifying import origins, sizes

_BY_ROW = ("BatchNormalization", "Dense", "Dropout", "Embedding", "LayerNormalization")


def sink(node: Node, graph: Graph) -> Node | None:
    """Moves a flattening behind what treats each row alone, until it meets another reshape."""
    is_by_row = node.is_layer(*_BY_ROW) and "noise_shape" not in node.layer.arguments
    if not (is_by_row or node.op in (*ELEMENTWISE, "Activation")) or node.rank != 2:
        return None
    if node.attrs.get("arguments", {}).get("axis") is not None:
        return None
    if node.attrs.get("data_format") == "NCHW" or not (width := node.size(1)):
        return None
    flat = [each for each in node.inputs if each.rank == 2 or is_by_row]
    whole = {each: found for each in flat if (found := _unflattened(each, is_by_row))}
    leading = {tuple(origins.extents_of(x)[:count]) for x, count in whole.values()}
    shapes = {tuple(e if isinstance(e, int) else None for e in each) for each in leading}
    is_evident = len(leading) == 1 or (len(shapes) == 1 and min(s.count(None) for s in shapes) < 2)
    if len(whole) < len(set(flat)) or not is_evident:
        return None
    x, count = next(iter(whole.values()))
    inputs = [whole[each][0] if each in whole else each for each in node.inputs]
    shape = (*(x.size(axis) for axis in range(count)), width)
    inner = Node(node.op, inputs, node.attrs, node.name, shape, node.dtype)
    origins.trace(inner, graph)
    return node.become("Reshape", inner, constant([-1, width]))


def past_unit_axes(node: Node, graph: Graph) -> Node | None:
    """Moves axes of size one, which an old op asked for, behind it."""
    before = node.inputs[0] if len(node.inputs) == 1 else node
    if before is node or not node.shape or node.shape.count(None) > 1 + node.is_layer("Embedding"):
        return None
    x, shape = before.inputs[0] if before.inputs else before, tuple(n or -1 for n in node.shape)
    is_appended = before.op == "ExpandDims" and integers(before.inputs[1]) == [-1]
    if node.is_layer("Embedding") and is_appended and x.shape:
        inner = Node("Layer", [x], node.attrs, node.name, (*x.shape, shape[-1]), node.dtype)
        origins.trace(inner, graph)
        return node.become("ExpandDims", inner, constant(-2))
    is_softmax = node.op == "Activation" and node.attrs["function"] == "softmax"
    is_norm = (
        node.is_layer("BatchNormalization", "BatchStatistics")
        and node.layer.arguments["axis"] == -1
    )
    if not (is_softmax or is_norm) or before.op != "Reshape" or x.size(-1) != shape[-1]:
        return None
    inner = Node(node.op, [x], node.attrs, node.name, x.shape, node.dtype)
    return node.become("Reshape", inner, constant(shape))


def _unflattened(node: Node, may_be_ids: bool) -> tuple[Node, int] | None:
    """The tensor whose leading axes are the rows of `node`, and their number."""
    x = node.inputs[0] if node.op == "Reshape" else node
    if may_be_ids and node.rank == 1 and x.op == "ExpandDims" and x is not node:
        x = x.inputs[0]
    if x is not node and node.rank == 1 and may_be_ids and x.rank > 1:
        return x, x.rank
    if x is node or node.rank != 2 or x.shape is None or not (width := node.size(1)):
        return None
    for count in range(x.rank - 1, 1, -1):
        if math.prod(size or 0 for size in x.shape[count:]) == width and set(x.shape[1:count]) != {
            1
        }:
            return x if count == x.rank - 1 else sizes.reshaped(x, count, (width,)), count
    return None


def reshape(node: Node, graph: Graph) -> Node | None:
    """A reshape that keeps the batch and has one more unknown size, which `ops.reshape` lacks."""
    shape = node.shape if node.op == "Reshape" else None
    if not shape or shape.count(None) != 2 or shape[0] or node.inputs[0].rank < 1:
        return None
    if node.extent(0) != node.inputs[0].extent(0):
        return None
    layer = Layer("Reshape", {"target_shape": tuple(size or -1 for size in shape[1:])})
    return node.become("Layer", node.inputs[0], layer=layer)
