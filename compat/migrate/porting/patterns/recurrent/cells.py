"""One step of each recurrent cell, and its weights in Keras's layout."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from compat.migrate.porting.graph import Code, Graph, Layer, Node
from compat.migrate.porting.matching import (
    Found,
    Pattern,
    is_zeros,
    match,
    matches,
    scalar,
    scope_of,
    stored,
)

RECURRENT = ("GRU", "LSTM", "RNN", "SimpleRNN")
SWAP = [1, 0, 2]
ACTIVATIONS = {"Tanh": "tanh", "Relu": "relu", "Sigmoid": "sigmoid", "Elu": "elu"}


@dataclass
class Cell:
    """`states` pairs each state before the step with the one after it, in Keras's order."""

    layer: Layer
    x: Node
    states: list[tuple[Node, Node]]

    def over(self, x: Node, mask: Node | None = None, initial: Sequence[Node] = ()) -> list[Node]:
        """Calls the layer on a sequence. Returns all its outputs, and then each final state."""
        layer, inputs = self.layer, [x]
        layer.call = "{0}"
        if not all(map(is_zeros, initial)):
            inputs += initial
            layer.call += ", initial_state=[{1}, {2}]" if initial[1:] else ", initial_state=[{1}]"
        if mask:
            layer.call += f", mask={{{len(inputs)}}}"
            inputs.append(mask)
        layer.arguments["return_sequences"] = True
        call = Node("Layer", inputs, {"layer": layer}, dtype=x.dtype)
        width, memory = layer.weights[1].shape[0], layer.weights[1].shape[1] // 4
        shapes = [(x.size(0), x.size(1), width), (x.size(0), width), (x.size(0), memory)]
        return [
            Node("Item", [call], {"index": index}, "", shapes[index], x.dtype)
            for index in range(len(self.states) + 1)
        ]


def cell_of(output: Node, graph: Graph) -> Cell | None:
    """The cell of which `output` is the output."""
    if output.op == "Item":
        return _block(output, graph)
    for op, activation in ACTIVATIONS.items():
        for recognise in (_lstm, _gru, _simple, _extended):
            if cell := recognise(output, op, graph):
                if activation != "tanh":
                    cell.layer.arguments["activation"] = activation
                return cell
    return None


def _linear(state: Pattern, suffix: str = "") -> Pattern:
    joined = ("ConcatV2", "x", state, "_")
    return ("Add|BiasAdd", ("MatMul", joined, f"kernel{suffix}"), f"bias{suffix}")


def _layer(kind: str, found: Found, words: list[str], graph: Graph) -> Layer | None:
    weights = [weight for word in words if (weight := stored(found[word], graph))]
    if len(weights) < len(words):
        return None
    sources = [source for source, _ in weights]
    return Layer(kind, {}, sources, [value for _, value in weights], scope_for(sources[0]))


def scope_for(kernel: Node) -> str:
    """A cell's scope, without the parts that TensorFlow added."""
    scope = scope_of(kernel).removesuffix("/gates")
    return "/".join(part for part in scope.split("/") if not part.endswith("_cell")) or scope


def mask_for(lengths: Node, x: Node) -> Node:
    x = x.inputs[0] if x.op == "ReverseSequence" else x
    attrs = {"layer": Layer("SequenceMask", {})}
    return Node("Layer", [lengths, x], attrs, "", (x.size(0), x.size(1)), "bool")


def is_same(one: Node, other: Node) -> bool:
    is_item = one.op == other.op == "Item"
    return one is other or (is_item and (one.inputs, one.attrs) == (other.inputs, other.attrs))


def _as_lstm(layer: Layer, order: list[int], forget_bias: float, width: int = 0) -> Layer:
    """`order` says where the old weights have Keras's gates. `width` is the output's, if other."""
    kernel, bias = (
        np.concatenate([np.split(value, 4, -1)[index] for index in order], -1)
        for value in layer.weights[:2]
    )
    units, others = len(bias) // 4, layer.weights[2:]
    bias[units : 2 * units] += forget_bias  # TF1 adds it on each step, and Keras stores it.
    _arrange(layer, kernel, bias, width or units).weights += others
    return layer


def _arrange(layer: Layer, kernel: np.ndarray, bias: np.ndarray, units: int) -> Layer:
    layer.arguments = {"units": units, **layer.arguments}
    layer.weights = [kernel[:-units], kernel[-units:], bias]
    return layer


def _lstm(output: Node, activation: str, graph: Graph) -> Cell | None:
    for forget in (("Add", "f", "forget_bias"), "f"):
        kept = ("Mul", "c", ("Sigmoid", forget))
        memory = ("Add", kept, ("Mul", ("Sigmoid", "i"), (activation, "j")))
        for found in matches(output, ("Mul", ("Sigmoid", "o"), (activation, memory))):
            gates = [found[word] for word in "ifjo"]  # Keras's order
            if any(gate.op != "Item" or gate.inputs != gates[0].inputs for gate in gates):
                continue
            order = [gate.attrs["index"] for gate in gates]
            offset = scalar(found["forget_bias"]) if "forget_bias" in found else 0.0
            step = match(gates[0].inputs[0], ("Split", "_", _linear("h")))
            layer = step and _layer("LSTM", step, ["kernel", "bias"], graph)
            if not step or not layer or offset is None or sorted(order) != [0, 1, 2, 3]:
                continue
            new = next(each for each in output.inputs if each.inputs[0] is not found["o"])
            states = [(step["h"], output), (found["c"], new.inputs[0])]
            return Cell(_as_lstm(layer, order, offset), step["x"], states)
    return None


