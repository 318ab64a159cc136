"""Follows each unknown size through the graph, so that equal ones are known to be equal."""

from __future__ import annotations

import math
from typing import TypeAlias

from compat.migrate.porting.graph import Graph, Node
from compat.migrate.porting.matching import ELEMENTWISE, integers, match, scalar

_Extent: TypeAlias = int | tuple[Node, int] | None

_OVER_LAST_AXIS = ("Dense", "Embedding", "GRU", "LSTM", "RNN", "SimpleRNN", "Bidirectional")
_SAME_SHAPE = ("Dropout", "BatchNormalization", "LayerNormalization")
_KEEPING = ("Cond", "FusedBatchNorm", "ReverseSequence", "ReverseV2", "Select", "Softmax")
_BY_EXAMPLE = ("AvgPool", "Conv2D", "Conv3D", "DepthwiseConv2dNative", "MaxPool")


def trace(node: Node, graph: Graph) -> None:
    if node.shape and None in node.shape and node.inputs and node.op != "Input":
        for axis, extent in zip(range(node.rank), _extents(node)):
            if node.size(axis) is None and isinstance(extent, tuple):
                node.origins[axis] = extent


def extents_of(node: Node) -> list[_Extent]:
    return [node.extent(axis) for axis in range(node.rank)]


def are_alike(before: list[_Extent], after: list[_Extent]) -> bool:
    """Whether a reshape leaves these axes as they are. Inputs are taken to agree, axis by axis."""
    differing = 0
    for one, other in zip(before, after):
        if isinstance(one, tuple) and isinstance(other, tuple):
            is_fed = one[0].op == other[0].op == "Input" and one[1] == other[1]
            differing += one != other and not is_fed
        elif one != other:
            return False
    return len(before) == len(after) and differing < 2


def extent_in(size: Node) -> _Extent:
    """What a scalar that is a size stands for."""
    if size.op == "Dim":
        return size.inputs[0].extent(size.attrs["axis"])
    return None if (number := scalar(size)) is None else int(number)


def _extents(node: Node) -> list[_Extent]:
    first = extents_of(node.inputs[0])
    if node.op in (*ELEMENTWISE, *_KEEPING, "Activation") or node.is_layer(*_SAME_SHAPE):
        sides = [[1] * (node.rank - each.rank) + extents_of(each) for each in node.inputs]
        sides = sides[node.op in ("Cond", "Select") :]
        return [next((e for e in column if isinstance(e, tuple)), None) for column in zip(*sides)]
    if node.op == "Reshape" and node.inputs[1].op in ("Const", "Pack"):
        return _reshaped(node, first)
    if node.op == "Transpose" and first:
        return [first[axis] for axis in integers(node.inputs[1]) or []]
    if node.op == "ExpandDims" and (added := integers(node.inputs[1])):
        return [*first[: added[0] % node.rank], 1, *first[added[0] % node.rank :]]
    if node.op == "Gather" or (node.op == "GatherV2" and scalar(node.inputs[2]) == 0):
        return extents_of(node.inputs[1])
    if node.op == "MatMul" and node.inputs[0].rank == node.rank and node.inputs[1].rank > 1:
        rows = first[-1 if node.attrs.get("transpose_a") or node.attrs.get("adj_x") else -2]
        columns = -2 if node.attrs.get("transpose_b") or node.attrs.get("adj_y") else -1
        return [*first[:-2], rows, extents_of(node.inputs[1])[columns]]
    if found := match(node, ("Range", 0, "size", 1)):
        return [extent_in(found["size"])]
    if node.op == "StridedSlice" and not (
        node.attrs["ellipsis_mask"] or node.attrs["shrink_axis_mask"]
    ):
        whole, rest = node.attrs["begin_mask"] & node.attrs["end_mask"], iter(first)
        count = node.inputs[1].size(0) or node.rank
        is_new = [node.attrs["new_axis_mask"] >> axis & 1 for axis in range(count)]
        taken = [1 if new else next(rest, None) for new in is_new]
        if integers(node.inputs[3]) == [1] * count:
            return [*(e if whole >> axis & 1 else None for axis, e in enumerate(taken)), *rest]
    if node.op == "ConcatV2" and (joined := integers(node.inputs[-1])):
        return first[: joined[0] % node.rank]
    if node.op == "Item" and node.inputs[0].op == "Split":
        axis, whole = node.inputs[0].inputs
        return extents_of(whole)[: (integers(axis) or [0])[0] % node.rank]
    if node.op == "Item" and node.inputs[0].is_layer(*_OVER_LAST_AXIS):
        return extents_of(node.inputs[0].inputs[0])[: node.rank - 1]
    if node.is_layer(*_OVER_LAST_AXIS):
        return first[: node.rank - 1]
    return first[:1] if node.op in _BY_EXAMPLE else []


def _reshaped(node: Node, before: list[_Extent]) -> list[_Extent]:
    shape = node.inputs[1]
    after: list[_Extent] = [*(integers(shape) or map(extent_in, shape.inputs))]
    if -1 not in after or None in after:
        return after
    left = [each for each in before if isinstance(each, tuple)]
    for each in after:
        if isinstance(each, tuple) and each not in left:
            return after
        if isinstance(each, tuple):
            left.remove(each)
    known = [abs(math.prod(e for e in side if isinstance(e, int))) for side in (before, after)]
    if len(left) == 1 and known[0] == known[1]:
        after[after.index(-1)] = left[0]
    return after
