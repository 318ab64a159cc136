"""A ReLU whose slope below zero is a weight."""

from __future__ import annotations

from compat.migrate.porting.graph import Graph, Node
from compat.migrate.porting.matching import layer_with, matches, stored

_BELOW = (
    ("Mul", "slope", ("Minimum", "x", 0.0)),
    ("Mul", ("Mul", "slope", ("Sub", "x", ("Abs", "x"))), 0.5),
    ("Mul", ("Neg", "slope"), ("Relu", ("Neg", "x"))),
    ("Mul", "slope", ("Neg", ("Relu", ("Neg", "x")))),
)
_FORMS = [
    ("Add", above, below) for above in (("Relu", "x"), ("Maximum", "x", 0.0)) for below in _BELOW
]


def prelu(node: Node, graph: Graph) -> Node | None:
    for found in (each for form in _FORMS for each in matches(node, form)):
        x, slope = found["x"], stored(found["slope"], graph)
        if not slope or slope[0].op != "Weight" or x.rank < 2 or slope[1].ndim > x.rank:
            continue
        shape = (1,) * (x.rank - slope[1].ndim) + slope[1].shape
        shared = [axis for axis in range(1, x.rank) if shape[axis] == 1 != x.size(axis)]
        if shape[0] == 1:
            arguments: dict[str, object] = {"shared_axes": shared} if shared else {}
            layer = layer_with("PReLU", arguments, (slope[0], slope[1].reshape(shape[1:])))
            return node.become("Layer", x, layer=layer)
    return None
