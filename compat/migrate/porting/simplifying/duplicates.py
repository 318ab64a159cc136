"""Makes one node of those that compute the same."""

from __future__ import annotations

from collections.abc import Hashable

from compat.migrate.porting.graph import Graph, Node
from compat.runtime.internals import op_defs

_PURE = ("Cond", "Dim", "Item")


class Merger:
    """A rule that remembers the nodes that it was offered."""

    def __init__(self) -> None:
        self._seen: dict[Hashable, Node] = {}

    def __call__(self, node: Node, graph: Graph) -> Node | None:
        definition = op_defs.find(node.op)
        is_pure = node.op in _PURE or (definition is not None and not definition.is_stateful)
        if node.is_layer("SequenceMask"):
            return self._seen.setdefault(("mask", node.inputs[0], node.inputs[1].extent(1)), node)
        if not (is_pure and node.inputs):
            return None
        # Constants stay apart: one that serves as a weight must not become a shared one.
        inputs = [
            (each.dtype, each.shape, repr(each.value.tolist())) if each.op == "Const" else each
            for each in node.inputs
        ]
        key = (node.op, node.dtype, repr(sorted(node.attrs.items())), *inputs)
        return self._seen.setdefault(key, node)
