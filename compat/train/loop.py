"""The one run loop: hooks around a session's steps."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from compat.runtime import structure
from compat.runtime.fetches import ReadAfter
from compat.runtime.session import local_engine
from compat.train import blame, bursts
from compat.train.native.session import NativeSession
from compat.train.protocol import SessionRunArgs, SessionRunContext, SessionRunValues, sees_steps
from compat.train.schedule import Schedule

_RunOptions = tf.compat.v1.RunOptions
_RunMetadata = tf.compat.v1.RunMetadata


class HookLoop:
    """Calls `before_run` and `after_run` around each run of one session.

    The session is anything with `Session.run`'s signature. A driver that cannot hand over its step,
    such as Keras's `fit`, calls the two halves `open_step` and `close_step` itself.
    `scope(hook)` gives the context in which a hook is called.
    """

    def __init__(self, session: Any, hooks: Sequence[Any], scope: Callable[[Any], Any]) -> None:
        self.session = session
        self.stop_requested = False
        self._hooks = [hook for hook in hooks if sees_steps(hook)]
        self._engine = local_engine(session)
        self._native = session if isinstance(session, NativeSession) else None
        reads_after = self._engine is not None or self._native is not None
        self._schedule = Schedule(self._hooks, allow_sleep=reads_after)
        self._scope = scope
        self._late_reads: dict[int, ReadAfter] = {}

    def run(
        self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None
    ) -> Any:
        native = self._native
        if native is not None and options is None and callable(fetches) and self._idle(native):
            return self._run_idle(native, fetches, feed_dict)
        step = self._open(fetches, feed_dict, options, run_metadata)
        try:
            outputs = (self.session.run if native is None else native.run_step)(
                step.fetches,
                feed_dict=step.feed_dict,
                options=step.options,
                run_metadata=step.run_metadata,
            )
        except Exception as error:
            self.explain(step, error)
            raise
        return self.close_step(step, outputs)

    def _idle(self, native: NativeSession) -> bool:
        """Whether all hooks sleep, and their alarms need no value but the count of steps."""
        schedule = self._schedule
        if schedule.awake or schedule.guards or self.stop_requested or schedule.outdated():
            return False
        return schedule.counter is None or schedule.counter is native.global_step.stand_in

    def _run_idle(self, native: NativeSession, function: Any, feed_dict: Any) -> Any:
        """Takes a native step, and makes what hooks are given only if an alarm is then due."""
        result = native.take_step(function, feed_dict)
        schedule = self._schedule
        schedule.runs += 1
        count = -math.inf if schedule.counter is None else native.global_step.read()
        if ringing := schedule.ringing(count, []):
            context = SessionRunContext(SessionRunArgs(function, feed_dict), native)
            self._tell_hooks(Step(context, None, None), [result], ringing)
        return result

    def open_step(
        self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None
    ) -> Step:
        """Calls `before_run`, and returns the caller's request merged with the hooks'."""
        return self._open(
            fetches, feed_dict, options or _RunOptions(), run_metadata or _RunMetadata()
        )

    def _open(self, fetches: Any, feed_dict: Any, options: Any, run_metadata: Any) -> Step:
        if self.stop_requested:
            raise RuntimeError("Run called even after should_stop requested.")
        schedule = self._schedule
        if schedule.outdated():
            schedule.update()
        context = SessionRunContext(SessionRunArgs(fetches, feed_dict), self.session)
        if schedule.awake:
            options, run_metadata = options or _RunOptions(), run_metadata or _RunMetadata()
        step = Step(context, options, run_metadata)
        hooks = self._hooks
        requests = []
        for index in schedule.awake:
            hook = hooks[index]
            with self._scope(hook):
                request = hook.before_run(context)
            if request is not None:
                if index in schedule.sleepers and self._engine is not None:
                    request = self._with_late_step(request)
                requests.append((index, hook, request))
        for index, hook, request in requests:  # a clash is reported once every hook has been asked
            step.add(index, hook, request)
        step.fetches += self._watched()
        return step

    def explain(self, step: Step, error: Exception) -> None:
        """Makes the error of a failed step name the hooks that caused it."""
        schedule = self._schedule
        guards = [
            (self._hooks[i], SessionRunArgs(g)) for i, g in zip(schedule.guarded, schedule.guards)
        ]
        blame.name_culprits(error, self.session, step.context.original_args, step.requests + guards)

    def close_step(self, step: Step, outputs: list[Any]) -> Any:
        """Takes the values of `step.fetches`, calls `after_run`, and returns the caller's part."""
        schedule = self._schedule
        schedule.runs += 1
        ringing = self._ringing(outputs)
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

    def run_while_asleep(self, fetches: Any, limit: float, paused: Callable[[], bool]) -> Any:
        """Runs `fetches` until a hook needs control, at most `limit` times and at least once.

        Returns a `Progress`. `paused` is asked between runs, and ends them when true.
        """
        engine, schedule = self._engine, self._schedule
        if engine is None or schedule.awake or self.stop_requested or schedule.outdated():
            return Progress(1, self.run(fetches))
        context = SessionRunContext(SessionRunArgs(fetches), self.session)
        step = Step(context, None, None)
        step.fetches += self._watched()
        limit = min(limit, schedule.run_limit - schedule.runs)
        try:
            plan = engine.plan(structure.flatten(step.fetches), ())
            burst = bursts.run(engine, plan, schedule, limit, paused)
            if burst.error is not None and not burst.runs:
                raise burst.error
        except Exception as error:
            self.explain(step, error)
            raise
        if burst.error is not None:
            self.explain(step, burst.error)
        values = structure.pack(step.fetches, iter(plan.results(burst.outputs or [])))
        schedule.runs += burst.runs - 1
        context._overrun = burst.overrun
        return Progress(burst.runs, self.close_step(step, values), burst.error)

    def settle(self) -> None:
        """Brings the sleeping hooks' counts up to date, before the loop is left."""
        self._schedule.update()

    def _watched(self) -> list[Any]:
        """What the alarms depend on: the NaN guards, and then the global step."""
        schedule = self._schedule
        counter = schedule.counter
        if counter is None:
            return schedule.guards
        return [*schedule.guards, self._read_after(counter)]

    def _read_after(self, variable: Any) -> ReadAfter:
        if id(variable) not in self._late_reads:
            self._late_reads[id(variable)] = ReadAfter(variable)
        return self._late_reads[id(variable)]

    def _with_late_step(self, request: SessionRunArgs) -> SessionRunArgs:
        """Has a built-in hook read the global step as alarms do, to spare a second function."""
        counter = self._schedule.counter
        if counter is None or request.fetches is None:
            return request
        late = self._read_after(counter)
        leaves = (late if leaf is counter else leaf for leaf in structure.flatten(request.fetches))
        return request._replace(fetches=structure.pack(request.fetches, leaves))

    def _ringing(self, outputs: list[Any]) -> list[int]:
        schedule = self._schedule
        counts = schedule.counter is not None
        guards = outputs[len(outputs) - counts - len(schedule.guards) :]
        return schedule.ringing(int(outputs[-1]) if counts else -math.inf, guards)


