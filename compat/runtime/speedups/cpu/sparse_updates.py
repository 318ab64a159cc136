"""Applies Adagrad to an embedding's rows all at once.

TensorFlow's kernel goes row by row, and waits for memory at each. Gathering the rows, updating them
as one block and putting them back takes about half the work.
"""

from __future__ import annotations

import tensorflow as tf

from compat.runtime import op_traits
from compat.runtime.lowering.passes import Draft, Pass
from compat.runtime.repairs.ordering import Ordering
from compat.runtime.state import functions
from compat.runtime.state.functions import NodeDef

# A smaller table stays in the processor's cache.
MIN_WEIGHTS = 2_000_000
_FLOATS = {"T": tf.float32}


class SparseUpdates(Pass):
    def finish(self, draft: Draft) -> None:
        if "SparseApplyAdagrad" in draft.types:
            ordering = Ordering(draft.definition)
            for op, node in draft.builder.nodes.items():
                if op.type == "SparseApplyAdagrad" and _suits(draft, op):
                    _update_as_block(draft, node, op.inputs[4].dtype, ordering.awaited(node))


def _suits(draft: Draft, op: tf.Operation) -> bool:
    """True if no row comes twice, and nothing else in the step changes the table or waits on it."""
    table, sums, _, _, rows = op.inputs
    builder = draft.builder
    return (
        op.get_attr("T") == tf.float32
        and op.get_attr("update_slots")
        and not op.get_attr("use_locking")
        and (table.shape.num_elements() or 0) >= MIN_WEIGHTS
        and (rows.op.type, rows.value_index) == ("Unique", 0)
        and rows.name not in builder.given
        and not op.outputs[0].consumers()
        and all(element is not op.outputs[0] for element in draft.request.elements())
        and all(variable.op.type == "VariableV2" for variable in (table, sums))
        and not any(
            user is not op and user in builder.nodes and op_traits.reference_inputs(user.type)
            for variable in (table, sums)
            for user in variable.consumers()
        )
    )


def _update_as_block(draft: Draft, node: NodeDef, index_type: tf.DType, awaited: list[str]) -> None:
    table, sums, rate, gradient, rows = node.input[:5]

    def add(op_type: str, *inputs: str, output: str = "z", **attrs: tf.DType | bool) -> str:
        name = f"{node.name}/compat_{len(draft.definition.node_def)}"
        sources = list(dict.fromkeys([*inputs, *awaited]))
        added = functions.add_node(draft.definition, name, op_type, sources, **attrs or _FLOATS)
        added.device = node.device
        return f"{name}:{output}:0"

    def gather(variable: str) -> str:
        types = {"Tparams": tf.float32, "Tindices": index_type}
        return add("Gather", variable, rows, output="output", **types)

    new_sums = add("AddV2", gather(sums), add("Square", gradient, output="y"))
    step = add("Mul", add("Mul", gradient, rate), add("Rsqrt", new_sums, output="y"))
    new_rows = add("Sub", gather(table), step)
    scatter = {"Tindices": index_type, "use_locking": False, **_FLOATS}
    stored = add("ScatterUpdate", sums, rows, new_sums, f"^{new_rows.partition(':')[0]}", **scatter)
    node.op = "ScatterUpdate"
    node.attr.pop("update_slots")
    node.input[:] = [table, rows, new_rows, f"^{stored.partition(':')[0]}"]
