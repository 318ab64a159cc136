"""Moves a bias or an activation into the layer before it."""

from __future__ import annotations

from compat.migrate.porting.graph import Graph, Node
from compat.migrate.porting.matching import stored


def _is_open(node: Node, graph: Graph) -> bool:
    arguments = node.layer.arguments if node.op == "Layer" else {}
    return "use_bias" in arguments and "activation" not in arguments and graph.uses[node] == 1


def bias(node: Node, graph: Graph) -> Node | None:
    for before, added in (node.inputs, node.inputs[::-1]) if node.op in ("Add", "BiasAdd") else ():
        weight = stored(added, graph)
        if not (weight and _is_open(before, graph)) or before.layer.arguments["use_bias"]:
            continue
        (source, value), layer = weight, before.layer
        is_first = "data_format" in layer.arguments
        if is_first != (node.attrs.get("data_format") == "NCHW") or added.rank > before.rank:
            continue
        is_own = source.op == "Weight" or (graph.is_frozen and value.ndim > 0)
        if is_own and value.size == (added.size(-1) or 1) == before.size(1 if is_first else -1):
            layer.arguments["use_bias"] = True
            layer.sources.append(source)
            layer.weights.append(value.reshape(-1))
            return node.become("Layer", *before.inputs, layer=layer)
    return None


def activation(node: Node, graph: Graph) -> Node | None:
    if node.op != "Activation" or not _is_open(node.inputs[0], graph):
        return None
    before = node.inputs[0]
    if any(node.attrs["arguments"].values()):  # Its name alone would mean another function.
        return None
    before.layer.arguments["activation"] = node.attrs["function"]
    return node.become("Layer", *before.inputs, layer=before.layer)
