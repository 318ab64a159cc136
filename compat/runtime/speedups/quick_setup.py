"""Skips the graph optimizer where it would take longer than the run: to save, restore or start.

A step that calls no function is spared the optimizer's stages for functional control flow, which
convert the whole graph to another form and back three times.
"""

from __future__ import annotations

from compat.runtime import op_traits
from compat.runtime.lowering.passes import Draft, Pass

_SETUP = frozenset({"SaveV2", "RestoreV2", "MakeIterator"})
_STEP = op_traits.INPUT_READS | op_traits.PRODUCTS | op_traits.RECURRENT | {"LoopCond"}


class QuickSetup(Pass):
    def begin(self, draft: Draft) -> None:
        types = draft.types
        calls = any(
            op_traits.calls_functions(t) and not op_traits.handles_datasets(t) for t in types
        )
        draft.regions = calls
        if types & _SETUP or not (draft.request.feeds or types & _STEP or calls):
            draft.optimize = False
