"""A cell that was applied step by step, as `static_rnn` or a Python loop did."""

from __future__ import annotations

from collections.abc import Sequence

from compat.migrate.porting.graph import Graph, Node, ancestors, constant
from compat.migrate.porting.matching import Found, is_zeros, match, scalar, step_of
from compat.migrate.porting.patterns.recurrent import cells
from compat.migrate.porting.patterns.recurrent.cells import SWAP, Cell
from compat.migrate.porting.simplifying import sizes


def shortcuts(node: Node, graph: Graph) -> Node | None:
    """The branches by which `static_rnn` saved work where all rows, or none, had ended."""
    some = ("Select", ("LessEqual", "lengths", "time"), "past", "new")
    none = ("Cond", ("Greater", ("Min", "lengths", "_"), "_"), "new", some)
    found = match(node, ("Cond", ("LessEqual", ("Max", "lengths", "_"), "_"), "past", none))
    return node.inputs[2].inputs[2] if found else None


def _ending(node: Node) -> Found:
    """The words of `where(lengths <= time, past, new)`, if it is that."""
    return match(node, ("Select", ("LessEqual", "lengths", "time"), "past", "new")) or {}


def roll_up(graph: Graph) -> None:
    """Looks at the whole graph, since no step can tell by itself that it is a chain's last."""
    chains: dict[Node, list[Cell]] = {}  # by the latest output
    for each in graph.nodes():
        if each.rank == 2 and (cell := cells.cell_of(each, graph)):
            earlier = _ending(cell.states[0][0]).get("new", cell.states[0][0])
            chain = chains.get(earlier, [])
            if chain and _continues(cell, chain):
                cell.layer = chain[0].layer
                chains[each] = [*chains.pop(earlier), cell]
            else:
                chains[each] = [cell]
    for chain in chains.values():
        outputs = [cell.states[0][1] for cell in chain]
        if len(chain) > 1 and set(outputs).isdisjoint(ancestors(cell.x for cell in chain)):
            _replace(chain, graph)


def _continues(cell: Cell, chain: Sequence[Cell]) -> bool:
    lengths = _ending([*chain, cell][1].states[0][0]).get("lengths")
    for (before, _), (past, after) in zip(cell.states, chain[-1].states):
        found = _ending(before)
        if found.get("lengths") is not lengths or not cells.is_same(
            found.get("new", before), after
        ):
            return False
        if found and (
            scalar(found["time"]) != len(chain) - 1 or not _is_alike(found["past"], past)
        ):
            return False
    return cell.layer.sources == chain[-1].layer.sources


def _is_alike(one: Node, other: Node) -> bool:
    return one is other or (is_zeros(one) and is_zeros(other))


def _replace(chain: Sequence[Cell], graph: Graph) -> None:
    last, lengths = chain[-1], _ending(chain[1].states[0][0]).get("lengths")
    steps = {cell.states[0][1]: index for index, cell in enumerate(chain)}
    ends = {after: index for index, (_, after) in enumerate(last.states) if index and not lengths}
    is_padded = False
    for node in graph.nodes() if lengths else ():
        found = _ending(node)
        if found.get("lengths") is not lengths:
            continue
        if is_zeros(found["past"]) and steps.get(found["new"], -1) == scalar(found["time"]):
            steps[node], is_padded = steps[found["new"]], True
        elif (found["past"], found["new"]) in last.states:
            ends[node] = last.states.index((found["past"], found["new"]))
    states = {each for cell in chain for pair in cell.states for each in pair}
    inner = states - {*steps, *ends, *(before for before, _ in chain[0].states)}
    needed = ancestors(graph.outputs, stop=lambda each: each in steps or each in ends)
    if not inner.isdisjoint(needed) or any(after.op == "Item" for _, after in last.states):
        return
    x, initial = _stacked([cell.x for cell in chain]), [before for before, _ in chain[0].states]
    sequence, *finals = chain[0].over(x, lengths and cells.mask_for(lengths, x), initial)
    chain[0].layer.arguments |= {"zero_output_for_mask": True} if is_padded else {}
    unpacked = Node("Unpack", [sequence], {"axis": 1})
    for node, index in steps.items():
        node.become("Item", unpacked, index=index)
    for node, index in ends.items():
        node.become("Item", *finals[index].inputs, **finals[index].attrs)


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
