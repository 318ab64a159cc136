"""Runs a request one op at a time, in the order of the program, so that a failure can be examined.

A `tf.cond` or `tf.while_loop` of TF1 runs as one piece: its ops cannot run outside it.
"""

from __future__ import annotations

import graphlib
import heapq
import linecache
import os
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from compat.runtime import errors, op_traits
from compat.runtime.internals import execution
from compat.runtime.lowering.builder import ReadAfter, Request
from compat.runtime.lowering.passes import Lowered
from compat.runtime.lowering.pruning import needed_ops

_LIBRARIES = tuple(
    f"{os.sep}{name}{os.sep}" for name in ("tensorflow", "tf_keras", "keras", "tf_slim", "compat")
)


class OpByOp:
    """Is called like the function that the whole request would have been lowered to."""

    def __init__(self, request: Request, lower: Callable[[Request], Lowered]) -> None:
        self._request = request
        fed = {tensor.name for tensor in request.feeds}
        tensors = [o.variable if isinstance(o, ReadAfter) else o for o in request.outputs]
        ops = [op for op in needed_ops([*tensors, *request.targets], fed) if not _is_reference(op)]
        conditional = _conditional(ops)
        groups = _in_order(ops, fed, conditional)

        def carried(tensors: list[tf.Tensor], inside: set[tf.Operation]) -> list[tf.Tensor]:
            outside = (
                t for t in tensors if t.name in fed or not (t.op in inside or _is_reference(t.op))
            )
            return list({tensor.name: tensor for tensor in outside}.values())

        inputs = [carried([t for op in group for t in op.inputs], set(group)) for group in groups]
        results = carried([o for o in request.outputs if not isinstance(o, ReadAfter)], set())
        self._uses = Counter(tensor.name for listed in [*inputs, results] for tensor in listed)
        parts = []
        for group, feeds in zip(groups, inputs):
            wanted = [
                t for op in group for t in op.outputs if t.name in self._uses and t.name not in fed
            ]
            done = frozenset(c for op in group for c in op.control_inputs).difference(group)
            targets = [op for op in group if op not in conditional]
            parts.append(
                Request(
                    feeds, wanted, targets, done=frozenset(c for c in done if not _is_reference(c))
                )
            )
        parts.append(Request(results, request.outputs, []))
        self._parts = [(part, lower(part)) for part in parts]

    def __call__(self, inputs: list[Any], canceller: Any) -> list[Any]:
        values = {tensor.name: value for tensor, value in zip(self._request.feeds, inputs)}
        uses = self._uses.copy()
        for part, lowered in self._parts:
            try:
                arguments = [values[tensor.name] for tensor in part.feeds] + lowered.captures
                outputs = lowered.function(arguments, canceller)
            except tf.errors.OpError as error:
                if error.op is not None and not isinstance(error, tf.errors.OutOfRangeError):
                    errors.add_to_message(error, _describe(error.op, values))
                raise
            for tensor in part.feeds:
                uses[tensor.name] -= 1
                if not uses[tensor.name]:
                    del values[tensor.name]
            values.update(
                (t.name, v) for t, v in zip(part.outputs, outputs) if isinstance(t, tf.Tensor)
            )
        return outputs


def _is_reference(op: tf.Operation) -> bool:
    """Whether the op only names a reference variable or the like, which each user does anew."""
    return (
        not op.inputs
        and any(map(op_traits.is_reference, op.outputs))
        and op.type not in op_traits.SCRATCH
    )


def _conditional(ops: list[tf.Operation]) -> set[tf.Operation]:
    """The ops that run within a branch or a loop. Some gradient ops do so without saying it."""
    found = {op for op in ops if execution.in_control_flow(op) or op.type in op_traits.FLOW_ENTRIES}
    pending = list(found)
    while pending:
        for user in (user for tensor in pending.pop().outputs for user in tensor.consumers()):
            if user not in found and user.type not in op_traits.FLOW_EXITS:
                found.add(user)
                pending.append(user)
    return found


def _inseparable(source: tf.Operation, tensor: tf.Tensor | None, user: tf.Operation) -> bool:
    if tensor is None:
        return False
    if op_traits.is_reference(tensor):
        return bool(op_traits.reference_inputs(user.type))
    return tensor.dtype == tf.resource and source.type in op_traits.SCRATCH


def _in_order(
    ops: list[tf.Operation], fed: set[str], conditional: set[tf.Operation]
) -> list[list[tf.Operation]]:
    """Groups the ops that must run together, and puts the earliest built group first."""
    if not ops:
        return []
    position = {op: index for index, op in enumerate(ops[0].graph.get_operations())}
    leader = {position[op]: position[op] for op in ops}

    def find(index: int) -> int:
        while leader[index] != index:
            leader[index] = leader[leader[index]]
            index = leader[index]
        return index

    def join(members: list[int]) -> None:
        roots = {find(member) for member in members}
        leader.update(dict.fromkeys(roots, min(roots)))

    edges = []
    for op in ops:
        sources = [(t.op, t) for t in op.inputs if t.name not in fed]
        for source, tensor in sources + [(control, None) for control in op.control_inputs]:
            if position[source] in leader:
                edges.append((position[source], position[op]))
                if source in conditional or _inseparable(source, tensor, op):
                    join([*edges[-1]])
    while True:
        sorter = graphlib.TopologicalSorter({find(index): () for index in leader})
        for before, after in ((find(a), find(b)) for a, b in edges):
            if before != after:
                sorter.add(after, before)
        try:
            sorter.prepare()
            break
        except graphlib.CycleError as cycle:
            join(cycle.args[1])

    members = defaultdict(list)
    for op in ops:
        members[find(position[op])].append(op)
    ready: list[int] = []
    groups = []
    while sorter.is_active():
        for index in sorter.get_ready():
            heapq.heappush(ready, index)
        index = heapq.heappop(ready)
        groups.append(members[index])
        sorter.done(index)
    return groups


def _describe(op: tf.Operation, values: dict[str, Any]) -> str:
    lines = [f"The op {op.name} ({op.type}) failed."]
    own = [f for f in op.traceback or () if not any(name in f.filename for name in _LIBRARIES)]
    if own:
        file, number = own[-1].filename, own[-1].lineno
        source = linecache.getline(file, number).strip()
        lines.append(f'It was built at File "{file}", line {number}: {source}')
    for tensor in op.inputs:
        value, text = values.get(tensor.name), "not available"
        if value is not None and value.dtype not in (tf.resource, tf.variant):
            numbers = np.array2string(np.asarray(value.numpy()), threshold=20, separator=", ")
            text = f"{value.dtype.name}{list(value.shape)} {numbers}"
        lines.append(f"Input {tensor.name}: {text}")
    return "\n".join(lines)
