"""Gives products, convolutions and batch norms oneDNN's kernels where TensorFlow leaves it off.

TensorFlow turns oneDNN on only for recent Intel CPUs, though its kernels are in every x86 build and
are much the faster on others too. Naming the kernels node by node brings none of oneDNN's graph
rewrites, which is where most of its faults are.
"""

from __future__ import annotations

import os
import platform
from collections.abc import Callable

import tensorflow as tf

from compat.runtime.internals import execution, onednn_kernels
from compat.runtime.lowering.passes import Draft, Pass
from compat.runtime.repairs import small_batches
from compat.runtime.repairs.editing import Editor, text
from compat.runtime.repairs.ordering import Ordering
from compat.runtime.state.functions import NodeDef

_FLOAT = tf.float32.as_datatype_enum
_VECTOR = 8  # floats, with AVX2


def is_left_off() -> bool:
    """Whether oneDNN is off, and not by the user's choice."""
    return (
        "TF_ENABLE_ONEDNN_OPTS" not in os.environ
        and platform.machine().lower() in ("x86_64", "amd64")
        and not execution.uses_onednn()
    )


class OneDnn(Pass):
    def finish(self, draft: Draft) -> None:
        if not draft.optimize or not draft.request.trusts_shapes:
            return
        chosen = [
            (op, node)
            for op, node in draft.builder.nodes.items()
            if _suits(node, op)
            and not (op.type == "MaxPoolGrad" and op.inputs[1].name in draft.builder.given)
        ]
        if risky := [node for _, node in chosen if node.op == "MaxPoolGrad"]:
            editor = Editor(draft.definition, chosen[0][0].graph)
            for node in risky:
                small_batches.guard(editor, node)
            editor.finish()
        ordering = Ordering(draft.definition)
        for op, node in chosen:
            onednn_kernels.choose(node)
            if op.type == "MatMul":
                _absorb_transposes(draft, node, op)
            elif op.type == "MaxPoolGrad":
                _note_maxima(draft, node, ordering.awaited(node))


def _suits(node: NodeDef, op: tf.Operation) -> bool:
    if node.op not in _CONDITIONS or node.attr["T"].type != _FLOAT:
        return False
    if text(node, "padding") == "EXPLICIT":
        return False
    return onednn_kernels.exists(node.op) and _CONDITIONS[node.op](op)


def _absorb_transposes(draft: Draft, node: NodeDef, op: tf.Operation) -> None:
    """Grappler does this for the ordinary kernel only."""
    for index, flag in enumerate(("transpose_a", "transpose_b")):
        source = op.inputs[index].op
        if source.type != "Transpose" or node.input[index] != f"{source.name}:y:0":
            continue
        order = source.inputs[1]
        if source.control_inputs or order.op.type != "Const" or order.name in draft.builder.given:
            continue
        if tf.make_ndarray(order.op.get_attr("value")).tolist() == [1, 0]:
            node.input[index] = draft.builder.nodes[source].input[0]
            node.attr[flag].b = not node.attr[flag].b


def _note_maxima(draft: Draft, gradient: NodeDef, awaited: list[str]) -> None:
    """Pools once more, to learn where the maxima were. The first pooling keeps its NaN rules."""
    gradient.attr["workspace_enabled"].b = True
    name = f"{gradient.name}/compat_maxima"
    pool = draft.definition.node_def.add(
        name=name,
        op="MaxPool",
        input=[gradient.input[0], *awaited],
        device=gradient.device,
        attr=gradient.attr,
    )
    pool.attr.pop("_output_shapes", None)
    onednn_kernels.choose(pool)
    gradient.input[1] = f"{name}:output:0"
    gradient.input.insert(3, f"{name}:workspace:0")


def _product(op: tf.Operation) -> bool:
    return all(tensor.shape.rank == 2 for tensor in op.inputs)


def _batched_product(op: tf.Operation) -> bool:
    left, right = (tensor.shape for tensor in op.inputs)
    return left.rank is not None and left.rank == right.rank


def _convolution(op: tf.Operation) -> bool:
    """True for the everyday kind: not dilated or grouped."""
    kernel = (op.outputs[0] if op.type == "Conv2DBackpropFilter" else op.inputs[1]).shape
    image = (op.outputs[0] if op.type == "Conv2DBackpropInput" else op.inputs[0]).shape
    if not kernel.is_fully_defined() or not kernel.num_elements() or image.rank != 4:
        return False
    # The kernels go wrong if the window is smaller than the stride, or larger than the image.
    strides = op.get_attr("strides")[1:3]
    fits = op.get_attr("padding") == b"SAME" or _is_at_least(image[1:3], kernel.as_list())
    return fits and (
        op.get_attr("data_format") == b"NHWC"
        and set(op.get_attr("dilations")) == {1}
        and image.as_list()[3] == kernel.as_list()[2]
        and all(size >= stride for size, stride in zip(kernel.as_list(), strides))
    )


def _forward_convolution(op: tf.Operation) -> bool:
    """Given one image, the kernel may fall back on code that is a thousand times slower."""
    return _convolution(op) and _is_at_least(op.inputs[0].shape, [2, 1, 1])


def _is_at_least(shape: tf.TensorShape, sizes: list[int]) -> bool:
    return all((size or 0) >= least for size, least in zip(shape.as_list(), sizes))


def _batch_norm(op: tf.Operation) -> bool:
    """The kernel loses unless the channels fill whole vectors, and an image has several pixels."""
    image = op.inputs[0 if op.type == "FusedBatchNormV3" else 1].shape
    if not op.get_attr("is_training") or op.get_attr("data_format") != b"NHWC" or image.rank != 4:
        return False
    _, height, width, channels = image.as_list()
    return bool(channels) and channels % _VECTOR == 0 and (height, width) != (1, 1)


def _pooling(op: tf.Operation) -> bool:
    """True where every image is sure to hold a window, and the graph says what was pooled."""
    window, strides, padding = map(op.get_attr, ("ksize", "strides", "padding"))
    image = op.inputs[0].shape
    if op.get_attr("data_format") != b"NHWC" or image.rank != 4:
        return False
    least = window[1:] if padding == b"VALID" else [1, 1, 1]
    return (
        window[::3] == strides[::3] == [1, 1]
        and _is_at_least(image[1:], least)
        and op.inputs[1].op.type == "MaxPool"
    )


_CONDITIONS: dict[str, Callable[[tf.Operation], bool]] = {
    "MatMul": _product,
    "BatchMatMulV2": _batched_product,
    "Conv2D": _forward_convolution,
    "Conv2DBackpropInput": _convolution,
    "Conv2DBackpropFilter": _convolution,
    "MaxPoolGrad": _pooling,
    "FusedBatchNormV3": _batch_norm,
    "FusedBatchNormGradV3": _batch_norm,
}
