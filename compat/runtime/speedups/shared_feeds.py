"""Lets a function use a fed array's own memory, where nothing can hold on to it afterwards.

The caller may overwrite the array once the run is over, so any other feed is copied.
"""

from __future__ import annotations

import tensorflow as tf

from compat.runtime import op_traits
from compat.runtime.lowering.passes import Draft, Lowered, Pass


class SharedFeeds(Pass):
    def attach(self, draft: Draft, lowered: Lowered) -> None:
        request = draft.request
        fed = frozenset(tensor.name for tensor in request.feeds)
        if not fed or request.connections:
            return
        # Backwards from whatever may keep its input. Fetched numbers are copied, variants are not.
        keepers = {op_type for op_type in draft.types if op_traits.may_keep_input(op_type)}
        pending = [tensor for op in draft.builder.ops if op.type in keepers for tensor in op.inputs]
        pending += [t for t in request.outputs if getattr(t, "dtype", None) == tf.variant]
        kept, seen = set(), set()
        while pending:
            tensor = pending.pop()
            if tensor.name in fed:
                kept.add(tensor.name)
            elif tensor.op not in seen and op_traits.may_share_input(tensor.op.type):
                seen.add(tensor.op)
                pending += tensor.op.inputs
        lowered.borrows = fed - kept
