"""Finds which op failed in a call on the calling thread, whose executor does not say.

The call is repeated on the thread pools, with the same input and without its updates.
"""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from compat.runtime.internals import execution, messages
from compat.runtime.internals.op_defs import FunctionDef
from compat.runtime.op_traits import INPUT_READS
from compat.runtime.state import functions
from compat.runtime.state.functions import HOST
from compat.runtime.state.session_state import SessionState


def keep_input(definition: FunctionDef, state: SessionState) -> None:
    """Has the function note each element that it takes, before it uses it. Nothing is copied."""
    for node in [node for node in definition.node_def if node.op in INPUT_READS]:
        types, name = node.attr["output_types"].list.type, node.name
        for user in definition.node_def:
            if any(source.startswith(f"{name}:") for source in user.input):
                user.input.append(f"^{name}/compat_keep")
        parts = [f"{name}:components:{index}" for index in range(len(types))]
        packed = functions.add_node(definition, f"{name}/compat_packed", "OptionalFromValue", parts)
        packed.attr["Toutput_types"].list.type.extend(types)
        attrs: Any = {"dtype": tf.variant, "shape": tf.TensorShape([])}
        state.adopt(
            functions.add_node(definition, f"{name}/compat_kept", "VarHandleOp", **attrs), HOST
        )
        inputs = [f"{name}/compat_kept:resource:0", f"{packed.name}:optional:0"]
        functions.add_node(
            definition, f"{name}/compat_keep", "AssignVariableOp", inputs, dtype=tf.variant
        )


def locate(
    error: tf.errors.OpError, definition: FunctionDef, inputs: list[Any], graph: tf.Graph
) -> tf.errors.OpError:
    """Returns the error with its op if that can be found, and else as it is."""
    reads = [node.name for node in definition.node_def if node.op in INPUT_READS]
    about_input = isinstance(error, (tf.errors.OutOfRangeError, tf.errors.CancelledError))
    if not (reads and about_input):
        try:
            functions.Function(_without_effects(definition), graph=graph)(inputs)
        except tf.errors.OpError as again:
            if type(again) is type(error) and error.message.strip() in again.message:
                return again
    if len(reads) == 1 and (about_input or messages.is_about_iterator(error)):
        op = graph.get_operation_by_name(reads[0])
        return type(error)(op.node_def, op, f"{error.message}\n\t [[node {op.name}]]")
    return error


def _without_effects(original: FunctionDef) -> FunctionDef:
    definition = type(original)()
    definition.CopyFrom(original)
    definition.signature.name = functions.unique_name("replay")
    for node in list(definition.node_def):
        signature = execution.op_def(node.op)
        if node.op in INPUT_READS:
            name, kept = f"{node.name}/compat_again", [f"{node.name}/compat_kept:resource:0"]
            functions.add_node(definition, name, "ReadVariableOp", kept, dtype=tf.variant)
            node.op = "OptionalGetValue"
            node.input[:] = [f"{name}:value:0"]
        elif signature.is_stateful and not signature.output_arg and node.op != "Assert":
            functions.make_idle(node)
    return definition
