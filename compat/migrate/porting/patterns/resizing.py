"""Resizing and padding of images."""

from __future__ import annotations

from compat.migrate.porting.graph import Graph, Layer, Node
from compat.migrate.porting.matching import match, scalar
from compat.migrate.porting.patterns.convolution import compact
from compat.migrate.porting.simplifying import sizes

_METHODS = {"ResizeBilinear": "bilinear", "ResizeNearestNeighbor": "nearest"}


def resize(node: Node, graph: Graph) -> Node | None:
    wanted = sizes.elements(node.inputs[1]) if node.op in _METHODS else None
    if not wanted:
        return None
    x, method = node.inputs[0], _METHODS[node.op]
    corners, centres = node.attrs["align_corners"], node.attrs["half_pixel_centers"]
    factors = [factor for i, size in enumerate(wanted, 1) if (factor := _factor(size, x, i))]
    if len(factors) == 2 and method == "nearest" and not corners:
        return node.become("Layer", x, layer=Layer("UpSampling2D", {"size": compact(factors)}))
    inputs, like = [x], wanted[0].inputs[0] if wanted[0].op == "Dim" else x
    arguments: dict[str, object] = {}
    if all(size.op == "Const" for size in wanted):
        arguments["size"] = tuple(map(scalar, wanted))
    elif len(factors) == 2:
        arguments["factors"] = tuple(factors)
    elif all(sizes.is_size_of(size, like, axis) for axis, size in enumerate(wanted, 1)):
        inputs.append(like)
    else:
        return None
    grid = "corners" if corners else "centers" if centres else "origin"
    layer = Layer("Resize", {**arguments, "method": method, "align": grid})
    return node.become("Layer", *inputs, layer=layer)


def _factor(size: Node, x: Node, axis: int) -> int | None:
    if (number := scalar(size)) and (before := x.size(axis)):
        return None if number % before else int(number // before)
    for order in (size.inputs, size.inputs[::-1]) if size.op == "Mul" else ():
        if sizes.is_size_of(order[0], x, axis) and (factor := scalar(order[1])):
            return int(factor)
    return None


def zero_padding(node: Node, graph: Graph) -> Node | None:
    found = match(node, ("Pad", "x", "pads"))
    if not found or node.rank != 4 or found["pads"].op != "Const":
        return None
    pads = found["pads"].value
    if pads[[0, 3]].any():
        return None
    padding = (
        int(pads[1, 0])
        if (pads[1:3] == pads[1, 0]).all()
        else tuple(map(tuple, pads[1:3].tolist()))
    )
    return node.become("Layer", found["x"], layer=Layer("ZeroPadding2D", {"padding": padding}))
