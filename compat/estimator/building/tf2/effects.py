"""Makes the updates in a graph happen with each step, in the order in which they were written.

TF2 code does not say what depends on an assignment, and a graph runs only what is asked for.
"""

from __future__ import annotations

import collections
from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from compat.estimator.building.tf2.twins import Recording, is_metric, states_of
from compat.estimator.config.mode_keys import ModeKeys
from compat.runtime.internals.patches import interception
from compat.runtime.lowering.pruning import needed_ops

v1 = tf.compat.v1

_PASSES_HANDLE = ("Identity", "Switch", "RefSwitch", "Enter", "RefEnter")
_VARIABLES = ("VarHandleOp", "VariableV2")
_READS = ("VarIsInitializedOp", "VariableShape", "ReadVariableOp", "ResourceGather")
_REPORTS = ("PrintV2", "Assert", "EagerPyFunc", "PyFunc")
_NOT_PER_STEP = ("Placeholder", "RestoreV2", "SaveV2")


class Effects:
    """The reads and writes of variables among the ops that a `model_fn` added."""

    def __init__(self, recording: Recording, spec: Any) -> None:
        self._recording = recording
        self._spec = spec
        self._all = recording.graph.get_operations()
        self._trainable = set[int]().union(*map(states_of, v1.trainable_variables()))
        self._step = states_of(v1.train.get_global_step())
        self.reads: dict[tf.Operation, set[int]] = {}
        self.writes: dict[tf.Operation, set[int]] = {}
        setup = self._setup_ops()
        self._ops = [op for op in self._all[recording.start :] if op not in setup]
        for op in self._ops:
            self.reads[op], self.writes[op] = accesses(op)

    def order(self) -> list[tf.Operation]:
        """Adds the control edges, and returns the ops that each step must run."""
        automatic = self._automatic()
        apart = self._metric_results()
        last_write: dict[int, tf.Operation] = {}
        readers: dict[int, list[tf.Operation]] = collections.defaultdict(list)
        step = self._upstream([self._spec.train_op, self._spec.loss, self._spec.predictions])
        step |= self._upstream(automatic)
        for op in self._ops:
            reads, writes = self.reads[op], self.writes[op]
            if op in apart or op not in step:
                continue
            if op in automatic and interception.in_v1_control_flow(op):
                raise ValueError(
                    f"The update {op.name} is inside a TensorFlow 1 cond or while_loop, where it "
                    "cannot be made to run. Call tf.compat.v1.enable_control_flow_v2() first."
                )
            if interception.in_v1_control_flow(op):
                continue
            before = [last_write[state] for state in reads | writes if state in last_write]
            before += [reader for state in writes for reader in readers.pop(state, ())]
            if before:
                interception.run_after(op, list(dict.fromkeys(before)))
            last_write.update(dict.fromkeys(writes, op))
            for state in reads - writes:
                readers[state].append(op)
        return [op for op in self._ops if op in automatic]

    def trains(self, elements: Any) -> bool:
        return any(self.writes.get(op, set()) & self._trainable for op in self._upstream(elements))

    def advances_step(self) -> bool:
        return any(self._step & written for written in self.writes.values())

    def _automatic(self) -> set[tf.Operation]:
        by_keras = self.within("assign")
        by_optimizer = self.within("optimizer")
        writers = {op for op in self._ops if self.writes[op]}
        reports = {op for op in self._ops if op.type in _REPORTS and not op.outputs}
        if self._spec.mode != ModeKeys.TRAIN:
            # A model_fn may build its update in every mode, and it must run in only one.
            updates = by_optimizer | {op for op in writers if self.writes[op] & self._trainable}
            chosen = ((writers & by_keras) | reports) - self._downstream(updates & writers)
        elif by_optimizer or self._is_left_to_us():
            chosen = writers | reports
        else:
            chosen = writers & by_keras
        unfed = {op for op in self._ops if op.type in _NOT_PER_STEP}
        return chosen - self._downstream(unfed)

    def _is_left_to_us(self) -> bool:
        """Whether gradients were taken with a tape, and nothing else will apply them."""
        spec = self._spec
        run_by_hooks = spec.training_hooks and v1.get_collection(v1.GraphKeys.TRAIN_OP)
        taped = self._recording.spans["gradient"]
        if taped and self._recording.uses_live_state:
            return not run_by_hooks
        return bool(taped) and not run_by_hooks and not self.trains(spec.train_op)

    def _setup_ops(self) -> set[tf.Operation]:
        variables = v1.global_variables() + v1.local_variables()
        scaffold = self._spec.scaffold
        roots = [v.initializer for v in variables] + [scaffold.init_op, scaffold.local_init_op]
        return self.within("twin") | self._upstream(roots)

    def _metric_results(self) -> set[tf.Operation]:
        """Ops that are run after the last batch, and so must not wait for an update."""
        twins = (twin for twin in self._recording.twins.values() if is_metric(twin.live))
        metrics = set[int]().union(*(states_of(twin.variable) for twin in twins))
        values = [pair[0] for pair in self._spec.eval_metric_ops.values() if type(pair) is tuple]
        return {op for op in self._upstream(values) if self.reads.get(op, set()) & metrics}

    def within(self, kind: str) -> set[tf.Operation]:
        return {op for start, end in self._recording.spans[kind] for op in self._all[start:end]}

    def _downstream(self, sources: set[tf.Operation]) -> set[tf.Operation]:
        found = set(sources)
        for op in self._ops if found else ():
            if any(t.op in found for t in op.inputs) or not found.isdisjoint(op.control_inputs):
                found.add(op)
        return found

    def _upstream(self, elements: Any) -> set[tf.Operation]:
        listed = elements if isinstance(elements, set) else tf.nest.flatten(elements)
        kept = [e for e in listed if isinstance(e, tf.Operation) or tf.is_symbolic_tensor(e)]
        return set(needed_ops(kept, ()))


def accesses(op: tf.Operation) -> tuple[set[int], set[int]]:
    if op.type in _PASSES_HANDLE or not op.inputs:
        return set(), set()
    if op.inputs[0].dtype != op.inputs[0].dtype.base_dtype:
        changes = op.type.startswith(("Assign", "Scatter", "Apply", "SparseApply"))
        return set(), _variables(op.inputs[:1] if changes else ())
    if op.type in _READS:
        return _variables(op.inputs[:1]), set()
    if all(tensor.dtype != tf.resource for tensor in op.inputs):
        return set(), set()
    reads, writes = interception.resources_of(op)
    return _variables(reads), _variables(writes)


def _variables(tensors: Iterable[tf.Tensor]) -> set[int]:
    found = set()
    for tensor in tensors:
        while tensor.op.type in _PASSES_HANDLE:
            tensor = tensor.op.inputs[0]
        if tensor.op.type in _VARIABLES:
            found.add(id(tensor))
    return found
