"""Takes Adam's step on an embedding in one pass over the table.

Given a few rows' gradient, Adam still moves every row, by `rate * mean / (sqrt(squares) + eps)`.
It spells that out in five ops, which allocate two tables of the embedding's size. Adagrad's kernel,
told to leave its sums alone, computes the same in place.
"""

from __future__ import annotations

from collections import Counter

import tensorflow as tf

from compat.runtime.lowering.passes import Draft, Pass
from compat.runtime.repairs.editing import Editor, NodeDef
from compat.runtime.state.functions import node_name


class SparseAdam(Pass):
    def finish(self, draft: Draft) -> None:
        if "ScatterAdd" not in draft.types or not draft.request.trusts_shapes:
            return
        definition = draft.definition
        sources = [source for node in definition.node_def for source in node.input]
        sources += [*definition.ret.values(), *definition.control_ret.values()]
        uses = Counter(map(node_name, sources))
        editor = Editor(definition, None)
        for op, node in draft.builder.nodes.items():
            if node.op == "AssignSub" and (parts := _parts_of_step(draft, op, uses)):
                _step_in_place(node, *(draft.builder.nodes[part] for part in parts))
                editor.replace(f"{node.name}:output_ref:0", f"{node.name}:out:0")
        editor.finish()


def _parts_of_step(draft: Draft, update: tf.Operation, uses: Counter[str]) -> list[tf.Operation]:
    """The product, sum and root, if the update is that step and alone needs them."""

    def comes_from(tensor: tf.Tensor, *types: str) -> bool:
        return tensor.op.type in types and tensor.name not in draft.builder.given

    table, step = update.inputs
    if step.dtype != tf.float32 or not comes_from(step, "RealDiv"):
        return []
    above, below = step.op.inputs
    if not (comes_from(above, "Mul") and comes_from(below, "Add", "AddV2")):
        return []
    (rate, mean), (root, epsilon) = above.op.inputs, below.op.inputs
    if not comes_from(root, "Sqrt") or {rate.shape.rank, epsilon.shape.rank} != {0}:
        return []
    parts = [above.op, below.op, root.op]
    fits = table.shape.is_fully_defined() and all(
        comes_from(average, "ScatterAdd") and average.shape == table.shape
        for average in (mean, root.op.inputs[0])
    )
    alone = all(uses[part.name] == 1 and not part.control_inputs for part in (step.op, *parts))
    # An update that this one waits for could change the averages after the parts have read them.
    return parts if fits and alone and not update.control_inputs else []


def _step_in_place(node: NodeDef, product: NodeDef, total: NodeDef, root: NodeDef) -> None:
    """The parts are left without users, and the runtime drops them."""
    (rate, mean), epsilon, (squares,) = product.input, total.input[1], root.input
    node.op = "ApplyAdagradV2"
    node.input[1:] = [squares, rate, epsilon, mean]
    node.attr["update_slots"].b = False
