"""The convolutions."""

from __future__ import annotations

from collections.abc import Sequence

from compat.migrate.porting.graph import Graph, Layer, Node
from compat.migrate.porting.matching import integers, layer_with, match, stored
from compat.migrate.porting.simplifying import sizes
from compat.migrate.porting.simplifying.constants import evaluate

_KINDS = {"Conv2D": "Conv2D", "Conv3D": "Conv3D", "DepthwiseConv2dNative": "DepthwiseConv2D"}
_TRANSPOSED = {"Conv2DBackpropInput": "Conv2DTranspose", "Conv3DBackpropInputV2": "Conv3DTranspose"}
_ANY_SIZE = 101


def compact(values: Sequence[int]) -> int | tuple[int, ...]:
    """One number, where it holds for each axis."""
    return values[0] if len(set(values)) == 1 else tuple(values)


def spatial(node: Node, values: Sequence[int]) -> int | tuple[int, ...]:
    return compact(values[1:-1] if node.attrs["data_format"].endswith("C") else values[2:])


def window(node: Node) -> dict[str, object]:
    """The arguments that convolutions and poolings share."""
    arguments: dict[str, object] = {"strides": spatial(node, node.attrs["strides"])}
    arguments["padding"] = node.attrs["padding"].lower()
    if not node.attrs["data_format"].endswith("C"):
        arguments["data_format"] = "channels_first"
    if "dilations" in node.attrs:
        arguments["dilation_rate"] = spatial(node, node.attrs["dilations"])
    return arguments


def convolution(node: Node, graph: Graph) -> Node | None:
    kernel = stored(node.inputs[1], graph) if node.op in _KINDS else None
    if not kernel or node.attrs["padding"] == "EXPLICIT":
        return None
    *extent, width, count = kernel[1].shape
    x, arguments = node.inputs[0], {"kernel_size": compact(extent), **window(node)}
    if node.op == "DepthwiseConv2dNative":
        arguments["depth_multiplier"] = count
    else:
        arguments = {"filters": count, **arguments}
        channels = x.size(1 if "data_format" in arguments else -1)
        arguments["groups"] = (channels or width) // width
    layer = layer_with(_KINDS[node.op], {**arguments, "use_bias": False}, kernel)
    return node.become("Layer", x, layer=layer)