class Progress(NamedTuple):
    """How many runs finished, the last one's values, and the error of the next, if it failed."""

    runs: int
    values: Any
    error: Exception | None = None


class Step:
    """One run's fetches, feeds and options. The caller's fetches come first."""

    __slots__ = ("context", "feed_dict", "fetches", "options", "requests", "run_metadata", "slots")

    def __init__(self, context: SessionRunContext, options: Any, run_metadata: Any) -> None:
        self.context = context
        self.fetches = [context.original_args.fetches]
        self.feed_dict = context.original_args.feed_dict
        self.options = options
        self.run_metadata = run_metadata
        self.requests: list[tuple[Any, SessionRunArgs]] = []
        self.slots: dict[int, int] = {}

    def add(self, index: int, hook: Any, request: Any) -> None:
        try:
            fetches, feed_dict, options = request.fetches, request.feed_dict, request.options
        except AttributeError:
            raise AttributeError(
                f"{type(hook).__name__}.before_run returned a {type(request).__name__}. Return "
                "SessionRunArgs(fetches) or None."
            ) from None
        if fetches is not None:
            self.slots[index] = len(self.fetches)
            self.fetches.append(fetches)
        if feed_dict:
            self._add_feeds(hook, feed_dict)
        if options:
            merged = self.options
            merged.trace_level = max(merged.trace_level, options.trace_level)
            merged.timeout_in_ms = max(merged.timeout_in_ms, options.timeout_in_ms)
            merged.inter_op_thread_pool = max(
                merged.inter_op_thread_pool, options.inter_op_thread_pool
            )
            merged.output_partition_graphs |= options.output_partition_graphs
            merged.debug_options.MergeFrom(options.debug_options)
        self.requests.append((hook, request))

    def _add_feeds(self, hook: Any, feed_dict: Any) -> None:
        fed = self.feed_dict or {}
        for key in feed_dict:
            if key in fed:
                others = [h for h, request in self.requests if key in (request.feed_dict or ())]
                other = f"the hook {type(others[0]).__name__}" if others else "the caller"
                raise RuntimeError(
                    f"Same tensor is fed by {other} and by the hook {type(hook).__name__}: "
                    f"{getattr(key, 'name', key)}. Feed it in one place."
                )
        self.feed_dict = {**feed_dict, **fed}  # of two keys for one tensor, the later counts
