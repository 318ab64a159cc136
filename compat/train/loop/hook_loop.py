"""The one run loop: hooks around a session's steps."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import tensorflow as tf

from compat._types import Feeds, Fetches
from compat.runtime import errors, switches
from compat.train.loop.protocol import (
    SessionRunArgs,
    SessionRunContext,
    SessionRunHook,
    SessionRunValues,
    sees_steps,
)
from compat.train.loop.schedule import Schedule
from compat.train.loop.step import RunMetadata, RunOptions, Step
from compat.train.loop.stepper import Burst, Stepper


class HookLoop:
    """Calls `before_run` and `after_run` around each step that a `Stepper` takes.

    A driver that cannot hand over its step, such as Keras's `fit`, calls the two halves `open_step`
    and `close_step` itself. `scope(hook)` gives the context in which a hook is called.
    """

    def __init__(
        self,
        stepper: Stepper,
        hooks: Sequence[SessionRunHook],
        scope: Callable[[SessionRunHook], AbstractContextManager[object]],
    ) -> None:
        self.stepper = stepper
        self.stop_requested = False
        self._hooks: list[Any] = [hook for hook in hooks if sees_steps(hook)]
        allow_sleep = stepper.allows_sleep and switches.is_on("sleeping_hooks")
        self._schedule = Schedule(self._hooks, allow_sleep=allow_sleep)
        self._bursts = switches.is_on("bursts")
        self._scope = scope

    def run(
        self,
        fetches: Fetches,
        feed_dict: Feeds | None = None,
        options: RunOptions | None = None,
        run_metadata: RunMetadata | None = None,
    ) -> Any:
        args = SessionRunArgs(fetches, feed_dict)
        if options is None and (burst := self._burst(args, 1, lambda: True)):
            return burst.values
        step = self._open(args, options, run_metadata)
        try:
            outputs = self.stepper.take(step)
        except Exception as error:
            self.explain(step, error)
            raise
        return self.close_step(step, outputs)

    def run_while_asleep(self, fetches: Fetches, limit: float, paused: Callable[[], bool]) -> Burst:
        """Runs `fetches` until a hook needs control, at most `limit` times and at least once.

        `paused` is asked between runs, and ends them when true.
        """
        return self._burst(SessionRunArgs(fetches), limit, paused) or Burst(1, self.run(fetches))

    def _burst(
        self, args: SessionRunArgs, limit: float, paused: Callable[[], bool]
    ) -> Burst | None:
        """If all hooks sleep, steps without them, and makes what they get only for an alarm."""
        schedule = self._schedule
        if schedule.awake or not self._bursts or self.stop_requested or schedule.outdated():
            return None
        limit = min(limit, schedule.run_limit - schedule.runs)
        try:
            burst = self.stepper.burst(args, schedule, limit, paused)
        except Exception as error:
            self.explain(self._new_step(args), error)
            raise
        if burst is None:
            return None
        if burst.error is not None:
            self.explain(self._new_step(args), burst.error)
        schedule.runs += burst.runs
        if ringing := schedule.ringing(burst.global_step, burst.guards):
            step = self._new_step(args)
            step.context._overrun = burst.overrun
            self._tell_hooks(step, [burst.values], ringing)
        return burst

    def _new_step(
        self,
        args: SessionRunArgs,
        options: RunOptions | None = None,
        run_metadata: RunMetadata | None = None,
    ) -> Step:
        return Step(SessionRunContext(args, self.stepper.session), options, run_metadata)

    def open_step(
        self,
        fetches: Fetches,
        feed_dict: Feeds | None = None,
        options: RunOptions | None = None,
        run_metadata: RunMetadata | None = None,
    ) -> Step:
        """Calls `before_run`, and returns the caller's request merged with the hooks'."""
        args = SessionRunArgs(fetches, feed_dict)
        return self._open(args, options or RunOptions(), run_metadata or RunMetadata())

    def _open(self, args: SessionRunArgs, options: RunOptions, run_metadata: RunMetadata) -> Step:
        if self.stop_requested:
            raise RuntimeError("Run called even after should_stop requested.")
        schedule = self._schedule
        if schedule.outdated():
            schedule.update()
        if schedule.awake:
            options, run_metadata = options or RunOptions(), run_metadata or RunMetadata()
        step = self._new_step(args, options, run_metadata)
        hooks = self._hooks
        requests = []
        for index in schedule.awake:
            hook = hooks[index]
            with self._scope(hook):
                request = hook.before_run(step.context)
            if request is not None:
                counter = schedule.counter if index in schedule.sleepers else None
                if counter is not None and request.fetches is not None:
                    late = self.stepper.reading_late(request.fetches, counter)
                    request = request._replace(fetches=late)
                requests.append((index, hook, request))
        for index, hook, request in requests:  # a clash is reported once every hook has been asked
            step.add(index, hook, request)
        step.fetches += schedule.watched(self.stepper.read_after)
        return step

    def explain(self, step: Step, error: Exception) -> None:
        """Makes the error of a failed step name the hooks that caused it."""
        if isinstance(error, (tf.errors.OutOfRangeError, StopIteration)):
            return
        guards = zip(self._schedule.guarded, self._schedule.guards)
        requests = step.requests + [(self._hooks[i], SessionRunArgs(guard)) for i, guard in guards]
        caller = step.context.original_args
        for hook, request in requests:
            try:
                part = self.stepper.part_at_fault(error, caller, request, requests)
            except Exception:  # the search must never hide the error that it is about
                continue
            if part:
                name = type(hook).__name__
                note = f"This is due to a {part} that the hook {name} added in before_run."
                errors.add_to_message(error, note)

    def close_step(self, step: Step, outputs: list[Any]) -> Any:
        """Takes the values of `step.fetches`, calls `after_run`, and returns the caller's part."""
        schedule = self._schedule
        schedule.runs += 1
        ringing = schedule.ringing(*schedule.seen_in(outputs))
        if ringing or schedule.awake:
            self._tell_hooks(step, outputs, ringing)
        return outputs[0]

    def _tell_hooks(self, step: Step, outputs: list[Any], ringing: list[int]) -> None:
        try:
            self._call_after_run(step, outputs, ringing)
        finally:
            if ringing or self._schedule.unsettled:
                self._schedule.update()
        self.stop_requested = step.context.stop_requested

    def _call_after_run(self, step: Step, outputs: list[Any], ringing: list[int]) -> None:
        awake = self._schedule.awake
        for index in sorted(awake + ringing) if ringing else awake:
            hook = self._hooks[index]
            with self._scope(hook):
                if index in ringing:
                    hook._wake(step.context)
                else:
                    results = outputs[step.slots[index]] if index in step.slots else None
                    values = SessionRunValues(results, step.options, step.run_metadata)
                    hook.after_run(step.context, values)

    def settle(self) -> None:
        """Brings the sleeping hooks' counts up to date, before the loop is left."""
        self._schedule.update()
