"""Runs a step by a function that also gives a few scalar summaries, rather than make a second."""

from __future__ import annotations

import weakref
from collections.abc import Hashable

import tensorflow as tf

from compat.runtime import op_traits
from compat.runtime.lowering.builder import Request
from compat.runtime.lowering.passes import Lowered
from compat.runtime.lowering.pruning import needed_ops

_FEW_OPS = 8
_CHEAP_OPS = op_traits.SCALAR_SUMMARIES | {"Const", "Identity"}


class Summarizers:
    """A session's functions that run ops and give scalar summaries."""

    def __init__(self) -> None:
        self._functions: dict[Hashable, weakref.WeakSet[Lowered]] = {}

    def add(self, request: Request, lowered: Lowered) -> None:
        if request.targets and any(map(_is_summary, request.outputs)):
            feeds, _, targets = request.signature()
            self._functions.setdefault((feeds, targets), weakref.WeakSet()).add(lowered)

    def find(self, request: Request) -> Lowered | None:
        """One that does what is asked, and little else."""
        feeds, outputs, targets = request.signature()
        for lowered in list(self._functions.get((feeds, targets), ())):
            extra = [output for output in lowered.outputs if output.name not in outputs]
            if len(lowered.outputs) - len(extra) == len(outputs) and all(map(_is_summary, extra)):
                added = needed_ops(extra, feeds, set(needed_ops(request.elements(), feeds)))
                if len(added) <= _FEW_OPS and all(op.type in _CHEAP_OPS for op in added):
                    return lowered
        return None


def _is_summary(output: object) -> bool:
    return isinstance(output, tf.Tensor) and output.op.type in op_traits.SCALAR_SUMMARIES