def dilated(node: Node, graph: Graph) -> Node | None:
    """A convolution between `space_to_batch` and `batch_to_space`."""
    inner = ("Layer", ("SpaceToBatchND", "x", "rates", "pads"))
    found = match(node, ("BatchToSpaceND", inner, "_", "crops"))
    if not found or not node.inputs[0].is_layer(*_KINDS.values(), "Conv1D"):
        return None
    if graph.uses[node.inputs[0]] > 1:
        return None
    layer, rates = node.inputs[0].layer, integers(found["rates"])
    # What is padded beyond the crop does not depend on the size, so any size will do.
    pads, crops = (
        evaluate(found[w], lambda n: _ANY_SIZE if n.op == "Dim" else None)
        for w in ("pads", "crops")
    )
    if rates is None or pads is None or crops is None or layer.arguments["strides"] != 1:
        return None
    reach = [(size - 1) * rate for size, rate in zip(layer.weights[0].shape, rates)]
    if (pads - crops).tolist() == [[total // 2, total - total // 2] for total in reach]:
        layer.arguments["padding"] = "same"
    elif (pads - crops).any():
        return None
    layer.arguments["dilation_rate"] = compact(rates)
    return node.become("Layer", found["x"], layer=layer)


def transposed(node: Node, graph: Graph) -> Node | None:
    """TensorFlow was told the size of the result. Where Keras would give another, it is cropped."""
    kernel = stored(node.inputs[1], graph) if node.op in _TRANSPOSED else None
    if not kernel or node.attrs["padding"] == "EXPLICIT":
        return None
    *extent, count, _ = kernel[1].shape
    arguments = {"filters": count, "kernel_size": compact(extent), **window(node)}
    layer = layer_with(_TRANSPOSED[node.op], {**arguments, "use_bias": False}, kernel)
    x, wanted = node.inputs[2], sizes.elements(node.inputs[0])
    first = 2 if "data_format" in arguments else 1
    cuts = []
    for axis, size in enumerate(extent if wanted else [], first):
        assert wanted is not None
        before, stride = x.size(axis) or _ANY_SIZE, node.attrs["strides"][axis]
        after = node.size(axis) or _size_for(wanted[axis], x, axis)
        whole = (before - 1) * stride + max(size, stride)
        if after is None and wanted[axis].op == "Dim" and first == 1 and size >= stride:
            like = wanted[axis].inputs[0]
            return (
                _cropped(node, layer, Layer("CropLike", {}), like)
                if like.rank == node.rank
                else None
            )
        if after is None or after > whole:
            return None
        start = max((before - 1) * stride + size - after, 0) // 2
        usual = before * stride if arguments["padding"] == "same" else whole
        cuts.append(((start, whole - after - start), after == usual))
    if all(is_usual for _, is_usual in cuts):
        return node.become("Layer", x, layer=layer)
    crop = {"cropping": tuple(cut for cut, _ in cuts)} | (
        {"data_format": "channels_first"} if first == 2 else {}
    )
    return _cropped(node, layer, Layer(f"Cropping{len(extent)}D", crop))


def _size_for(size: Node, x: Node, axis: int) -> int | None:
    """The size if that axis of `x` had `_ANY_SIZE`, provided that it depends on nothing else."""
    value = evaluate(
        size, lambda n: _ANY_SIZE if n.op == "Dim" and sizes.is_size_of(n, x, axis) else None
    )
    return None if value is None else int(value)


def _cropped(node: Node, layer: Layer, crop: Layer, *like: Node) -> Node:
    layer.arguments["padding"] = "valid"
    channels = 1 if "data_format" in layer.arguments else node.rank - 1
    shape = tuple(layer.arguments["filters"] if a == channels else None for a in range(node.rank))
    whole = Node("Layer", [node.inputs[2]], {"layer": layer}, "", shape, node.dtype)
    return node.become("Layer", whole, *like, layer=crop)


def separable(node: Node, graph: Graph) -> Node | None:
    """A depthwise convolution that only a pointwise one uses."""
    if not (node.is_layer("Conv2D") and node.inputs[0].is_layer("DepthwiseConv2D")):
        return None
    first, second = node.inputs[0].layer, node.layer
    is_pointwise = all(second.arguments[key] == 1 for key in ("kernel_size", "strides", "groups"))
    if not is_pointwise or graph.uses[node.inputs[0]] > 1:
        return None
    arguments = {"filters": second.arguments["filters"], **first.arguments}
    sources, weights = first.sources + second.sources, first.weights + second.weights
    layer = Layer("SeparableConv2D", arguments, sources, weights, first.name)
    return node.become("Layer", *node.inputs[0].inputs, layer=layer)


def around_unit_axis(node: Node) -> tuple[Node, Layer, int] | None:
    """For a 2-D layer between `expand_dims` and `squeeze`: the input, the layer, the real axis."""
    found = match(node, ("Squeeze", ("Layer", ("ExpandDims", "x", "axis"))))
    if not found or node.rank != 3 or found["x"].rank != 3:
        return None
    layer, added = node.inputs[0].layer, (integers(found["axis"]) or [0])[0] % 4
    is_undone = [axis % 4 for axis in node.attrs["squeeze_dims"]] == [added]
    if not is_undone or added not in (1, 2) or "data_format" in layer.arguments:
        return None
    return found["x"], layer, 2 - added


def along(layer: Layer, axis: int) -> dict[str, object]:
    return {k: v[axis] if isinstance(v, tuple) else v for k, v in layer.arguments.items()}


def one_dimensional(node: Node, graph: Graph) -> Node | None:
    if not (found := around_unit_axis(node)) or graph.uses[node.inputs[0]] > 1:
        return dilated(node, graph)
    x, layer, axis = found
    if layer.kind not in ("Conv2D", "SeparableConv2D") or layer.weights[0].shape[1 - axis] != 1:
        return None
    weights = [each.squeeze(1 - axis) if each.ndim > 1 else each for each in layer.weights]
    kind = layer.kind.replace("2D", "1D")
    new = Layer(kind, along(layer, axis), layer.sources, weights, layer.name)
    return node.become("Layer", x, layer=new)
