"""Gives a plain product to oneDNN's kernel of batched products, whose weak spots lie elsewhere.

That kernel costs some 50 microseconds a call, and compiles and keeps code for each shape it meets.
"""

from __future__ import annotations

import tensorflow as tf

from compat.runtime import op_traits
from compat.runtime.internals import onednn_kernels
from compat.runtime.lowering.passes import Draft
from compat.runtime.repairs.editing import Editor, NodeDef, transposes


def has_steady_shapes(draft: Draft) -> bool:
    """Whether nothing but the batch size of what comes in is left open."""
    reads = (op for op in draft.builder.ops if op.type in op_traits.INPUT_READS)
    given = [*draft.request.feeds, *(tensor for op in reads for tensor in op.outputs)]
    return all(t.shape.rank in (None, 0) or t.shape[1:].is_fully_defined() for t in given)


def is_of_matrices(op: tf.Operation) -> bool:
    """Whether a product's operands are sure to be float matrices. The kernel would take more."""
    return op.get_attr("T") == tf.float32 and all(t.shape.rank == 2 for t in op.inputs)


def choose(editor: Editor, product: NodeDef) -> None:
    """Gives a product that kernel."""
    left, right = transposes(product)
    product.op = "BatchMatMulV2"
    product.ClearField("attr")
    product.attr["T"].type = tf.float32.as_datatype_enum
    product.attr["adj_x"].b, product.attr["adj_y"].b = left, right
    onednn_kernels.choose(product)
    editor.replace(f"{product.name}:product:0", f"{product.name}:output:0")
