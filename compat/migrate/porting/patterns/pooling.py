"""Pooling."""

from __future__ import annotations

from compat.migrate.porting.graph import Graph, Layer, Node
from compat.migrate.porting.matching import axes
from compat.migrate.porting.patterns import convolution

_KINDS = {
    "AvgPool": "AveragePooling2D",
    "AvgPool3D": "AveragePooling3D",
    "MaxPool": "MaxPooling2D",
    "MaxPool3D": "MaxPooling3D",
}
_GLOBAL = {"Mean": "GlobalAveragePooling2D", "Max": "GlobalMaxPooling2D"}


def pooling(node: Node, graph: Graph) -> Node | None:
    if node.op not in _KINDS or node.attrs["padding"] == "EXPLICIT":
        return None
    size = convolution.spatial(node, node.attrs["ksize"])
    layer = Layer(_KINDS[node.op], {"pool_size": size, **convolution.window(node)})
    return node.become("Layer", *node.inputs, layer=layer)


def one_dimensional(node: Node, graph: Graph) -> Node | None:
    found = convolution.around_unit_axis(node)
    if not found or found[1].kind not in ("AveragePooling2D", "MaxPooling2D"):
        return None
    x, layer, axis = found
    new = Layer(layer.kind.replace("2D", "1D"), convolution.along(layer, axis))
    return node.become("Layer", x, layer=new)


def whole_image(node: Node, graph: Graph) -> Node | None:
    if node.op not in _GLOBAL or node.inputs[0].rank != 4 or axes(node.inputs[1], 4) != [1, 2]:
        return None
    layer = Layer(_GLOBAL[node.op], {"keepdims": node.attrs["keep_dims"]})
    return node.become("Layer", node.inputs[0], layer=layer)
