"""Removes ops that return their input."""

from __future__ import annotations

import numpy as np

from compat.migrate.porting.graph import Graph, Node, constant
from compat.migrate.porting.matching import integers, match, scalar
from compat.migrate.porting.simplifying.origins import are_alike, extents_of

_IDENTITIES = ("Identity", "Snapshot", "CheckNumerics", "EnsureShape", "Print", "PreventGradient")


def forward(node: Node, graph: Graph) -> Node | None:
    same = _same_as(node)
    if same and node.shape is not None and same.op not in ("Const", "Weight", "Input"):
        known = same.shape if same.shape is not None else node.shape
        same.shape = tuple(b if a is None else a for a, b in zip(known, node.shape))
    if node.op == "ConcatV2" and not same:
        _join_partitions(node, graph)
    return same


def join_reshapes(node: Node, graph: Graph) -> Node | None:
    """Only the last of several reshapes counts. Patterns look for the others, so it is late."""
    while node.op == "Reshape" and node.inputs[0].op in ("ExpandDims", "Reshape"):
        node.inputs[0] = node.inputs[0].inputs[0]
    return forward(node, graph)


def _same_as(node: Node) -> Node | None:
    first = node.inputs[0] if node.inputs else None
    if first is None or node.op in _IDENTITIES:
        return first
    if node.op == "Item" and first.op == "IdentityN":
        return first.inputs[node.attrs["index"]]
    if node.op == "Cond" and (first.op == "Const" or node.inputs[1] is node.inputs[2]):
        return node.inputs[1 if first.op != "Const" or first.value else 2]
    if node.op == "Reshape":
        return first if _keeps_shape(first, node) else None
    if node.op == "Transpose" and (order := integers(node.inputs[1])):
        if first.op == "Transpose" and (earlier := integers(first.inputs[1])):
            first, order = first.inputs[0], [earlier[axis] for axis in order]
            node.inputs = [first, constant(order)]
        return first if order == sorted(order) else None
    if node.op == "Cast" and first.dtype == node.dtype:
        return first
    if (node.op, len(node.inputs)) in (("AddN", 1), ("ConcatV2", 2)):
        return first
    if node.op == "Pad" and node.inputs[1].op == "Const" and not node.inputs[1].value.any():
        return first
    if node.op in ("RealDiv", "Sub") and scalar(node.inputs[1]) == (node.op == "RealDiv"):
        return first
    found = match(node, ("Mul", "x", 1.0), ("Add", "x", 0.0))
    return found["x"] if found else None


def _keeps_shape(before: Node, after: Node) -> bool:
    if after.shape is None or before.shape != after.shape:
        return False
    return are_alike(extents_of(before), extents_of(after))


def _join_partitions(node: Node, graph: Graph) -> None:
    *parts, axis = node.inputs
    if axis.op == "Const" and all(p.op == "Weight" and graph.uses[p] == 1 for p in parts):
        node.value = np.concatenate([part.value for part in parts], int(axis.value))
        node.name = f"{parts[0].name.rpartition('/')[0] or parts[0].name}:0"
        node.become("Weight", **parts[0].attrs)
