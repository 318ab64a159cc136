"""The vocabulary in which rules describe a piece of graph."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from compat.migrate.porting.graph import Graph, Layer, Node

Pattern: TypeAlias = "str | float | tuple[Pattern, ...]"
Found: TypeAlias = dict[str, Node]

_COMMUTATIVE = {"Add", "Mul", "Maximum", "Minimum", "SquaredDifference"}
_ONE_BY_ONE = (
    "Abs Add BiasAdd Cast Elu Erf Erfc Exp Log Maximum Minimum Mul Neg Pow RealDiv Relu Relu6"
)
_ONE_BY_ONE += " LeakyRelu Rsqrt Sigmoid Sqrt Square SquaredDifference StopGradient Sub Tanh"
ELEMENTWISE = tuple(_ONE_BY_ONE.split())


def match(node: Node, *patterns: Pattern) -> Found | None:
    """The nodes for the words of the first pattern that fits.

    `("Mul", "x", ("Add", 1.0, "y"))` is an op with its inputs, in either order if the op is
    commutative. A word stands for any node, and for the same one each time, except for "_". A
    number stands for that constant, and `"Add|BiasAdd"` for either op.
    """
    return next((found for pattern in patterns for found in matches(node, pattern)), None)


def matches(node: Node, pattern: Pattern, found: Found | None = None) -> Iterator[Found]:
    """Yields each way in which the pattern fits."""
    found = found or {}
    if isinstance(pattern, str):
        if pattern == "_" or found.get(pattern, node) is node:
            yield {**found, pattern: node}
    elif not isinstance(pattern, tuple):
        if (value := scalar(node)) is not None and math.isclose(value, pattern, rel_tol=1e-6):
            yield found
    elif node.op in str(pattern[0]).split("|") and len(node.inputs) == len(pattern) - 1:
        yield from _all_match(node.inputs, pattern[1:], found)
        if node.op in _COMMUTATIVE:
            yield from _all_match(node.inputs[::-1], pattern[1:], found)


def _all_match(nodes: list[Node], patterns: tuple[Pattern, ...], found: Found) -> Iterator[Found]:
    if not nodes:
        yield found
        return
    for more in matches(nodes[0], patterns[0], found):
        yield from _all_match(nodes[1:], patterns[1:], more)


def scalar(node: Node) -> float | None:
    """The value of a constant that is one number."""
    if node.op != "Const" or node.shape != () or node.dtype == "string":
        return None
    return plain_number(node.value[()])


def plain_number(value: np.generic) -> float:
    """The number as its author wrote it: 0.1 for the float32 that is nearest to that."""
    return float(str(value)) if isinstance(value, np.floating) else value.item()


def integers(node: Node) -> list[int] | None:
    """The elements of a constant."""
    return node.value.reshape(-1).tolist() if node.op == "Const" else None


def axes(node: Node, rank: int) -> list[int] | None:
    """The axes that a constant lists, counted from the front."""
    listed = integers(node)
    return None if listed is None or rank < 1 else sorted(axis % rank for axis in listed)


def step_of(node: Node) -> tuple[Node, int, int] | None:
    """For one slice of a tensor that drops an axis: the tensor, that axis, and the index."""
    whole = node.inputs[0] if node.inputs else node
    if node.op == "Item" and whole.op == "Unpack" and whole.inputs[0].rank > 0:
        return whole.inputs[0], whole.attrs["axis"] % whole.inputs[0].rank, node.attrs["index"]
    if node.op == "Squeeze" and whole.op == "Item" and whole.inputs[0].op == "Split":
        over, tensor = whole.inputs[0].inputs
        if node.attrs["squeeze_dims"] == integers(over) == [1] and node.rank == tensor.rank - 1:
            return tensor, 1, whole.attrs["index"]
    if node.op == "StridedSlice" and (begin := integers(node.inputs[1])):
        attrs, axis = node.attrs, node.attrs["shrink_axis_mask"].bit_length() - 1
        taken = attrs["begin_mask"] & attrs["end_mask"] | attrs["shrink_axis_mask"]
        is_plain = not (attrs["ellipsis_mask"] or attrs["new_axis_mask"])
        is_plain &= integers(node.inputs[3]) == [1] * len(begin) and taken == 2 ** len(begin) - 1
        if is_plain and node.rank == whole.rank - 1:
            return whole, axis, begin[axis]
    return None


def is_zeros(node: Node) -> bool:
    if node.op == "Fill":
        return scalar(node.inputs[1]) == 0
    return node.op == "ZerosLike" or (node.op == "Const" and not node.value.any())


def stored(node: Node, graph: Graph) -> tuple[Node, np.ndarray] | None:
    """The weight that a node is a rearrangement of, and the node's value, if a layer may own it."""
    if node.op in ("Weight", "Const"):
        free = node.dtype.startswith("float") and node.name not in graph.plain
        return (node, node.value) if free else None
    if node.op not in ("ExpandDims", "Reshape", "Squeeze", "Transpose"):
        return None
    inner = stored(node.inputs[0], graph)
    if inner is None or node.shape is None or None in node.shape:
        return None
    if node.op == "Transpose":
        return inner[0], inner[1].transpose(integers(node.inputs[1]))
    return inner[0], inner[1].reshape([size or 0 for size in node.shape])


def scope_of(node: Node) -> str:
    """The scope that a weight or an op was made in, or else its own name. Only for naming."""
    name = node.name.partition(":")[0]
    return name.rpartition("/")[0] or name


def layer_with(kind: str, arguments: dict[str, object], *weights: tuple[Node, np.ndarray]) -> Layer:
    """A layer that owns these weights, and is named after the first one's scope."""
    sources = [source for source, _ in weights]
    return Layer(kind, arguments, sources, [value for _, value in weights], scope_of(sources[0]))