def _block(output: Node, graph: Graph) -> Cell | None:
    """`LSTMBlockCell`, which is one op."""
    op = output.inputs[0]
    found = match(op, ("LSTMBlockCell", "x", "c", "h", "kernel", "_", "_", "_", "bias"))
    if not found or output.attrs["index"] != 6 or op.attrs["use_peephole"]:
        return None
    if op.attrs["cell_clip"] > 0 or not (layer := _layer("LSTM", found, ["kernel", "bias"], graph)):
        return None
    states = [(found["h"], output), (found["c"], Node("Item", [op], {"index": 1}))]
    return Cell(_as_lstm(layer, [0, 2, 1, 3], op.attrs["forget_bias"]), found["x"], states)


def _unclipped(node: Node) -> tuple[Node, float | None]:
    found = match(node, ("Maximum", ("Minimum", "x", "high"), "low"))
    high = scalar(found["high"]) if found else None
    return (found["x"], high) if found and high and scalar(found["low"]) == -high else (node, None)


def _gate(node: Node, memory: Node) -> tuple[Node, Node | None]:
    """What a gate takes from the product, and its weight for looking at the memory."""
    for found in matches(node, ("Add", "gate", ("Mul", "peephole", "c")), {"c": memory}):
        return found["gate"], found["peephole"]
    return node, None


def _extended(output: Node, activation: str, graph: Graph) -> Cell | None:
    """An LSTM with peepholes, a projection or clipping, none of which Keras has."""
    projected, output_clip = _unclipped(output)
    found = match(projected, ("MatMul", "hidden", "projection")) or {"hidden": projected}
    last = match(found["hidden"], ("Mul", ("Sigmoid", "o"), ("Tanh", "new")))
    if not last or activation != "Tanh":
        return None
    memory, clip = _unclipped(last["new"])
    parts = ("Mul", "c", ("Sigmoid", "f")), ("Mul", ("Sigmoid", "i"), ("Tanh", "j"))
    for step in matches(memory, ("Add", *parts)):
        looking = [(step["i"], step["c"]), (step["f"], step["c"]), (last["o"], last["new"])]
        (i, f, o), peepholes = zip(*(_gate(*each) for each in looking))
        shifted = match(f, ("Add", "f", "offset"))
        f, offset = (shifted["f"], scalar(shifted["offset"])) if shifted else (f, 0.0)
        gates = [i, f, step["j"], o]
        if offset is None or any(each.op != "Item" or each.inputs != i.inputs for each in gates):
            continue
        found |= match(i.inputs[0], ("Split", "_", _linear("h"))) or {}
        found |= {f"peephole_{index}": each for index, each in enumerate(peepholes) if each}
        words = ["kernel", "bias", *(f"peephole_{index}" for index in range(3)), "projection"]
        layer = (
            _layer("RNN", found, [w for w in words if w in found], graph) if "h" in found else None
        )
        if not layer or any(peepholes) != all(peepholes):
            return None
        units = len(layer.weights[1]) // 4
        width = layer.weights[-1].shape[1] if "projection" in found else None
        _as_lstm(layer, [each.attrs["index"] for each in gates], offset, width or 0)
        options = {
            "peepholes": all(peepholes),
            "projection": width,
            "clip": clip,
            "output_clip": output_clip,
        }
        listed = "".join(f", {key}={value!r}" for key, value in options.items() if value)
        layer.arguments = {"cell": Code(f"ExtendedLSTMCell({units}{listed})")}
        return Cell(layer, found["x"], [(found["h"], output), (step["c"], last["new"])])
    return None


def _gru(output: Node, activation: str, graph: Graph) -> Cell | None:
    candidate = (activation, _linear(("Mul", "r", "h"), "_c"))
    blend = ("Add", ("Mul", "u", "h"), ("Mul", ("Sub", 1.0, "u"), candidate))
    for found in matches(output, blend):
        reset, update = found["r"], found["u"]
        if reset.op != "Item" or reset.inputs != update.inputs or reset is update:
            continue
        for both in matches(reset.inputs[0], ("Split", "_", ("Sigmoid", _linear("h"))), found):
            if not (layer := _layer("GRU", both, ["kernel", "bias", "kernel_c", "bias_c"], graph)):
                return None
            kernel, bias = (
                np.concatenate(
                    [*(np.split(gates, 2, -1)[g.attrs["index"]] for g in (update, reset)), rest], -1
                )
                for gates, rest in zip(layer.weights[:2], layer.weights[2:])
            )
            layer.arguments["reset_after"] = False  # TF1 resets the state before the product.
            states = [(found["h"], output)]
            return Cell(_arrange(layer, kernel, bias, len(bias) // 3), found["x"], states)
    return None


def _simple(output: Node, activation: str, graph: Graph) -> Cell | None:
    found = match(output, (activation, _linear("h")))
    layer = found and _layer("SimpleRNN", found, ["kernel", "bias"], graph)
    if not found or not layer:
        return None
    kernel, bias = layer.weights
    return Cell(_arrange(layer, kernel, bias, len(bias)), found["x"], [(found["h"], output)])
