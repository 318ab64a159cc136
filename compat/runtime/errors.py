"""Errors that read as if the user's graph had raised them."""

from __future__ import annotations

import re

import tensorflow as tf

from compat.runtime.internals import execution

_NODE = re.compile(r"\{\{node ([^}]+)\}\}")
_OUR_FUNCTION = re.compile(
    r"\{\{function_node (compat_|__wrapped__Stateful)[^}]*\}\} ?"
    r"| ?\[Op:(compat_\w+|StatefulPartitionedCall)\]( name: )?"
)


def graph_error(error: tf.errors.OpError, graph: tf.Graph | None) -> tf.errors.OpError:
    """Turns a failed execution into an `OpError` that knows its op and where that was built."""
    message = _OUR_FUNCTION.sub("", error.message)
    op = next(filter(None, (_find_op(graph, name) for name in _NODE.findall(message))), None)
    return type(error)(op and op.node_def, op, _NODE.sub(r"node \1", message))


def _find_op(graph: tf.Graph | None, name: str) -> tf.Operation | None:
    # A node that was inlined or rewritten has its origin's name as a prefix.
    while graph is not None and name:
        try:
            return graph.get_operation_by_name(name)
        except (KeyError, ValueError):
            name = name.rpartition("/")[0]
    return None


def add_to_message(error: BaseException, note: str) -> None:
    """Appends to what an exception says, keeping its class and traceback."""
    if isinstance(error, tf.errors.OpError):
        execution.set_error_message(error, f"{error.message}\n{note}")
    elif len(error.args) == 1 and isinstance(error.args[0], str):
        error.args = (f"{error.args[0]}\n{note}",)
    else:
        error.args = (*error.args, note)
