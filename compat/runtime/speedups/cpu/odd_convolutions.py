"""Keeps convolutions from the shapes at which oneDNN is slow, by up to a hundred times.

`benchmarks/layers.py` finds such shapes. oneDNN leaves a gradient whose padding is spelled
out to the ordinary kernel, and that is how a single node is taken from it.
"""

from __future__ import annotations

from dataclasses import dataclass

import tensorflow as tf

from compat.runtime import op_traits
from compat.runtime.internals import onednn_kernels
from compat.runtime.lowering.passes import Draft, Pass
from compat.runtime.repairs import windows
from compat.runtime.repairs.editing import Editor, NodeDef, dtype_of, text

# From this width of a window on, the filter's gradient is computed by a reference loop.
WIDE = 14
# oneDNN computes an image's gradient for 8 or 16 channels at a time, however few there are.
FEW_CHANNELS = 4
MANY_FILTERS = 32

# Which input is the image, and which the filter. A gradient is given the shape of its own.
_IMAGE, _FILTER, _GRADIENT = range(3)
_OF_IMAGE, _OF_FILTER = "Conv2DBackpropInput", "Conv2DBackpropFilter"
_TYPES = {"Conv2D", _OF_IMAGE, _OF_FILTER}


@dataclass(frozen=True)
class _Geometry:
    """The lists leave out the batch and the channels."""

    image: list[int | None]
    window: list[int]
    strides: list[int]
    channels: int
    filters: int
    padded: bool


class OddConvolutions(Pass):
    def finish(self, draft: Draft) -> None:
        if not (draft.optimize and draft.request.trusts_shapes and draft.types & _TYPES):
            return
        editor = Editor(draft.definition, None)
        for op, node in draft.builder.nodes.items():
            if node.op not in _TYPES or (geometry := _geometry(op, node)) is None:
                continue
            if _slides_down_alone(geometry):
                geometry = _lay_flat(editor, node, geometry)
            if node.op == _OF_IMAGE:
                _mend_image_gradient(node, geometry)
            elif node.op == _OF_FILTER:
                _mend_filter_gradient(editor, node, geometry)
        editor.finish()


def _geometry(op: tf.Operation, node: NodeDef) -> _Geometry | None:
    """None for all but the everyday kind: float32, not dilated, grouped or padded by hand."""
    image, kernel = op.inputs[_IMAGE].shape, op.inputs[_FILTER].shape
    if op.type == _OF_IMAGE:
        if image.num_elements() != 4:  # it may be given the height and the width alone
            return None
        image = op.outputs[0].shape
    elif op.type == _OF_FILTER:
        kernel = op.outputs[0].shape
    plain = dtype_of(node) == tf.float32 and op.get_attr("data_format") == b"NHWC"
    if not plain or set(op.get_attr("dilations")) != {1} or text(node, "padding") == "EXPLICIT":
        return None
    # A reference is read when the op runs, and a node put before it would read it sooner.
    if not kernel.num_elements() or any(map(op_traits.is_reference, op.inputs)):
        return None
    *window, channels, filters = kernel.as_list()
    _, *sizes, depth = image.with_rank(4).as_list()
    if depth != channels:
        return None
    strides, padded = op.get_attr("strides")[1:-1], text(node, "padding") == "SAME"
    return _Geometry(sizes, window, strides, channels, filters, padded)


def _slides_down_alone(geometry: _Geometry) -> bool:
    """Whether the window is as wide as the image, as it is over the words of a sentence."""
    height, width = geometry.window
    # The kernels go wrong for a window of one element that skips some.
    if geometry.image[1] != width or height < geometry.strides[0]:
        return False
    return 1 < height < WIDE if width == 1 else not geometry.padded


def _lay_flat(editor: Editor, node: NodeDef, geometry: _Geometry) -> _Geometry:
    """Makes the image one row, whose channels are its former rows. No value moves in memory."""
    (height, width), stride = geometry.window, geometry.strides[0]
    depth, filters = width * geometry.channels, geometry.filters
    image, kernel = node.input[_IMAGE], node.input[_FILTER]

    def reshaped(tensor: str, shape: str) -> str:
        return editor.add(node, "Reshape", tensor, shape, Tshape=tf.int32)

    def as_row(shape: str, channels: int) -> str:
        picked = editor.add_picked(node, shape, [0, 0, 1, 0])
        return editor.add_arithmetic(node, picked, Mul=[1, 0, 1, 0], AddV2=[0, 1, 0, channels])

    if node.op == _OF_IMAGE:
        sizes = editor.add(node, "Identity", image, T=tf.int32)
        node.input[_IMAGE], result = as_row(sizes, depth), sizes
    else:
        sizes = editor.add_shape(node, image)
        node.input[_IMAGE] = reshaped(image, as_row(sizes, depth))
    flat_kernel = editor.add_constant(node, [1, height, depth, filters], tf.int32, sizes)
    if node.op == _OF_FILTER:
        node.input[_FILTER], result = flat_kernel, kernel
    else:
        node.input[_FILTER] = reshaped(kernel, flat_kernel)
    if node.op == "Conv2D":
        margin = [0, stride - (1 if geometry.padded else height), 1, filters]
        steps = {"Mul": [1, 1, 0, 0], "AddV2": margin, "FloorDiv": [1, stride, 1, 1]}
        result = editor.add_arithmetic(node, sizes, **steps)
    else:
        gradient = node.input[_GRADIENT]
        shape = as_row(editor.add_shape(node, gradient), filters)
        node.input[_GRADIENT] = reshaped(gradient, shape)
    node.attr["strides"].list.i[:] = [1, 1, stride, 1]
    node.attr.pop("_output_shapes", None)
    editor.replace(f"{node.name}:output:0", reshaped(f"{node.name}:output:0", result))
    row = [1, geometry.image[0]]
    return _Geometry(row, [1, height], [1, stride], depth, filters, geometry.padded)


def _mend_image_gradient(node: NodeDef, geometry: _Geometry) -> None:
    if geometry.channels > FEW_CHANNELS or geometry.filters < MANY_FILTERS:
        return
    amounts = []
    for size, window, stride in zip(geometry.image, geometry.window, geometry.strides):
        if geometry.padded and stride > 1 and not size:
            return
        total = max(window - ((size or 0) % stride or stride), 0) if geometry.padded else 0
        amounts += [total // 2, total - total // 2]
    _spell_out(node, amounts)


def _mend_filter_gradient(editor: Editor, node: NodeDef, geometry: _Geometry) -> None:
    if geometry.window[1] >= WIDE:
        windows.pad_first(editor, node)
        _spell_out(node, [0] * 4)
    elif (geometry.image[0] or 1) < geometry.window[0] and not onednn_kernels.has_avx512():
        # The reference loop also gets an image lower than its window, as at a deep network's end.
        windows.pad_first(editor, node)


def _spell_out(node: NodeDef, amounts: list[int]) -> None:
    node.attr["padding"].s = b"EXPLICIT"
    node.attr["explicit_paddings"].list.i[:] = [0, 0, *amounts, 0, 0]
