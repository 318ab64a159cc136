"""Lets built-in hooks sleep through the steps at which they have nothing to do."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from compat._types import Fetch
from compat.train.loop.protocol import (
    SessionRunArgs,
    SessionRunContext,
    SessionRunHook,
    SessionRunValues,
    uses_methods_of,
)


class Alarm(NamedTuple):
    """When a sleeping hook wants control back: after the first run that meets any of these.

    Attributes:
        step: The global step is this, or one short of it, since a hook may yet advance it.
        time: `time.time()` has reached this.
        runs: It has slept through this many runs.
        nan_in: This fetch is NaN.
        fatal: A NaN ends the run with an error, so it does no harm to notice it a few runs late.
    """

    step: float = math.inf
    time: float = math.inf
    runs: float = math.inf
    nan_in: Any = None
    fatal: bool = False

    def rings(self, step: float) -> bool:
        return step + 1 >= self.step or time.time() >= self.time


class SleepingHook(SessionRunHook):
    """A hook that can tell the loop when it next has work.

    Its `before_run` and `after_run` stay correct when they are called on every step, as they are
    for a subclass that overrides either, and on sessions that are not our own.
    """

    _global_step_tensor: Any = None
    _edited: Any = None

    def __setattr__(self, name: str, value: Any) -> None:
        # Programs change a hook while it runs, as in `hook._last_step = 0`, outdating its alarm.
        if self._edited is not None:
            self._edited.add(name)
        super().__setattr__(name, value)

    def _alarm(self) -> Alarm | None:
        """How long the hook may sleep from now on. None asks for the next run's two calls."""
        raise NotImplementedError

    def _slept(self, runs: int) -> None:
        """Reports runs that the hook was not called for."""

    def _wake(self, run_context: SessionRunContext) -> None:
        """Takes the place of `after_run` when the alarm has rung."""

    def _require_global_step(self) -> None:
        self._global_step_tensor = require_global_step(type(self).__name__)


class GlobalStepHook(SleepingHook):
    """A sleeping hook that acts only after a run, going by the global step."""

    def begin(self) -> None:
        self._require_global_step()

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        return SessionRunArgs(self._global_step_tensor)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        # The fetched step may be from before or after this run's update, so `_wake` reads it anew.
        alarm = self._alarm()
        if alarm is None or alarm.rings(run_values.results):
            self._wake(run_context)


def require_global_step(user: str) -> Any:
    step = tf.compat.v1.train.get_global_step()
    if step is None:
        raise RuntimeError(
            f"Global step should be created to use {user}. Call "
            "tf.train.get_or_create_global_step() while building the graph."
        )
    return step


def can_sleep(hook: Any) -> bool:
    """Whether the hook's `before_run` and `after_run` are those that its alarm speaks for."""
    if not isinstance(hook, SleepingHook):
        return False
    return uses_methods_of(hook, next(cls for cls in type(hook).__mro__ if "_alarm" in vars(cls)))


class Schedule:
    """The alarms of a loop's sleeping hooks, and the earliest of each kind."""

    def __init__(self, hooks: list[Any], *, allow_sleep: bool) -> None:
        self._hooks = hooks
        self.sleepers = {i for i, hook in enumerate(hooks) if allow_sleep and can_sleep(hook)}
        self.alarms: dict[int, Alarm] = {}
        self.runs = 0
        self._edited: set[str] = set()
        for index in self.sleepers:
            hooks[index]._edited = self._edited
        self.update()

    def update(self) -> None:
        """Asks each hook that can sleep for its alarm."""
        hooks = self._hooks
        for index in self.alarms:
            hooks[index]._slept(self.runs)
        self.runs = 0
        asked = ((index, hooks[index]._alarm()) for index in sorted(self.sleepers))
        self.alarms = {index: alarm for index, alarm in asked if alarm is not None}
        self.awake = [index for index in range(len(hooks)) if index not in self.alarms]
        self._edited.clear()
        self.unsettled = len(self.alarms) < len(self.sleepers)

        alarms = self.alarms.values()
        self.step = min((alarm.step for alarm in alarms), default=math.inf)
        self.time = min((alarm.time for alarm in alarms), default=math.inf)
        self.run_limit = min((alarm.runs for alarm in alarms), default=math.inf)
        self.guarded = [index for index, alarm in self.alarms.items() if alarm.nan_in is not None]
        self.guards = [self.alarms[index].nan_in for index in self.guarded]
        self.may_overrun = all(self.alarms[index].fatal for index in self.guarded)
        counters = (
            hooks[i]._global_step_tensor for i, a in self.alarms.items() if a.step < math.inf
        )
        self.counter = next(counters, None)

    def outdated(self) -> bool:
        return bool(self._edited) or time.time() >= self.time

    def watched(self, read_after: Callable[[tf.Variable], Fetch]) -> list[Fetch]:
        """What the alarms depend on: the NaN guards, and then the global step."""
        return self.guards if self.counter is None else [*self.guards, read_after(self.counter)]

    def seen_in(self, outputs: list[Any]) -> tuple[float, list[Any]]:
        """The global step and the guards' values, from outputs that end with those of `watched`."""
        counts = self.counter is not None
        guards = outputs[len(outputs) - counts - len(self.guards) : len(outputs) - counts]
        return int(outputs[-1]) if counts else -math.inf, guards

    def ringing(self, step: float, guard_values: Sequence[Any]) -> list[int]:
        """The positions of the hooks whose alarms ring, after a run that gave these values."""
        failed = [index for index, value in zip(self.guarded, guard_values) if is_nan(value)]
        early = step + 1 < self.step and self.runs < self.run_limit and time.time() < self.time
        if early:
            return failed
        return [
            index
            for index, alarm in self.alarms.items()
            if index in failed or alarm.rings(step) or self.runs >= alarm.runs
        ]


def is_nan(value: Any) -> bool:
    return bool(value != value)
