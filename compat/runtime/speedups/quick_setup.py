"""Skips the graph optimizer where it would take longer than the run: to save, restore or start."""

from __future__ import annotations

from compat.runtime import op_traits
from compat.runtime.lowering.passes import Draft, Pass

_SETUP = frozenset({"SaveV2", "RestoreV2", "MakeIterator"})
_STEP = op_traits.INPUT_READS | op_traits.PRODUCTS | op_traits.RECURRENT | {"LoopCond"}


class QuickSetup(Pass):
    def begin(self, draft: Draft) -> None:
        types = draft.types
        calls = (op_traits.calls_functions(t) and not op_traits.handles_datasets(t) for t in types)
        if types & _SETUP or not (draft.request.feeds or types & _STEP or any(calls)):
            draft.optimize = False
