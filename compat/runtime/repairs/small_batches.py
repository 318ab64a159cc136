"""Lets a batch of no images, such as a detector's empty list of regions, or of one, through oneDNN.

Given none, its convolutions return the shape of their input, and the gradient of its max pooling
aborts the process. Given one on a CPU without AVX-512, a convolution takes a thousand times as
long. Nothing that is added here copies a larger batch.
"""

from __future__ import annotations

import numpy as np
import tensorflow as tf

from compat.runtime.internals import onednn_kernels
from compat.runtime.repairs.editing import Editor, NodeDef, dtype_of, runs_on_cpu, text

_POOLS = {"MaxPoolGrad": "MaxPool", "MaxPool3DGrad": "MaxPool3D"}


def repair(editor: Editor) -> None:
    for node in editor.floating("Conv2D", "Conv3D", "DepthwiseConv2dNative", *_POOLS):
        guard(editor, node)


def guard(editor: Editor, node: NodeDef) -> None:
    """Repairs one node."""
    shape = editor.shape(node)
    # On a GPU, these additions would make Grappler transpose the images around each layer.
    if not runs_on_cpu(node):
        return
    if node.op == "Conv2D" and _may_crawl(editor, node):
        _convolve_two_at_least(editor, node)
    elif shape.num_elements():
        return
    elif node.op in _POOLS:
        _pool_one_at_least(editor, node)
    elif (kernel := editor.input_shape(node, 1)).is_fully_defined():
        _restore_shape(editor, node, kernel.as_list())


def _may_crawl(editor: Editor, node: NodeDef) -> bool:
    shape, kernel = editor.shape(node), editor.producer(node.input[1])
    several = shape.rank and (shape.as_list()[0] or 0) > 1
    fixed = kernel is not None and kernel.op == "Const"
    return not (several or fixed or dtype_of(node) != tf.float32 or onednn_kernels.has_avx512())


def _lacking(editor: Editor, node: NodeDef, shape: str, rank: int, images: int) -> str:
    """The padding that brings a batch of this shape up to so many images."""
    amounts = np.zeros([rank, 2], int)
    amounts[0, 1] = images
    wanted, column = (editor.add_constant(node, v, tf.int32, shape) for v in (amounts, [rank, 1]))
    sizes = editor.add(node, "Reshape", shape, column, T=tf.int32, Tshape=tf.int32)
    had = editor.add(node, "Minimum", wanted, sizes, output="z", T=tf.int32)
    return editor.add(node, "Sub", wanted, had, output="z", T=tf.int32)


def _convolve_two_at_least(editor: Editor, node: NodeDef) -> None:
    """Pads the batch, and drops the results of the padding."""
    shape = editor.add_shape(node, node.input[0])
    lacking = _lacking(editor, node, shape, 4, images=2)
    node.input[0] = editor.add(node, "Pad", node.input[0], lacking, Tpaddings=tf.int32)
    editor.fence_input(node)
    size = editor.add_arithmetic(node, shape, Mul=[1, 0, 0, 0], AddV2=[0, -1, -1, -1])
    start, result = editor.add_constant(node, [0] * 4, tf.int32, shape), f"{node.name}:output:0"
    editor.replace(result, editor.add(node, "Slice", result, start, size, Index=tf.int32))


def _restore_shape(editor: Editor, node: NodeDef, kernel: list[int]) -> None:
    """Reshapes the result to `(input's shape * kept + margin) // strides`."""
    rank, strides = len(kernel), list(node.attr["strides"].list.i)
    channels = 1 if text(node, "data_format").startswith("NC") else rank - 1
    kept, margin = np.ones(rank, int), np.array(strides) - 1
    if text(node, "padding") != "SAME":
        dilations = node.attr["dilations"].list.i if "dilations" in node.attr else [1] * rank
        for axis, size in zip([a for a in range(1, rank) if a != channels], kernel):
            margin[axis] -= (size - 1) * dilations[axis]
    if text(node, "padding") == "EXPLICIT":
        margin += np.reshape(list(node.attr["explicit_paddings"].list.i), [rank, 2]).sum(1)
    kept[channels] = 0
    margin[channels] = kernel[-1] * (kernel[-2] if node.op == "DepthwiseConv2dNative" else 1)

    start = editor.add_shape(node, node.input[0])
    shape = editor.add_arithmetic(node, start, Mul=kept, AddV2=margin, FloorDiv=strides)
    # A bias is fused with the convolution, and it is worth keeping so.
    result = f"{node.name}:output:0"
    users = editor.users(result)
    if [user.op for user in users] == ["BiasAdd"] and not editor.is_result(result):
        node, result = users[0], f"{users[0].name}:output:0"
    editor.replace(result, editor.add(node, "Reshape", result, shape, Tshape=tf.int32))


def _pool_one_at_least(editor: Editor, node: NodeDef) -> None:
    """Pads an empty batch with an image, pools that again, and drops its gradient."""
    pool = editor.producer(node.input[1])
    if pool is None or pool.op != _POOLS[node.op]:
        editor.fence_input(node, 1)  # oneDNN takes the gradient only straight after its pooling
        return
    rank = len(node.attr["ksize"].list.i)
    shape = editor.add_shape(node, node.input[0])
    zeros = editor.add_constant(node, [0] * rank, tf.int32, shape)
    lacking = _lacking(editor, node, shape, rank, images=1)
    for index in (0, 2):
        node.input[index] = editor.add(node, "Pad", node.input[index], lacking, Tpaddings=tf.int32)
    node.input[1] = editor.add(node, pool.op, node.input[0])
    for name in {"ksize", "strides", "padding", "explicit_paddings", "data_format"} & {*pool.attr}:
        editor.last_added().attr[name].CopyFrom(pool.attr[name])
    result = f"{node.name}:output:0"
    editor.replace(result, editor.add(node, "Slice", result, zeros, shape, Index=tf.int32))
