"""Takes native steps."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from compat._types import Fetch, Fetches
from compat.runtime import feeds, structure
from compat.train.loop.protocol import SessionRunArgs
from compat.train.loop.schedule import Schedule
from compat.train.loop.step import Step
from compat.train.loop.stepper import Burst, Request, Stepper
from compat.train.native.session import NativeSession


class NativeStepper(Stepper):
    """Calls the step first, and then evaluates what hooks asked for, so every read is late."""

    session: NativeSession
    allows_sleep = True

    def __init__(self, session: NativeSession) -> None:
        self.session = session

    def take(self, step: Step) -> list[Any]:
        return self.session.run_step(step.fetches, step.feed_dict, step.options, step.run_metadata)

    def burst(
        self, args: SessionRunArgs, schedule: Schedule, limit: float, paused: Callable[[], bool]
    ) -> Burst | None:
        """Takes one step, if the alarms need no value but the count of steps."""
        counter, global_step = schedule.counter, self.session.global_step
        counts = counter is global_step.stand_in
        if schedule.guards or not callable(args.fetches) or not (counts or counter is None):
            return None
        values = self.session.take_step(args.fetches, args.feed_dict)
        return Burst(1, values, global_step.read()) if counts else Burst(1, values)

    def read_after(self, variable: tf.Variable) -> Fetch:
        return variable

    def reading_late(self, fetches: Fetches, variable: tf.Variable) -> Fetches:
        return fetches

    def part_at_fault(
        self,
        error: Exception,
        caller: SessionRunArgs,
        request: SessionRunArgs,
        requests: list[Request],
    ) -> str | None:
        fetches = [] if request.fetches is None else structure.flatten(request.fetches)
        return self.session.part_at_fault(error, fetches, feeds.expand(request.feed_dict or {})[0])
