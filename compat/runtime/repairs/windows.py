"""Pads or crops an image by hand, where a kernel misplaces the windows of `SAME` padding.

Today's ordinary 3-D kernels pad by a negative amount if the last window ends before the image does,
which shifts every window. 1.15 did not.
"""

from __future__ import annotations

import numpy as np
import tensorflow as tf

from compat.runtime.repairs.editing import Editor, NodeDef, text

_WINDOW_ATTRIBUTES = {"MaxPool3D": "ksize", "AvgPool3D": "ksize", "ExtractVolumePatches": "ksizes"}


def repair(editor: Editor) -> None:
    for node in editor.nodes("Conv3D", *_WINDOW_ATTRIBUTES):
        # An amount of -1 is halved to 0, so a window must be able to skip two elements.
        if text(node, "padding") == "SAME" and max(node.attr["strides"].list.i) > 2:
            _crop_first(editor, node)


def _crop_first(editor: Editor, node: NodeDef) -> None:
    """Drops what lies beyond the last window."""
    image, strides = node.input[0], np.array(node.attr["strides"].list.i)
    shape = editor.add_shape(node, image)
    if node.op == "Conv3D":
        window = _window(editor, node, editor.add_shape(node, node.input[1]))
    else:
        sizes = list(node.attr[_WINDOW_ATTRIBUTES[node.op]].list.i)
        window = editor.add_constant(node, sizes, tf.int32, shape)
    last = editor.add_arithmetic(node, shape, Sub=1, FloorDiv=strides, Mul=strides, Maximum=0)
    size = _combined(editor, node, "Minimum", shape, _combined(editor, node, "AddV2", last, window))
    start = editor.add_constant(node, [0] * len(strides), tf.int32, shape)
    node.input[0] = editor.add(node, "Slice", image, start, size, Index=tf.int32)


def pad_first(editor: Editor, node: NodeDef) -> None:
    """Leaves a filter's gradient nothing to pad. The copy is made only once it is needed."""
    if text(node, "padding") != "SAME":
        return
    (image, kernel, gradient), strides = node.input[:3], np.array(node.attr["strides"].list.i)
    positions, axes = editor.add_shape(node, gradient), _spatial_axes(node)
    last = editor.add_arithmetic(node, positions, Sub=1, Mul=strides * axes)
    window = _window(editor, node, editor.add(node, "Identity", kernel, T=tf.int32))
    needed = _combined(editor, node, "AddV2", last, window)
    lacking = _combined(editor, node, "Sub", needed, editor.add_shape(node, image))
    column = editor.add_constant(node, [len(strides), 1], tf.int32, positions)
    totals = editor.add(node, "Reshape", lacking, column, T=tf.int32, Tshape=tf.int32)
    totals = editor.add_arithmetic(node, totals, Maximum=0, Mul=axes[:, None])
    amounts = editor.add_arithmetic(node, totals, AddV2=[0, 1], FloorDiv=2)
    node.input[0] = editor.add(node, "Pad", image, amounts, Tpaddings=tf.int32)
    node.attr["padding"].s = b"VALID"


def _window(editor: Editor, node: NodeDef, kernel: str) -> str:
    """How far a filter of this shape reaches along each of the image's axes."""
    axes = _spatial_axes(node)
    sizes = editor.add_picked(node, kernel, np.maximum(np.cumsum(axes) - 1, 0))
    dilations = list(node.attr["dilations"].list.i) if "dilations" in node.attr else 1
    return editor.add_arithmetic(node, sizes, Sub=1, Mul=axes * dilations, AddV2=1)


def _spatial_axes(node: NodeDef) -> np.ndarray:
    """0 for the batch and the channels, and 1 for the others."""
    axes = np.ones(len(node.attr["strides"].list.i), int)
    axes[[0, 1 if text(node, "data_format").startswith("NC") else -1]] = 0
    return axes


def _combined(editor: Editor, node: NodeDef, op: str, left: str, right: str) -> str:
    return editor.add(node, op, left, right, output="z", T=tf.int32)
