"""Computes what does not depend on the inputs or the weights."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from compat.migrate.porting.graph import Graph, Node, ancestors
from compat.runtime.internals import op_defs

_LARGEST_FILL = 4096
_RENAMED = {"squeeze_dims": "axis"}


def fold(node: Node, graph: Graph) -> Node | None:
    if not node.inputs or any(each.op != "Const" for each in node.inputs):
        return None
    if node.op == "Fill" and math.prod(node.inputs[0].value.tolist()) > _LARGEST_FILL:
        return None
    value = _computed(node, [each.value for each in node.inputs])
    return node.become_constant(value) if isinstance(value, np.ndarray) else None


def evaluate(node: Node, assume: Callable[[Node], object]) -> np.ndarray | None:
    """The node's value, given what `assume` says of others. It says None where it has no view."""
    values: dict[Node, Any] = {}
    for each in ancestors([node], stop=lambda other: assume(other) is not None):
        inputs = [values.get(other) for other in each.inputs]
        known = [value for value in inputs if value is not None]
        if assume(each) is not None:
            values[each] = np.asarray(assume(each), each.dtype)
        elif each.op in ("Const", "Weight"):
            values[each] = each.value
        elif each.op == "Item" and isinstance(inputs[0], list):
            values[each] = inputs[0][each.attrs["index"]]
        elif each.op == "Dim" and known:
            values[each] = np.asarray(known[0].shape[each.attrs["axis"]], each.dtype)
        elif each.op == "Cond" and inputs[0] is not None:
            values[each] = inputs[1 if inputs[0] else 2]
        elif known and len(known) == len(inputs):
            values[each] = _computed(each, known)
    return values.get(node)


def _computed(node: Node, values: list[np.ndarray]) -> np.ndarray | list[np.ndarray] | None:
    definition = op_defs.find(node.op)
    if definition is None or definition.is_stateful or len(definition.output_arg) != 1:
        return None
    if node.dtype in ("variant", "resource"):
        return None
    if (function := getattr(tf.raw_ops, node.op, None)) is None:
        return None
    rest = [tf.constant(value) for value in values]
    operands = []
    for argument in definition.input_arg:
        count = len(values) - len(definition.input_arg) + 1 if argument.number_attr else 1
        operands.append(rest[:count] if argument.number_attr else rest[0])
        rest = rest[count:]
    accepted = inspect.signature(function).parameters  # Its names are not always the op's.
    attrs = {_RENAMED.get(key, key): value for key, value in node.attrs.items()}
    arguments = {key: value for key, value in attrs.items() if key in accepted}
    try:
        result = function(**arguments | dict(zip(accepted, operands)))
    except (TypeError, ValueError, tf.errors.OpError):  # as in a branch that is never taken
        return None
    return [*map(np.asarray, result)] if isinstance(result, list) else np.asarray(result)
