"""Products with a stored matrix."""

from __future__ import annotations

from compat.migrate.porting.graph import Graph, Layer, Node
from compat.migrate.porting.matching import layer_with, stored
from compat.migrate.porting.simplifying import sizes


def dense(node: Node, graph: Graph) -> Node | None:
    if node.op != "MatMul" or node.attrs.get("transpose_a") or node.attrs.get("adj_x"):
        return None
    x, kernel = node.inputs[0], stored(node.inputs[1], graph)
    if not kernel or kernel[1].ndim != 2 or stored(x, graph) or x.size(-1) is None:
        return None
    source, value = kernel
    value = value.T if node.attrs.get("transpose_b") or node.attrs.get("adj_y") else value
    layer = layer_with("Dense", {"units": value.shape[1], "use_bias": False}, (source, value))
    return node.become("Layer", x, layer=layer)


def over_leading_axes(node: Node, graph: Graph) -> Node | None:
    """`tensordot`, which puts the leading axes into one and takes them out again."""
    product = node.inputs[0] if node.op == "Reshape" else None
    if not (product and product.is_layer("Dense") and product.inputs[0].op == "Reshape"):
        return None
    rows = product.inputs[0]
    x, wanted = rows.inputs[0], sizes.elements(node.inputs[1])
    if not (x.shape and node.shape) or graph.uses[product] > 1 or x.rank != node.rank:
        return None
    if x.size(-1) != rows.size(-1) or node.size(-1) != product.layer.arguments["units"]:
        return None
    is_evident = x.shape[:-1] == node.shape[:-1] and x.shape.count(None) < 2
    if is_evident or (wanted and all(sizes.is_size_of(s, x, i) for i, s in enumerate(wanted[:-1]))):
        return node.become("Layer", x, layer=product.layer)
    return None


def flatten(node: Node, graph: Graph) -> Node | None:
    if node.op != "Reshape" or node.rank != 2 or node.inputs[0].rank < 3:
        return None
    x, width = node.inputs[0], 1
    for axis in range(1, x.rank):
        width *= x.size(axis) or 0
    if width and node.size(1) == width:
        return node.become("Layer", x, layer=Layer("Flatten", {}))
    return None
