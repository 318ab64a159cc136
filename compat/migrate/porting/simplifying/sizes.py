"""Splits arithmetic on shapes by axis, so that the known sizes become constants."""

from __future__ import annotations

import math

import numpy as np

from compat.migrate.porting.graph import Graph, Node, constant
from compat.migrate.porting.matching import integers, scalar
from compat.migrate.porting.simplifying.origins import extent_in

_ELEMENTWISE = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "FloorDiv": np.floor_divide,
    "FloorMod": np.mod,
}


def elements(node: Node) -> list[Node] | None:
    """The scalars of a vector of sizes."""
    if node.rank != 1 or not node.dtype.startswith("int"):
        return None
    if node.op == "Const":
        return [constant(value, node.dtype) for value in node.value]
    return list(node.inputs) if node.op == "Pack" else None


def is_size_of(size: Node, tensor: Node, axis: int) -> bool:
    return extent_in(size) == tensor.extent(axis)


def reshaped(x: Node, leading: int, trailing: tuple[int, ...]) -> Node:
    """`x` with so many of its leading axes, and then these."""
    sizes = [*(_dim(x, axis, "int32") for axis in range(leading)), *map(constant, trailing)]
    shape = (*(x.size(axis) for axis in range(leading)), *trailing)
    new = Node("Reshape", [x, _pack(Node("Pack", dtype="int32"), sizes)], {}, "", shape, x.dtype)
    new.origins = {a: e for a in range(leading) if isinstance(e := x.extent(a), tuple)}
    return new


def by_axis(node: Node, graph: Graph) -> Node | None:
    if not node.inputs or not node.dtype.startswith("int"):
        return None
    first = node.inputs[0]
    if node.op == "Dim" and first.size(node.attrs["axis"]) is not None:
        return node.become_constant(first.size(node.attrs["axis"]))
    if node.op == "Dim":
        moved = _dim(first, node.attrs["axis"], node.dtype)
        return node.become("Dim", *moved.inputs, **moved.attrs)
    if node.op == "Rank" and first.shape is not None:
        return node.become_constant(first.rank)
    if node.op == "Shape" and first.shape is not None:
        return _pack(node, [_dim(first, axis, node.dtype) for axis in range(first.rank)])
    if node.op == "Size" and first.shape is not None:
        return _product([_dim(first, axis, node.dtype) for axis in range(first.rank)], node.dtype)
    if node.op in ("ExpandDims", "Reshape") and first.rank == 0 and node.rank == 1:
        return _pack(node, [first])
    if node.op == "Item" and first.op == "Unpack" and (listed := elements(first.inputs[0])):
        return listed[node.attrs["index"]]
    vectors = [elements(each) for each in node.inputs]
    if all(each.op != "Pack" for each in node.inputs):
        return None
    if node.op == "ConcatV2" and None not in vectors[:-1]:
        return _pack(node, [each for vector in vectors[:-1] for each in vector or []])
    if node.op in _ELEMENTWISE and node.rank == 1:
        count = node.size(0) or 0
        sides = [v or [each] * count * (each.rank == 0) for v, each in zip(vectors, node.inputs)]
        if count and all(len(side) == count for side in sides):
            return _pack(node, [_combined(node.op, a, b) for a, b in zip(*sides)])
    return _from_one(node, vectors[0]) if vectors[0] else None


def _from_one(node: Node, sizes: list[Node]) -> Node | None:
    if any(each.op != "Const" for each in node.inputs[1:]):
        return None
    numbers = [(integers(each) or [0])[0] for each in node.inputs[1:]]
    if node.op == "Cast":
        return _pack(node, [_cast(size, node.dtype) for size in sizes])
    if node.op == "Prod" and node.rank == 0:
        return _product(sizes, node.dtype)
    if node.op in ("Gather", "GatherV2") and node.rank in (0, 1):
        chosen = [sizes[index] for index in integers(node.inputs[1]) or []]
        return _pack(node, chosen) if node.rank else chosen[0]
    if node.op == "Slice":
        return _pack(node, sizes[numbers[0] :][: None if numbers[1] < 0 else numbers[1]])
    if node.op == "StridedSlice" and not (
        node.attrs["ellipsis_mask"] or node.attrs["new_axis_mask"]
    ):
        if node.attrs["shrink_axis_mask"]:
            return sizes[numbers[0]]
        start = None if node.attrs["begin_mask"] else numbers[0]
        return _pack(
            node, sizes[start : None if node.attrs["end_mask"] else numbers[1] : numbers[2]]
        )
    return None


def _dim(tensor: Node, axis: int, dtype: str) -> Node:
    extent = tensor.extent(axis)
    if isinstance(extent, int):
        return constant(extent, dtype)
    if extent[0].op == "Input":  # A size that is read from any other would keep layers apart.
        tensor, axis = extent
    return Node("Dim", [tensor], {"axis": axis}, shape=(), dtype=dtype)


def _cast(size: Node, dtype: str) -> Node:
    if size.op == "Const":
        return constant(size.value, dtype)
    if size.op == "Dim":
        return _dim(size.inputs[0], size.attrs["axis"], dtype)
    return Node("Cast", [size], shape=(), dtype=dtype)


def _pack(node: Node, sizes: list[Node]) -> Node:
    node.shape = (len(sizes),)
    if all(size.op == "Const" for size in sizes):
        return node.become_constant([size.value for size in sizes])
    return node.become("Pack", *sizes, axis=0)


def _combined(op: str, left: Node, right: Node) -> Node:
    if left.op == right.op == "Const":
        return constant(_ELEMENTWISE[op](left.value, right.value), left.dtype)
    return Node(op, [left, right], shape=(), dtype=left.dtype)


def _product(sizes: list[Node], dtype: str) -> Node:
    known = math.prod(scalar(size) or 0 for size in sizes if size.op == "Const")
    factors = [size for size in sizes if size.op != "Const"]
    product, *others = factors if factors and known == 1 else [*factors, constant(known, dtype)]
    for other in others:
        product = _combined("Mul", product, other)
    return product
