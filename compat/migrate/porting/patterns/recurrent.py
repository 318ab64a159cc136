"""The loop of `dynamic_rnn`, as one recurrent layer for each of its cells."""

from __future__ import annotations

import dataclasses

from compat.migrate.porting.graph import Code, Graph, Layer, Node, constant
from compat.migrate.porting.matching import integers, is_zeros, match, scalar
from compat.migrate.porting.patterns.cells import cell_of

_SWAP = [1, 0, 2]
_RECURRENT = ("GRU", "LSTM", "SimpleRNN")


class _Unfit(Exception):
    """The loop does something that recurrent layers do not."""


def loop(node: Node, graph: Graph) -> Node | None:
    """Replaces each result of a loop: the gathered outputs, or a final state."""
    if node.op == "Transpose" and node.inputs[0].op == "Transpose":
        is_undone = integers(node.inputs[1]) == integers(node.inputs[0].inputs[1]) == _SWAP
        return node.inputs[0].inputs[0] if is_undone else None
    result = node.inputs[2] if node.op == "TensorArrayGatherV3" else node
    if result.op != "Item" or result.inputs[0].op != "Loop":
        return None
    body = result.inputs[0].attrs.setdefault("body", _Body(result.inputs[0], graph))
    try:
        if result is node:
            return body.final_state(body.carried[result.attrs["index"]])
        written = body.following[body.carried[result.attrs["index"]]]
        found = match(written, ("TensorArrayWriteV3", "_", "time", "value", "_"))
        if not found or not body.counts(found["time"]):
            return None
        return node.become("Transpose", body.outputs(found["value"]), constant(_SWAP))
    except _Unfit:
        return None


class _Body:
    """Turns values within a step into whole sequences, batch first."""

    def __init__(self, loop: Node, graph: Graph) -> None:
        count = len(loop.inputs) // 2
        self.carried = loop.inputs[1 : count + 1]
        self.following = dict(zip(self.carried, loop.inputs[count + 1 :]))
        self._graph = graph
        self._sequences: dict[Node, Node] = {}
        self._finals: dict[Node, Node] = {}
        self._mask: Node | None = None

    def counts(self, node: Node) -> bool:
        """Whether this is the number of the step."""
        found = match(self.following[node], ("Add", "n", 1)) if node in self.following else None
        return bool(found and found["n"] is node and scalar(node.inputs[0]) == 0)

    def outputs(self, value: Node) -> Node:
        value, past_end, lengths = self._unmasked(value)
        sequence = self._sequence(value)
        if past_end is not None and not is_zeros(past_end):
            raise _Unfit
        layer = sequence.inputs[0] if sequence.op == "Item" else sequence
        if lengths is None or self._mask is None:
            return sequence
        if layer.is_layer(*_RECURRENT):
            layer.layer.arguments["zero_output_for_mask"] = True
            return sequence
        mask = Node("ExpandDims", [self._mask, constant(-1)], dtype="bool")
        zero = constant(0, sequence.dtype)
        return Node("SelectV2", [mask, sequence, zero], shape=sequence.shape, dtype=sequence.dtype)

    def final_state(self, carried: Node) -> Node | None:
        if not carried.dtype.startswith("float") or carried.rank != 2:
            return None
        for following in self.following.values():
            output = self._unmasked(following)[0]
            if cell_of(output, self._graph):
                self._sequence(output)
        if carried not in self._finals:
            return None
        final = self._finals[carried]
        call = final.inputs[0]
        call.layer.arguments["return_state"] = True
        return final

    def _unmasked(self, value: Node) -> tuple[Node, Node | None, Node | None]:
        """Splits `where(time >= lengths, past_end, value)`."""
        past = ("GreaterEqual", "time", "lengths")
        found = match(value, ("Select", past, "past_end", "value"))
        if not found or not self.counts(found["time"]):
            return value, None, None
        return found["value"], found["past_end"], found["lengths"]

    def _sequence(self, value: Node) -> Node:
        if value not in self._sequences:
            self._sequences[value] = self._lifted(value)
        return self._sequences[value]

    def _lifted(self, value: Node) -> Node:
        source = ("TensorArrayScatterV3", "_", "_", "steps", "_")
        if found := match(value, ("TensorArrayReadV3", "_", "time", source)):
            steps = found["steps"]
            if not self.counts(found["time"]) or steps.rank != 3:
                raise _Unfit
            if steps.op == "Transpose" and integers(steps.inputs[1]) == _SWAP:
                return steps.inputs[0]
            shape = tuple(steps.size(axis) for axis in _SWAP)
            return Node("Transpose", [steps, constant(_SWAP)], shape=shape, dtype=steps.dtype)
        if cell_of(value, self._graph):
            return self._layer(value)
        is_dropout = value.is_layer("Dropout") and "noise_shape" not in value.layer.arguments
        if not (is_dropout or value.op == "Add"):  # as DropoutWrapper and ResidualWrapper make
            raise _Unfit
        inputs = [self._sequence(each) for each in value.inputs]
        return Node(value.op, inputs, value.attrs, shape=inputs[0].shape, dtype=value.dtype)

    def _layer(self, output: Node) -> Node:
        cell = cell_of(output, self._graph)
        assert cell is not None
        x, layer = self._sequence(cell.x), cell.layer
        inputs, layer.call = [x], "{0}"
        for before, after in cell.states:
            value, past_end, lengths = self._unmasked(self.following.get(before, before))
            if value is not after or past_end not in (None, before):
                raise _Unfit
        initial = [before.inputs[0] for before, _ in cell.states]
        if not all(map(is_zeros, initial)):
            inputs += initial
            layer.call += ", initial_state=[{1}, {2}]" if initial[1:] else ", initial_state=[{1}]"
        if lengths is not None:
            self._mask = self._mask or _mask(lengths, x)
            layer.call += f", mask={{{len(inputs)}}}"
            inputs.append(self._mask)
        layer.arguments["return_sequences"] = True
        call = Node("Layer", inputs, {"layer": layer}, dtype=x.dtype)
        units = layer.arguments["units"]
        for index, (before, _) in enumerate(cell.states, 1):
            shape = (x.size(0), units)
            self._finals[before] = Node("Item", [call], {"index": index}, "", shape, x.dtype)
        return Node("Item", [call], {"index": 0}, "", (x.size(0), x.size(1), units), x.dtype)


