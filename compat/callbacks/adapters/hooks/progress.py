"""Carries the global step from one call of a loop to the next.

The optimizer's count alone would send it back: that leaves out batches whose gradients `Model`
has accumulated, updates that loss scaling has skipped, and steps that use other optimizers.
"""

from __future__ import annotations

import weakref

from compat.callbacks.adapters.guest import Run
from compat.runtime.internals import callbacks as internals

# The global step, and the optimizer's count, when hooks last saw them.
_seen: weakref.WeakKeyDictionary[object, tuple[int, int]] = weakref.WeakKeyDictionary()


def first_step(run: Run) -> int:
    step, then = _seen.get(_owner(run), (0, 0))
    now = _count(run)
    return step + now - then if now >= then else now  # as after loading an earlier state


def remember(run: Run, step: int) -> None:
    _seen[_owner(run)] = step, _count(run)


def _owner(run: Run) -> object:
    return run.network if run.optimizer is None else run.optimizer


def _count(run: Run) -> int:
    return 0 if run.optimizer is None else int(internals.schedule_clock(run.optimizer).numpy())
