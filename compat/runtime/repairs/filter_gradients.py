"""Keeps the gradient of a convolution's filter from the oneDNN kernels that fail at it."""

from __future__ import annotations

from compat.runtime.repairs import windows
from compat.runtime.repairs.editing import Editor, NodeDef, runs_on_cpu, text


def repair(editor: Editor) -> None:
    gradients = editor.floating("Conv2DBackpropFilter")
    # For a strided 1x1 filter with few channels, the kernel overruns a buffer: the result is wrong,
    # or the process crashes. oneDNN leaves alone a node whose padding is spelled out.
    for node in gradients:
        if _may_be_strided_pointwise(editor, node):
            node.attr["padding"].s = b"EXPLICIT"
            node.attr["explicit_paddings"].list.i[:] = [0] * 8
            editor.note_change()
    # Merged with the gradient of the bias, it fails on an empty batch.
    for node in editor.floating("BiasAddGrad") if gradients else ():
        editor.fence_input(node)
    # Where it must pad the depth, the kernel for AVX-512 can give garbage, and the one for AVX2 is
    # a reference loop.
    for node in filter(runs_on_cpu, editor.floating("Conv3DBackpropFilterV2")):
        windows.pad_first(editor, node)


def _may_be_strided_pointwise(editor: Editor, node: NodeDef) -> bool:
    """True only for a node that pads nothing."""
    if max(node.attr["strides"].list.i) == 1 or text(node, "data_format", "NHWC") != "NHWC":
        return False  # on a CPU, only oneDNN takes the channels first
    window = editor.shape(node).with_rank(4)[:2]
    if text(node, "padding") == "VALID":
        return window.is_compatible_with([1, 1])
    return text(node, "padding") == "SAME" and window.as_list() == [1, 1]
