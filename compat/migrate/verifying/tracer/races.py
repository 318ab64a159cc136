"""Finds the values that depend on whether a variable is read before its update or after it."""

from __future__ import annotations

import collections
from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import tensorflow as tf

_VARIABLES = ("VarHandleOp", "Variable", "VariableV2")
# These pass on a variable's handle or its very buffer, so that what follows them is the read.
_ALIASES = ("Enter", "Identity", "RefEnter", "RefSwitch", "Switch")


def find(ops: set[tf.Operation], updates: list[tf.Operation]) -> dict[tf.Operation, str]:
    """For each of a run's ops whose result depends on such an order, names the variable."""
    if not updates:
        return {}
    inputs = {op: [tensor.op for tensor in op.inputs] for op in ops}
    sources = {op: [*inputs[op], *op.control_inputs] for op in ops}
    users, followers = _reversed(inputs), _reversed(sources)
    # Sets of updates are bit masks.
    bits = {update: 1 << index for index, update in enumerate(updates)}
    ordered = [op for op in updates[0].graph.get_operations() if op in ops]
    earlier, later = _spread(bits, ordered, sources), _spread(bits, ordered[::-1], followers)

    def variable_behind(op: tf.Operation) -> tf.Operation | None:
        while op.type in _ALIASES:
            op = inputs[op][0]
        return op if op.type in _VARIABLES else None

    updates_of: dict[tf.Operation, int] = collections.defaultdict(int)
    for update, bit in bits.items():
        slots = [op for op in inputs[update][1:] if op.type in _VARIABLES]
        for variable in filter(None, [*map(variable_behind, inputs[update][:1]), *slots]):
            updates_of[variable] |= bit

    found = {}
    for op in ordered:
        for variable in map(variable_behind, () if op.type in _ALIASES else inputs[op]):
            if variable is not None and updates_of[variable] & ~(earlier[op] | later[op]):
                found[op] = variable.name
    waiting = list(found)
    while waiting:
        op = waiting.pop()
        fresh = {user: found[op] for user in users[op] if user not in found}
        found.update(fresh)
        waiting += fresh
    return found


def _reversed(
    edges: Mapping[tf.Operation, list[tf.Operation]],
) -> dict[tf.Operation, list[tf.Operation]]:
    turned: dict[tf.Operation, list[tf.Operation]] = {op: [] for op in edges}
    for op, others in edges.items():
        for other in others:
            turned[other].append(op)
    return turned


def _spread(
    bits: Mapping[tf.Operation, int],
    ops: list[tf.Operation],
    edges: Mapping[tf.Operation, list[tf.Operation]],
) -> dict[tf.Operation, int]:
    """Gives each op its own bit, and those of all that can be reached from it."""
    masks = {op: bits.get(op, 0) for op in ops}
    changed = True
    while changed:  # More than twice only for loops.
        changed = False
        for op in ops:
            before = masks[op]
            for other in edges[op]:
                masks[op] |= masks[other]
            changed |= masks[op] != before
    return masks
