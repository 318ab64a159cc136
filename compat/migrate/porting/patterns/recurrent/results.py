"""What is done with the results of recurrent layers, which their arguments can say."""

from __future__ import annotations

import dataclasses

from compat.migrate.porting.graph import Code, Graph, Node
from compat.migrate.porting.matching import integers, match, scalar, step_of
from compat.migrate.porting.patterns.recurrent.cells import RECURRENT, SWAP


def last_step(node: Node, graph: Graph) -> Node | None:
    """The last output, which is the final state unless a mask puts zeros there."""
    sequence, axis, index = step_of(node) or (node, 0, 0)
    if sequence.op == "Transpose" and integers(sequence.inputs[1]) == SWAP and axis == 0:
        sequence, axis = sequence.inputs[0], 1
    if sequence.op != "Item" or sequence.rank != 3 or axis != 1:
        return None
    call = sequence.inputs[0]
    if not call.is_layer(*RECURRENT) or "mask" in call.layer.call:
        return None
    if index not in (-1, (sequence.size(1) or 0) - 1):
        return None
    call.layer.arguments["return_state"] = True
    return node.become("Item", call, index=1)


def once(item: Node, graph: Graph) -> Node | None:
    """Makes one node of those for the same result."""
    if item.op != "Item" or not item.inputs[0].is_layer(*RECURRENT):
        return None
    return item.inputs[0].attrs.setdefault("items", {}).setdefault(item.attrs["index"], item)


def trimmed(item: Node, graph: Graph) -> Node | None:
    """Lets a layer return only what is used."""
    call = item.inputs[0] if item.op == "Item" else item
    if call is item or not call.is_layer(*RECURRENT):
        return None
    if graph.uses[call] > 1 or item.attrs["index"] > 1:
        call.layer.arguments["return_state"] = True
        return None
    if item.attrs["index"]:
        del call.layer.arguments["return_sequences"]
        call.layer.arguments.pop("zero_output_for_mask", None)
    call.layer.arguments.pop("return_state", None)
    return item.become("Layer", *call.inputs, layer=call.layer)


def bidirectional(node: Node, graph: Graph) -> Node | None:
    """Joins a layer with its twin that reads backwards."""
    found = match(node, ("ConcatV2", "forward", "back", "axis"))
    if not found or scalar(found["axis"]) not in (node.rank - 1, -1):
        return None
    forward, back = found["forward"], found["back"]
    backward = _reversed(back) if node.rank == 3 else back
    if not (backward and forward.is_layer("GRU", "LSTM", "SimpleRNN")):
        return None
    if not backward.is_layer(forward.layer.kind) or "initial_state" in forward.layer.call:
        return None
    first, second = forward.layer, backward.layer
    is_twin = first.arguments == second.arguments and first.call == second.call
    lengths = {each.inputs[1].inputs[0] for each in (forward, backward) if each.inputs[1:]}
    lengths |= {n.inputs[1] for n in (back, backward.inputs[0]) if n.op == "ReverseSequence"}
    if not is_twin or len(lengths) > 1 or _reversed(backward.inputs[0]) is not forward.inputs[0]:
        return None
    if graph.uses[forward] > 1 or graph.uses[backward] > 1:
        return None
    arguments = {k: v for k, v in first.arguments.items() if k != "zero_output_for_mask"}
    listed = [repr(arguments.pop("units"))]
    listed += [f"{k}={v if isinstance(v, Code) else repr(v)}" for k, v in arguments.items()]
    shared = [a for a, b in zip(first.name.split("/"), second.name.split("/")) if a == b]
    layer = dataclasses.replace(
        first,
        kind="Bidirectional",
        arguments={"layer": Code(f"layers.{first.kind}({', '.join(listed)})")},
        sources=first.sources + second.sources,
        weights=first.weights + second.weights,
        name="/".join(shared),
    )
    return node.become("Layer", *forward.inputs, layer=layer)


def _reversed(node: Node) -> Node | None:
    if node.op == "ReverseSequence" and (node.attrs["batch_dim"], node.attrs["seq_dim"]) == (0, 1):
        return node.inputs[0]
    return node.inputs[0] if node.op == "ReverseV2" and integers(node.inputs[1]) == [1] else None
