"""Keeps `dy @ w.T`, the gradient of a layer's input, from oneDNN's slowest way of multiplying.

With AVX-512 and a batch of everyday size, that product takes up to four times as long as the
layer's own. A large weight goes to the kernel of batched products, which has no such weakness.
A smaller one that a loop uses is transposed once, before it.
"""

from __future__ import annotations

from collections.abc import Iterable

import tensorflow as tf

from compat.runtime import op_traits
from compat.runtime.internals import execution, onednn_kernels
from compat.runtime.lowering.passes import Draft, Pass
from compat.runtime.lowering.pruning import needed_ops
from compat.runtime.repairs.editing import Editor, NodeDef
from compat.runtime.speedups import references
from compat.runtime.speedups.cpu import batched_kernel

# Numbers of elements in a weight.
LARGE = 250_000
SMALL = 16_000
# A product with fewer rows takes another way, which is fast.
MIN_ROWS = 16


def is_of_use() -> bool:
    return (
        execution.uses_onednn()
        and onednn_kernels.has_avx512()
        and onednn_kernels.exists("BatchMatMulV2")
    )


class TransposedWeights(Pass):
    def finish(self, draft: Draft) -> None:
        if not (draft.optimize and draft.request.trusts_shapes and "MatMul" in draft.types):
            return
        products = {op: node for op, node in draft.builder.nodes.items() if _is_slow(op, node)}
        if not products:
            return
        editor, steady = Editor(draft.definition, None), batched_kernel.has_steady_shapes(draft)
        updated = _updated_before(draft, products)
        for op, node in products.items():
            size, in_loop = op.inputs[1].shape.num_elements(), op.inputs[1].op.type == "Enter"
            if size >= LARGE:
                if steady or in_loop or op.outputs[0].shape.is_fully_defined():
                    batched_kernel.choose(editor, node)
            elif in_loop and _stays_the_same(draft, op.inputs[1], updated):
                _transpose_first(editor, node, draft.builder.nodes[op.inputs[1].op])
        editor.finish()


def _is_slow(op: tf.Operation, node: NodeDef) -> bool:
    if node.op != "MatMul" or not batched_kernel.is_of_matrices(op):
        return False
    if op.get_attr("transpose_a") or not op.get_attr("transpose_b"):
        return False
    rows = op.outputs[0].shape.as_list()[0]
    return (op.inputs[1].shape.num_elements() or 0) >= SMALL and (rows is None or rows >= MIN_ROWS)


def _updated_before(draft: Draft, products: Iterable[tf.Operation]) -> set[tf.Operation]:
    """The reference variables whose update one of the products waits for."""
    results = [op.outputs[0] for op in products]
    return {
        references.variable_of(op.inputs[index])
        for op in needed_ops(results, draft.builder.given, draft.request.done)
        if op.type in op_traits.REFERENCE_UPDATES
        for index in op_traits.reference_inputs(op.type)
    }


def _stays_the_same(draft: Draft, weight: tf.Tensor, updated: set[tf.Operation]) -> bool:
    """A read of a reference variable shares its memory, so an update before the product shows."""
    given = draft.builder.given
    if weight.name in given or not weight.op.get_attr("is_constant"):
        return False
    return updated.isdisjoint(needed_ops([weight], given, draft.request.done))


def _transpose_first(editor: Editor, product: NodeDef, enter: NodeDef) -> None:
    weight = editor.add(enter, "Identity", *enter.input)
    order = editor.add_constant(enter, [1, 0], tf.int32, weight)
    transposed = editor.add(enter, "Transpose", weight, order, output="y", Tperm=tf.int32)
    product.input[1] = editor.add(enter, "Enter", transposed)
    for key in ("frame_name", "is_constant", "parallel_iterations"):
        editor.last_added().attr[key].CopyFrom(enter.attr[key])
    product.attr["transpose_b"].b = False
