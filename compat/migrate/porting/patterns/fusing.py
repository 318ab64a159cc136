"""Moves a bias or an activation into the layer before it."""

from __future__ import annotations

from compat.migrate.porting.graph import Graph, Node, constant
from compat.migrate.porting.matching import stored


def _is_open(node: Node, graph: Graph) -> bool:
    arguments = node.layer.arguments if node.op == "Layer" else {}
    return "use_bias" in arguments and "activation" not in arguments and graph.uses[node] == 1


def before_cropping(node: Node, graph: Graph) -> Node | None:
    """Lets a bias reach the transposed convolution whose result is cropped."""
    crop = node.inputs[0] if node.op in ("Add", "BiasAdd") else node
    if crop is node or not crop.is_layer("CropLike", "Cropping2D", "Cropping3D"):
        return None
    if node.inputs[1].rank != 1 or graph.uses[crop] > 1:
        return None
    whole, *like = crop.inputs
    added = Node(node.op, [whole, node.inputs[1]], node.attrs, "", whole.shape, node.dtype)
    return node.become("Layer", added, *like, layer=crop.layer)


def before_reshaping(node: Node, graph: Graph) -> Node | None:
    """Lets a bias reach the dense layer whose units were split into heads."""
    split = node.inputs[0] if node.op == "Add" else node
    if split is node or split.op != "Reshape" or graph.uses[split] > 1 or not node.shape:
        return None
    dense, added = split.inputs[0], node.inputs[1]
    if not dense.is_layer("Dense") or not (weight := stored(added, graph)) or added.rank < 1:
        return None
    if added.shape != node.shape[-added.rank :] or weight[1].size != dense.size(-1):
        return None
    flat = Node("Reshape", [added, constant([-1])], {}, "", (weight[1].size,), node.dtype)
    inner = Node("Add", [dense, flat], {}, "", dense.shape, node.dtype, origins=dense.origins)
    return node.become("Reshape", inner, split.inputs[1])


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
    if "softmax" in node.attrs["function"] and "data_format" in before.layer.arguments:
        return None
    before.layer.arguments["activation"] = node.attrs["function"]
    return node.become("Layer", *before.inputs, layer=before.layer)
