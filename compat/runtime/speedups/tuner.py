"""Finds the fastest way to call a function, by timing its real calls."""

from __future__ import annotations

import contextlib
import statistics
import threading
import time
import weakref
from collections.abc import Generator
from typing import Any

import tensorflow as tf

from compat.runtime.lowering.passes import Lowered
from compat.runtime.state.functions import Call

# Steps slower than this stay with the pools. Faster ones are timed each way, once they are hot.
_SMALL_STEP_SECS = 0.01
_HOT_SECS = 0.3
# A way that needs an instantiation of its own is tried once that would add no more than this.
_SETUP_SHARE = 0.05
_TRIAL_ROUNDS = 4
_TRIAL_SECS = 0.01
# Timings are noisy, so a near tie goes to the pools, which can use every core.
_POOL_ADVANTAGE = 0.9


class Tuner:
    """Stands in as `owner.function`, until it puts the winner in its own place.

    Args:
        owner: The function, whose `pooled` is one of the ways.
        others: The ways on the calling thread, the likeliest first.
        small: Whether to start with one of those.
    """

    def __init__(self, owner: Lowered, others: list[Call], *, small: bool) -> None:
        self._owner = weakref.proxy(owner)
        pooled = self._pooled = owner.pooled
        self._ways = [*others, pooled]
        self._way = self._ways[0] if small else pooled
        self._lock = threading.Lock()
        weak_self: Any = weakref.proxy(self)  # with no cycle, closing frees the functions at once
        self._script = Tuner._plan(weak_self)
        next(self._script)

    def __call__(self, inputs: list[tf.Tensor], canceller: Any) -> list[tf.Tensor]:
        began = time.perf_counter()
        outputs = self._way(inputs, canceller)
        if self._lock.acquire(blocking=False):
            try:
                with contextlib.suppress(StopIteration):
                    self._script.send(time.perf_counter() - began)
            finally:
                self._lock.release()
        return outputs

    def _plan(self) -> Generator[None, float, None]:
        """Is sent each call's seconds, and sets the way of the next call."""
        setup = yield
        fastest = min((yield), (yield), (yield))
        if fastest > _SMALL_STEP_SECS:
            self._settle(self._pooled)
            return
        yield from _wait(_HOT_SECS)
        if self._way != self._pooled and len(self._ways) > 2:
            self._way = yield from Tuner._fastest(self, self._ways[:-1])
        yield from _wait(setup / _SETUP_SHARE - _HOT_SECS)
        self._settle((yield from Tuner._fastest(self, self._ways)))

    def _fastest(self, ways: list[Call]) -> Generator[None, float, Call]:
        times: dict[Call, list[float]] = {way: [] for way in ways}
        for way in ways * _TRIAL_ROUNDS:
            self._way = way
            yield
            block: list[float] = []
            while len(block) < 3 or sum(block) < _TRIAL_SECS:
                block.append((yield))
            times[way].append(statistics.fmean(block))
        typical = {way: statistics.median(blocks) for way, blocks in times.items()}
        if self._pooled in typical:
            typical[self._pooled] *= _POOL_ADVANTAGE
        return min(typical, key=typical.__getitem__)

    def _settle(self, winner: Call) -> None:
        self._way = self._owner.function = winner


def _wait(seconds: float) -> Generator[None, float, None]:
    while seconds > 0:
        seconds -= yield
