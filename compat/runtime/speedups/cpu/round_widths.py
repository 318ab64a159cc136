"""Keeps layers that are 512, 1,024 or 2,048 wide from a oneDNN product that runs at half speed.

Without AVX-512, oneDNN multiplies in place when the result is small, and packs the operands first
when it is not. In place, such a width slows a weight's gradient, `x.T @ dy`, and a wide layer's own
product for a batch of everyday size, probably because its rows compete for the same cache lines.
"""

from __future__ import annotations

import tensorflow as tf

from compat.runtime.internals import execution, onednn_kernels
from compat.runtime.lowering.passes import Draft, Pass
from compat.runtime.repairs.editing import Editor, NodeDef, transposes
from compat.runtime.speedups.cpu import batched_kernel

# The bounds of the slow products on a Zen 3. The widths are multiples of `ROUND`.
ROUND = 512
MIN_WEIGHTS = 128 * 1024
MIN_ROWS = 32
# A result is multiplied in place up to this harmonic mean of its height and its width.
IN_PLACE = 526

_PLAIN, _GRADIENT = (False, False), (True, False)


def is_of_use() -> bool:
    return not onednn_kernels.has_avx512() and onednn_kernels.exists("BatchMatMulV2")


class RoundWidths(Pass):
    def finish(self, draft: Draft) -> None:
        if not (draft.optimize and draft.request.trusts_shapes and "MatMul" in draft.types):
            return
        products = {op: node for op, node in draft.builder.nodes.items() if _is_onednns(op, node)}
        trains = any(transposes(node) == _GRADIENT for node in products.values())
        slow = [(op, node) for op, node in products.items() if _is_slow(op, node, trains)]
        if not slow:
            return
        editor, steady = Editor(draft.definition, None), batched_kernel.has_steady_shapes(draft)
        for op, node in slow:
            if steady or all(tensor.shape.is_fully_defined() for tensor in op.inputs):
                batched_kernel.choose(editor, node)
        editor.finish()


def _is_onednns(op: tf.Operation, node: NodeDef) -> bool:
    kernel = "MatMul" if execution.uses_onednn() else onednn_kernels.twin("MatMul")
    return op.type == "MatMul" and node.op == kernel and batched_kernel.is_of_matrices(op)


def _is_slow(op: tf.Operation, node: NodeDef, trains: bool) -> bool:
    height, width = op.outputs[0].shape.as_list()
    depth = op.inputs[1].shape.as_list()[1 if op.get_attr("transpose_b") else 0]
    form = transposes(node)
    if form == _GRADIENT and height and width:
        rows, weights = depth, height * width
        is_round = height % ROUND == 0 or width % ROUND == 0
        suffers = is_round and _is_in_place(height, width)
    elif form == _PLAIN and depth and width:
        rows, weights = height, depth * width
        # A batch of unknown size may be of one row, unless the step trains.
        in_place = _is_in_place(height, width) if height else trains
        # Where TensorFlow itself turns oneDNN on, it fuses a layer into another kernel.
        suffers = width % (2 * ROUND) == 0 and in_place and not execution.uses_onednn()
    else:
        return False
    return suffers and weights >= MIN_WEIGHTS and (rows is None or rows >= MIN_ROWS)


def _is_in_place(height: int, width: int) -> bool:
    return 2 * height * width <= IN_PLACE * (height + width)
