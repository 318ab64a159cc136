"""One step of each recurrent cell, and its weights in Keras's layout."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from compat.migrate.porting.graph import Graph, Layer, Node
from compat.migrate.porting.matching import Found, Pattern, match, matches, scalar, scope_of, stored

_ACTIVATIONS = {"Tanh": "tanh", "Relu": "relu", "Sigmoid": "sigmoid", "Elu": "elu"}


@dataclass
class Cell:
    """`states` pairs each state before the step with the one after it, in Keras's order."""

    layer: Layer
    x: Node
    states: list[tuple[Node, Node]]


def cell_of(output: Node, graph: Graph) -> Cell | None:
    """The cell of which `output` is the output."""
    for op, activation in _ACTIVATIONS.items():
        for recognise in (_lstm, _gru, _simple):
            if cell := recognise(output, op, graph):
                if activation != "tanh":
                    cell.layer.arguments["activation"] = activation
                return cell
    return None


def _linear(state: Pattern, suffix: str = "") -> Pattern:
    joined = ("ConcatV2", "x", state, "_")
    return ("BiasAdd", ("MatMul", joined, f"kernel{suffix}"), f"bias{suffix}")


def _layer(kind: str, found: Found, words: list[str], graph: Graph) -> Layer | None:
    weights = [weight for word in words if (weight := stored(found[word], graph))]
    if len(weights) < len(words):
        return None
    sources = [source for source, _ in weights]
    name = scope_of(sources[0]).removesuffix("/gates")
    return Layer(kind, {}, sources, [value for _, value in weights], name)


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
            kernel, bias = (
                np.concatenate([np.split(value, 4, -1)[index] for index in order], -1)
                for value in layer.weights
            )
            units = len(bias) // 4
            bias[units : 2 * units] += offset  # TF1 adds it on each step, and Keras stores it.
            new = next(each for each in output.inputs if each.inputs[0] is not found["o"])
            states = [(step["h"], output), (found["c"], new.inputs[0])]
            return Cell(_arrange(layer, kernel, bias, units), step["x"], states)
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
