"""Several callbacks, hooks or guests as one."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Collection, Iterable
from typing import Any

import keras
import tensorflow as tf

from compat.callbacks.adapters.guest import Guest
from compat.callbacks.callback import EVENTS, Callback, fire
from compat.runtime import Session
from compat.runtime.internals.keras3 import loops
from compat.train.loop.graph_stepper import GraphStepper
from compat.train.loop.hook_loop import HookLoop
from compat.train.loop.protocol import (
    SessionRunArgs,
    SessionRunContext,
    SessionRunHook,
    SessionRunValues,
)
from compat.train.native.shadow import HookScopes, ShadowGraph

_KerasCallback: Any = keras.callbacks.Callback


class _Group:
    def __init__(self, parts: list[Any]) -> None:
        super().__init__()
        self._parts = parts
        self._adapted = [each for part in parts for each in getattr(part, "_adapted", [part])]


def _passes_on(methods: Iterable[str]) -> Callable[[Any], Any]:
    def passing_on(method: str) -> Callable[..., None]:
        return lambda self, *args, **named: fire(self._parts, method, *args, *named.values())

    def decorate(cls: type) -> type:
        for method in methods:
            setattr(cls, method, passing_on(method))
        return cls

    return decorate


@_passes_on(["set_model", "set_params", *EVENTS])
class PaddleGroup(_Group, Callback):
    pass


@_passes_on(["set_model", "set_params", *loops.EVENTS])
class KerasGroup(_Group, _KerasCallback):
    pass


@_passes_on(
    ["open", "begin", "begin_epoch", "end_batch", "end_pass", "end_epoch", "end", "release"]
)
class GuestGroup(Guest):
    def __init__(self, parts: list[Guest]) -> None:
        super().__init__([member for part in parts for member in part.members])
        self._parts = parts

    def begin_batch(self, phase: str, index: int) -> Collection[str]:
        return list(itertools.chain(*[part.begin_batch(phase, index) for part in self._parts]))


class HookGroup(_Group, SessionRunHook):
    """Its parts' requests are merged, and their results dealt out, by a `HookLoop` of their own."""

    def begin(self) -> None:
        graph = tf.compat.v1.get_default_graph()
        self._scope: Any = lambda hook: contextlib.nullcontext()
        if isinstance(graph, ShadowGraph):
            self._scope = HookScopes(graph)
        for hook in self._parts:
            self._scope.begin(hook) if isinstance(self._scope, HookScopes) else hook.begin()

    def after_create_session(self, session: Session, coord: tf.train.Coordinator) -> None:
        for hook in self._parts:
            with self._scope(hook):
                hook.after_create_session(session, coord)
        # The outer loop takes the steps, and would not wake a hook that slept.
        stepper = GraphStepper(session, allows_sleep=False)
        self._loop = HookLoop(stepper, self._parts, self._scope)

    def end(self, session: Session) -> None:
        for hook in self._parts:
            with self._scope(hook):
                hook.end(session)

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        fetches, feeds, _ = run_context.original_args
        step = self._step = self._loop.open_step(fetches, feeds)
        added = {k: v for k, v in (step.feed_dict or {}).items() if k not in (feeds or {})}
        return SessionRunArgs(step.fetches[1:], added, step.options)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        self._step.options, self._step.run_metadata = run_values.options, run_values.run_metadata
        self._loop.close_step(self._step, [None, *run_values.results])
        if self._loop.stop_requested:
            run_context.request_stop()
