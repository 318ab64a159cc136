"""Sends each call to a copy of its function that was made for the flags that it is fed."""

from __future__ import annotations

import copy
import dataclasses
import threading
from typing import Any

import numpy as np
import tensorflow as tf

from compat.runtime import op_traits
from compat.runtime.internals import execution
from compat.runtime.lowering.passes import Draft, Lowered, Pass
from compat.runtime.speedups import inline, references
from compat.runtime.speedups.branches.straightening import Condition, conditions, straightened
from compat.runtime.state.functions import Function
from compat.runtime.state.session_state import SessionState

# Each combination that is fed costs another run of the graph optimizer.
_MAX_FLAGS = 3


class Branches(Pass):
    """Acts where the copies can run on the calling thread, which takes no conditionals."""

    def __init__(self, state: SessionState) -> None:
        self._state = state
        self._conditions: dict[str, Condition] = {}  # of the draft at hand

    def finish(self, draft: Draft) -> None:
        self._conditions = {}
        if (
            draft.types & op_traits.FLOW_ENTRIES
            and not draft.types & op_traits.PLACEHOLDERS  # one that is not fed must be reported
            and inline.suits(draft.definition, besides={"Switch", "Merge"})
            and inline.is_light(draft)
        ):
            found = conditions(draft.definition) or {}
            if len({condition.flag for condition in found.values()} - {None}) <= _MAX_FLAGS:
                self._conditions = found
        draft.straightened = bool(self._conditions)

    def attach(self, draft: Draft, lowered: Lowered) -> None:
        if self._conditions and isinstance(lowered.pooled, Function):
            lowered.function = _Copies(draft, self._conditions, lowered.pooled, self._state).call


class _Copies:
    def __init__(
        self, draft: Draft, conditions: dict[str, Condition], general: Function, state: SessionState
    ) -> None:
        self._draft = draft
        self._conditions = conditions
        self._general = general
        self._state = state
        flags = {condition.flag for condition in conditions.values()}
        arguments = enumerate(draft.definition.signature.input_arg)
        self._flags = {index: arg.name for index, arg in arguments if arg.name in flags}
        self._made: dict[tuple[bool, ...], Lowered] = {}
        self._lock = threading.RLock()

    def call(self, inputs: list[tf.Tensor], canceller: Any) -> list[tf.Tensor]:
        values = tuple([execution.view_as_numpy(inputs[index]) for index in self._flags])
        try:
            made = self._made.get(values)
        except TypeError:  # a flag that is no scalar, which is for the runtime to refuse
            return self._general(inputs, canceller)
        return (made or self._make(values)).function(inputs, canceller)

    def _make(self, values: tuple[np.bool_, ...]) -> Lowered:
        key = tuple(map(bool, values))
        with self._lock:
            if key not in self._made:
                self._made[key] = self._lowered(dict(zip(self._flags.values(), key)))
            return self._made[key]

    def _lowered(self, flags: dict[str, bool]) -> Lowered:
        general, lowered = self._general, Lowered()
        taken = {name: condition.holds(flags) for name, condition in self._conditions.items()}
        definition = straightened(self._draft.definition, taken)
        if definition is None:
            lowered.function = general
            return lowered
        references.read_before_updates(definition)
        draft = dataclasses.replace(self._draft, builder=copy.copy(self._draft.builder))
        draft.builder.definition = definition
        inliner = inline.Inline(self._state, possible=True)
        inliner.finish(draft)
        lowered.function = lowered.pooled = self._state.function(
            definition, general.attributes, graph=general.graph, may_block=general.may_block
        )
        inliner.attach(draft, lowered)
        return lowered
