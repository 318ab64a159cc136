"""A cell that was applied step by step, as `static_rnn` or a Python loop did."""

from __future__ import annotations

from collections.abc import Sequence

from compat.migrate.porting.graph import Graph, Node, ancestors, constant
from compat.migrate.porting.matching import scalar, step_of
from compat.migrate.porting.patterns.recurrent import cells
from compat.migrate.porting.patterns.recurrent.cells import SWAP, Cell
from compat.migrate.porting.simplifying import sizes


def roll_up(graph: Graph) -> None:
    """Looks at the whole graph, since no step can tell by itself that it is a chain's last."""
    chains: dict[Node, list[Cell]] = {}  # by the latest output
    for each in graph.nodes():
        if each.rank == 2 and (cell := cells.cell_of(each, graph)):
            chain = chains.get(cell.states[0][0], [])
            if chain and _continues(cell, chain[-1]):
                cell.layer = chain[0].layer
                chains[each] = [*chains.pop(cell.states[0][0]), cell]
            else:
                chains[each] = [cell]
    for chain in chains.values():
        outputs = [cell.states[0][1] for cell in chain]
        if len(chain) > 1 and set(outputs).isdisjoint(ancestors(cell.x for cell in chain)):
            _replace(chain, graph)


def _continues(cell: Cell, earlier: Cell) -> bool:
    pairs = zip(cell.states, earlier.states)
    is_fed = all(cells.is_same(before, after) for (before, _), (_, after) in pairs)
    return is_fed and cell.layer.sources == earlier.layer.sources


def _replace(chain: Sequence[Cell], graph: Graph) -> None:
    last = chain[-1]
    ends = {cell.states[0][1] for cell in chain} | {after for _, after in last.states}
    memories = {before for cell in chain[1:] for before, _ in cell.states[1:]}
    needed = ancestors(graph.outputs, stop=ends.__contains__)
    if not memories.isdisjoint(needed) or any(after.op == "Item" for _, after in last.states):
        return
    initial = [before for before, _ in chain[0].states]
    sequence, *finals = chain[0].over(_stacked([cell.x for cell in chain]), None, initial)
    unpacked = Node("Unpack", [sequence], {"axis": 1})
    for index, cell in enumerate(chain):
        cell.states[0][1].become("Item", unpacked, index=index)
    for (_, after), final in zip(last.states[1:], finals[1:]):
        after.become("Item", *final.inputs, **final.attrs)


def restacked(node: Node, graph: Graph) -> Node | None:
    """Steps that are put together again."""
    if node.op == "Pack" and node.rank == 3 and node.attrs["axis"] in (0, 1):
        whole = _whole(node.inputs)
        if whole and node.attrs["axis"] == 0:
            return node.become("Transpose", whole, constant(SWAP))
        return whole
    if node.op == "ConcatV2" and node.rank == 2 and scalar(node.inputs[-1]) in (1, -1):
        whole, width = _whole(node.inputs[:-1]), node.size(1)
        if whole and width:
            return node.become("Reshape", *sizes.reshaped(whole, 1, (width,)).inputs)
    return None


def _stacked(parts: Sequence[Node]) -> Node:
    shape = (parts[0].size(0), len(parts), parts[0].size(1))
    return _whole(parts) or Node("Pack", list(parts), {"axis": 1}, "", shape, parts[0].dtype)


def _whole(parts: Sequence[Node]) -> Node | None:
    """The sequence, batch first, of which these are the steps, if it needs no stacking."""
    first = parts[0]
    if len(parts) < 2 or any(each.shape != first.shape or each.rank != 2 for each in parts):
        return None

    def made(op: str, *inputs: Node, **attrs: object) -> Node:
        shape = (first.size(0), len(parts), first.size(1))
        return Node(op, list(inputs), attrs, "", shape, first.dtype)

    if found := step_of(first):
        tensor, axis, _ = found
        every = [(tensor, axis, index) for index in range(tensor.size(axis) or 0)]
        taken = [step_of(each) for each in parts]
        if axis > 1 or taken not in (every, every[::-1]):
            return None
        whole = tensor if axis else made("Transpose", tensor, constant(SWAP))
        return whole if taken == every else made("ReverseV2", whole, constant([1]))
    if all(n.is_layer("Dropout") and n.layer.arguments == first.layer.arguments for n in parts):
        inner = _whole([each.inputs[0] for each in parts])
        is_plain = "noise_shape" not in first.layer.arguments
        return made("Layer", inner, layer=first.layer) if inner and is_plain else None
    if all(
        n.op == "ConcatV2" and len(n.inputs) == 3 and scalar(n.inputs[2]) in (1, -1) for n in parts
    ):
        left, right = (_whole([each.inputs[side] for each in parts]) for side in (0, 1))
        return made("ConcatV2", left, right, constant(2)) if left and right else None
    return None
