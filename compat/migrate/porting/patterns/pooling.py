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
    channels = -1 if node.attrs["data_format"].endswith("C") else 1
    if any(node.attrs[key][axis] != 1 for key in ("ksize", "strides") for axis in (0, channels)):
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
    over = axes(node.inputs[1], 4) if node.op in _GLOBAL and node.inputs[0].rank == 4 else None
    if over not in ([1, 2], [2, 3]) or not node.dtype.startswith("float"):
        return None
    layer = Layer(_GLOBAL[node.op], {"keepdims": node.attrs["keep_dims"]})
    layer.arguments |= {"data_format": "channels_first"} if over == [2, 3] else {}
    return node.become("Layer", node.inputs[0], layer=layer)
