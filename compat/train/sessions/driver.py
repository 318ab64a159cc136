"""Hooks for a loop that takes its own steps, such as Keras's `fit`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from compat.runtime import structure
from compat.train.loop.hook_loop import HookLoop
from compat.train.loop.step import Step
from compat.train.native.exposing import Exposed
from compat.train.scaffold import Scaffold
from compat.train.sessions.creators import ChiefSessionCreator
from compat.train.sessions.monitored import _MonitoredSession
from compat.train.sessions.native_creator import NativeSessionCreator


@dataclass
class OpenStep:
    """What the hooks want of the coming step: the values with these `names`, and these feeds."""

    names: list[str]
    feed_dict: Any
    options: Any
    merged: Step
    exposed: Exposed


class HookDriver(_MonitoredSession):
    """A monitored session whose `run` comes in two halves.

    Constructing it calls `begin` and `after_create_session`, and `close` calls `end`.

    Args:
        hooks: The hooks.
        checkpoint: Reaches the variables that hooks can see, and that checkpoints hold.
        first_step: The global step before the first step.
        counts_steps: False for evaluation and prediction, which leave the global step alone.
    """

    def __init__(
        self,
        hooks: Iterable[Any],
        *,
        checkpoint: tf.train.Checkpoint,
        first_step: int = 0,
        counts_steps: bool = True,
    ) -> None:
        hooks = list(hooks)
        chief = ChiefSessionCreator(Scaffold(saver=checkpoint))
        creator = NativeSessionCreator(chief, hooks, counts_steps=counts_steps)
        creator.step.set(first_step)
        self._open: OpenStep | None = None
        super().__init__(creator, hooks, should_recover=False)

    def open_step(self) -> OpenStep:
        """Calls `before_run`. SIGTERM is held back until the step is closed or abandoned."""
        with self._guard:
            merged = self._running().open_step([])
            names = self._raw.names_in(structure.flatten(merged.fetches))
            names = list(dict.fromkeys(names))
            self._open = OpenStep(names, merged.feed_dict, merged.options, merged, Exposed(names))
            self._open.exposed.__enter__()
            self._guard.__enter__()
        return self._open

    def close_step(
        self, step: OpenStep, values: Mapping[str, Any], offered: Iterable[str] = ()
    ) -> None:
        """Advances the global step and calls `after_run`. `offered` is for error messages."""
        loop = self._running()
        with self._guard:
            self._leave(step, None)
            self._raw.finish_step(values, step.exposed, offered)
            try:
                outputs = self._raw.run(step.merged.fetches)
            except Exception as error:
                loop.explain(step.merged, error)
                raise
            loop.close_step(step.merged, outputs)

    def abandon_step(self, step: OpenStep, error: BaseException | None = None) -> None:
        """For a step that did not happen, or that failed with `error`. Skips `after_run`."""
        self._leave(step, error)

    def close(self) -> None:
        self._leave(self._open, None)
        super().close()

    def abort(self) -> None:
        """Frees everything without calling `end`. It may be called more than once."""
        self._leave(self._open, RuntimeError("The step did not finish."))
        self._close(call_end=False)

    def _leave(self, step: OpenStep | None, error: BaseException | None) -> None:
        if step is not None and step is self._open:
            self._open = None
            step.exposed.__exit__()
            self._guard.__exit__(None, error, None)

    def _running(self) -> HookLoop:
        if self._loop is None:
            raise RuntimeError("The hooks' session is closed.")
        return self._loop
