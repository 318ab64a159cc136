"""Keeps each old weight one weight."""

from __future__ import annotations

import collections
from collections.abc import Hashable

import numpy as np

from compat.migrate.porting.graph import Graph, Layer, Node


def share(graph: Graph) -> set[str]:
    """Lets equal layers over the same weights be one. Returns the weights with several owners."""
    layers: dict[Hashable, Layer] = {}
    owners: dict[Node, dict[Layer | None, None]] = collections.defaultdict(dict)
    for node in graph.nodes():
        if node.op == "Weight":
            owners[node][None] = None
        elif node.op == "Layer" and any(each.op == "Weight" for each in node.layer.sources):
            layer = node.layer
            sources = [s if s.op == "Weight" else s.value.tobytes() for s in layer.sources]
            layouts = [(value.shape, value.strides) for value in layer.weights]
            key = (layer.kind, repr(layer.arguments), layer.call, *sources, *layouts)
            node.attrs["layer"] = layers.setdefault(key, layer)
            for source in layer.sources:
                owners[source][node.layer] = None
    for source, (first, *others) in owners.items():
        for other in others:
            if first and other and _tie(other, first):
                del owners[source][other]
    return {node.name for node, each in owners.items() if len(each) > 1 and node.op == "Weight"}


def _tie(layer: Layer, lender: Layer) -> bool:
    """Lets a dense layer use the transpose of an earlier layer's matrix, if that is its kernel."""
    if layer.kind != "Dense" or lender.kind not in ("Dense", "Embedding") or lender.lender:
        return False
    kernel, matrix = layer.weights[0], lender.weights[0].T
    if layer.sources[0] is not lender.sources[0] or not np.array_equal(kernel, matrix):
        return False
    layer.kind, layer.lender, layer.name = "TiedDense", lender, f"{lender.name}/transposed"
    del layer.weights[0], layer.arguments["units"]
    return True


def freeze(graph: Graph) -> None:
    """Marks the layers whose weights the old program did not train."""
    for node in graph.nodes():
        if node.is_layer("BatchNormalization", "BatchStatistics", "TiedDense"):
            continue
        if node.op == "Layer" and node.layer.sources:
            sources = node.layer.sources
            if not any(each.attrs.get("trainable", graph.is_frozen) for each in sources):
                node.layer.arguments["trainable"] = False


def house(graph: Graph) -> None:
    """Gives a layer of its own to each weight that no other layer took.

    Keras finds a layer by following tensors, so it is called on one that it does not look at: a
    fellow input of the first op in which the weight meets the data.
    """
    waiting: dict[Node, list[Node]] = {}
    for node in graph.nodes():
        behind = [weight for each in node.inputs for weight in waiting.get(each, [])]
        data = [each for each in node.inputs if each not in waiting]
        if node.op != "Input" and not data:
            waiting[node] = [node] if node.op == "Weight" else list(dict.fromkeys(behind))
            continue
        for weight in behind:
            _house(weight, data[0])
    for output in graph.outputs:
        for weight in waiting.get(output, []):
            _house(weight, graph.inputs[0])


def _house(weight: Node, anchor: Node) -> None:
    if weight.op == "Weight":
        while anchor.op in ("Dim", "Pack") or (anchor.rank == 0 and anchor.inputs):
            anchor = next(each for each in anchor.inputs if each.op != "Const")
        arguments = {"shape": weight.shape, "trainable": weight.attrs["trainable"]}
        layer = Layer("Weight", arguments, [], [weight.value], weight.name.partition(":")[0])
        weight.become("Layer", anchor, layer=layer)
