"""Takes the steps of a graph."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from compat._types import Fetch, Fetches, SessionLike
from compat.runtime import structure
from compat.runtime.lowering.builder import ReadAfter
from compat.runtime.session import local_engine
from compat.train.loop import blame, bursts
from compat.train.loop.protocol import SessionRunArgs
from compat.train.loop.schedule import Schedule
from compat.train.loop.step import Step
from compat.train.loop.stepper import Burst, Request, Stepper


class GraphStepper(Stepper):
    """For anything with `Session.run`. Hooks sleep only on one of our own local sessions.

    Attributes:
        witness: Is given the caller's values of each run in a burst but the last.
    """

    witness: Callable[[Any], None] | None = None

    def __init__(self, session: SessionLike, *, allows_sleep: bool = True) -> None:
        self.session = session
        self._engine = local_engine(session)
        self.allows_sleep = allows_sleep and self._engine is not None
        self._late_reads: dict[int, ReadAfter] = {}

    def take(self, step: Step) -> list[Any]:
        return self.session.run(
            step.fetches,
            feed_dict=step.feed_dict,
            options=step.options,
            run_metadata=step.run_metadata,
        )

    def burst(
        self, args: SessionRunArgs, schedule: Schedule, limit: float, paused: Callable[[], bool]
    ) -> Burst | None:
        if self._engine is None or limit <= 1:
            return None
        fetches = [args.fetches, *schedule.watched(self.read_after)]
        plan = self._engine.plan(structure.flatten(fetches), ())

        def unpack(outputs: list[tf.Tensor]) -> Any:
            return structure.pack(fetches, iter(plan.results(outputs)))

        witness = self.witness
        tell = None if witness is None else lambda outputs: witness(unpack(outputs)[0])
        burst = bursts.run(self._engine, plan, schedule, limit, paused, tell)
        if burst.error is not None and not burst.runs:
            raise burst.error
        outputs = unpack(burst.values)
        burst.values = outputs[0]
        burst.global_step, burst.guards = schedule.seen_in(outputs)
        return burst

    def read_after(self, variable: tf.Variable) -> Fetch:
        if id(variable) not in self._late_reads:
            self._late_reads[id(variable)] = ReadAfter(variable)
        return self._late_reads[id(variable)]

    def reading_late(self, fetches: Fetches, variable: tf.Variable) -> Fetches:
        late = self.read_after(variable)  # as alarms read it, which spares a second function
        leaves = (late if leaf is variable else leaf for leaf in structure.flatten(fetches))
        return structure.pack(fetches, leaves)

    def part_at_fault(
        self,
        error: Exception,
        caller: SessionRunArgs,
        request: SessionRunArgs,
        requests: list[Request],
    ) -> str | None:
        return blame.part_at_fault(self.session.graph, error, caller, request, requests)