def _mask(lengths: Node, x: Node) -> Node:
    x = x.inputs[0] if x.op == "ReverseSequence" else x
    attrs = {"layer": Layer("SequenceMask", {})}
    return Node("Layer", [lengths, x], attrs, "", (x.size(0), x.size(1)), "bool")


def bidirectional(node: Node, graph: Graph) -> Node | None:
    """Joins a layer with its twin that reads backwards, and trims results that nobody uses."""
    if node.op == "Item" and node.inputs[0].is_layer(*_RECURRENT):
        return _trimmed(node, graph)
    found = match(node, ("ConcatV2", "forward", "back", "axis"))
    backward = found and _reversed(found["back"])
    if not found or not backward or scalar(found["axis"]) not in (2, -1):
        return None
    forward = found["forward"]
    if not (forward.is_layer(*_RECURRENT) and backward.is_layer(forward.layer.kind)):
        return None
    first, second = forward.layer, backward.layer
    is_twin = first.arguments == second.arguments and first.call == second.call
    is_twin &= (
        "initial_state" not in first.call and _reversed(backward.inputs[0]) is forward.inputs[0]
    )
    lengths = {each.inputs[1].inputs[0] for each in (forward, backward) if each.inputs[1:]}
    lengths |= {n.inputs[1] for n in (found["back"], backward.inputs[0]) if n.op != "ReverseV2"}
    if not is_twin or len(lengths) > 1 or graph.uses[forward] > 1 or graph.uses[backward] > 1:
        return None
    arguments = {k: v for k, v in first.arguments.items() if k != "zero_output_for_mask"}
    listed = [repr(arguments.pop("units")), *(f"{k}={v!r}" for k, v in arguments.items())]
    shared = [a for a, b in zip(first.name.split("/"), second.name.split("/")) if a == b]
    layer = dataclasses.replace(
        first,
        kind="Bidirectional",
        arguments={"layer": Code(f"layers.{first.kind}({', '.join(listed)})")},
        sources=first.sources + second.sources,
        weights=first.weights + second.weights,
        name="/".join(shared[:-1] or shared),
    )
    return node.become("Layer", *forward.inputs, layer=layer)


def _trimmed(item: Node, graph: Graph) -> Node | None:
    call = item.inputs[0]
    if graph.uses[call] > 1 or item.attrs["index"] > 1:
        return None
    if item.attrs["index"]:
        del call.layer.arguments["return_sequences"]
    call.layer.arguments.pop("return_state", None)
    return item.become("Layer", *call.inputs, layer=call.layer)


def _reversed(node: Node) -> Node | None:
    if node.op == "ReverseSequence" and (node.attrs["batch_dim"], node.attrs["seq_dim"]) == (0, 1):
        return node.inputs[0]
    return node.inputs[0] if node.op == "ReverseV2" and integers(node.inputs[1]) == [1] else None
