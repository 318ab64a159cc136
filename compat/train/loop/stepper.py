"""What the loop needs of a session, whichever kind of step that takes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import tensorflow as tf

from compat._types import Fetch, Fetches, SessionLike
from compat.train.loop.protocol import SessionRunArgs, SessionRunHook
from compat.train.loop.schedule import Schedule
from compat.train.loop.step import Step

Request = tuple[SessionRunHook, SessionRunArgs]


@dataclass(slots=True)
class Burst:
    """What came of runs that no hook saw.

    Attributes:
        runs: How many runs finished.
        values: The caller's, of the run that hooks are to see: the first with a NaN, or the last.
        global_step: After that run, if an alarm waits for it.
        guards: That run's values of the schedule's guards.
        overrun: How many runs followed that one.
        error: What the run after the last one raised.
    """

    runs: int
    values: Any
    global_step: float = -math.inf
    guards: Sequence[Any] = ()
    overrun: int = 0
    error: Exception | None = None


class Stepper(Protocol):
    """Takes the steps of one session.

    Attributes:
        session: What hooks are given.
        allows_sleep: Whether it can read the global step after a run, as alarms need.
    """

    session: SessionLike
    allows_sleep: bool

    def take(self, step: Step) -> list[Any]:
        """Takes one step, and returns the values of `step.fetches`."""

    def burst(
        self, args: SessionRunArgs, schedule: Schedule, limit: float, paused: Callable[[], bool]
    ) -> Burst | None:
        """While all hooks sleep, takes from one to `limit` steps. None leaves the step to `take`.

        It stops once an alarm is due, or `paused()`.
        """

    def read_after(self, variable: tf.Variable) -> Fetch:
        """A fetch of the value that the variable has once the step is over."""

    def reading_late(self, fetches: Fetches, variable: tf.Variable) -> Fetches:
        """`fetches`, with `read_after(variable)` for the variable wherever that saves work."""

    def part_at_fault(
        self,
        error: Exception,
        caller: SessionRunArgs,
        request: SessionRunArgs,
        requests: list[Request],
    ) -> str | None:
        """Says "fetch" or "feed" if a step failed for that part of one of the hooks' requests."""
