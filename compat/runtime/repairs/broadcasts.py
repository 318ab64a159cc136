"""Keeps a sum out of a matrix product's fusion where the sum may be larger than the product.

The fused op's result has the shape of the product.
"""

from __future__ import annotations

from compat.runtime.repairs.editing import Editor, NodeDef


def repair(editor: Editor) -> None:
    if not editor.nodes("MatMul", "BatchMatMulV2"):
        return
    for node in editor.floating("Add", "AddV2"):
        for index in (0, 1):
            term = editor.producer(node.input[index])
            if term is not None and _may_outgrow(editor, node, term):
                editor.fence_input(node, index)


def _may_outgrow(editor: Editor, total: NodeDef, term: NodeDef) -> bool:
    if term.op == "MatMul":  # Grappler checks the sizes of the other term, and not its rank
        return editor.shape(total).rank != 2
    factors = map(editor.producer, term.input[:2]) if term.op == "Mul" else [term]
    for product in factors:
        if product is not None and product.op == "BatchMatMulV2":
            shape = editor.shape(product)
            return not (shape.is_fully_defined() and shape == editor.shape(total))
    return False
