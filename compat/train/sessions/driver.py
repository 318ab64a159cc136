"""Hooks for a loop that takes its own steps, such as Keras's `fit`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from compat.runtime import structure
from compat.runtime.internals import callbacks as internals
from compat.train.hooks.checkpoint_saver import CheckpointSaverHook
from compat.train.loop.hook_loop import HookLoop
from compat.train.loop.step import Step
from compat.train.native.exposing import Exposed
from compat.train.native.variables import Live
from compat.train.scaffold import Scaffold
from compat.train.sessions.creators import ChiefSessionCreator
from compat.train.sessions.monitored import _MonitoredSession
from compat.train.sessions.native_creator import NativeSessionCreator

_SAVERS = (CheckpointSaverHook, tf.compat.v1.train.CheckpointSaverHook)


@dataclass
class OpenStep:
    """What the hooks want of the coming step.

    Attributes:
        names: Those of the values that are fetched, and of those fed through `declare`.
        feed_dict: The feeds of the hooks' own ops. The other feeds are in force already.
        fed: The variables that hold those.
    """

    names: list[str]
    feed_dict: dict[Any, Any]
    options: Any
    merged: Step
    exposed: Exposed
    fed: list[Live]


class HookDriver(_MonitoredSession):
    """A monitored session whose `run` comes in two halves.

    Constructing it calls `begin` and `after_create_session`, and `close` calls `end`. If a
    saver hook's directory is ahead of `first_step`, the variables and the step are restored first.

    Args:
        hooks: The hooks.
        checkpoint: Reaches the variables that hooks can see, and that checkpoints hold.
        first_step: The global step before the first step.
        counts_steps: False for evaluation and prediction, which leave the global step alone.
        foreign: The variables, in place of the checkpoint's, if they are of another back end.
        declare: Gives the variable for a fed name that no variable has, or None.
    """

    def __init__(
        self,
        hooks: Iterable[Any],
        *,
        checkpoint: tf.train.Checkpoint,
        first_step: int = 0,
        counts_steps: bool = True,
        foreign: Sequence[Live] = (),
        declare: Callable[[str], Live | None] = lambda name: None,
    ) -> None:
        hooks = list(hooks)
        chief = ChiefSessionCreator(Scaffold(saver=checkpoint))
        directories = [internals.directory_of(hook) for hook in hooks if isinstance(hook, _SAVERS)]
        creator = NativeSessionCreator(
            chief, hooks, counts_steps=counts_steps, foreign=foreign, resumes_from=directories
        )
        self.global_step, self._declare = creator.step, declare
        creator.step.set(first_step)
        self._open: OpenStep | None = None
        super().__init__(creator, hooks, should_recover=False)

    def open_step(self) -> OpenStep:
        """Calls `before_run`. SIGTERM is held back until the step is closed or abandoned."""
        with self._guard:
            merged = self._running().open_step([])
            names = self._raw.names_in(structure.flatten(merged.fetches))
            feeds = self._feed(merged, names) if merged.feed_dict else {}
            names = list(dict.fromkeys(names))
            self._open = OpenStep(
                names, feeds, merged.options, merged, Exposed(names), self._raw.feeding.in_force()
            )
            self._open.exposed.__enter__()
            self._guard.__enter__()
        return self._open

    def _feed(self, step: Step, names: list[str]) -> dict[Any, Any]:
        feeding = self._raw.feeding
        of_ops: dict[Any, Any] = {}
        try:
            for hook, request in step.requests:
                by_name, others = self._raw.feed_step(request.feed_dict)
                of_ops |= others
                for name, value in by_name.items():
                    targets = feeding.targets(name)
                    if not targets and (declared := self._declare(name)) is not None:
                        targets = [declared]
                        names.append(name)
                    if not targets:
                        raise ValueError(
                            f"The hook {type(hook).__name__} feeds {name}, but the model has no "
                            f"such variable. On offer: {', '.join(feeding.on_offer())}. Declare it "
                            f"before training, with compat.train.feedable({name!r}, default). A "
                            "learning rate can be fed if it is a float rather than a schedule."
                        )
                    for variable in targets:
                        feeding.feed(variable, value)
        except BaseException:
            feeding.undo()
            raise
        return of_ops

    def room(self, step: OpenStep) -> float:
        """How many steps, from this one on, may pass as one, of which only `loss` is known."""
        schedule = self._running()._schedule
        if schedule.awake or not schedule.may_overrun or set(step.names) - {"loss"}:
            return 1
        return min(schedule.step - self.global_step.read(), schedule.run_limit - schedule.runs)

    def close_step(
        self,
        step: OpenStep,
        values: Mapping[str, Any],
        offered: Iterable[str] = (),
        steps: int = 1,
    ) -> None:
        """Advances the global step and calls `after_run`.

        `offered` is for error messages. `steps` may be as many as there was `room` for.
        """
        loop = self._running()
        with self._guard:
            self._leave(step, None, undo_feeds=False)
            if steps != 1:
                self.global_step.advance(steps - 1)
                loop._schedule.runs += steps - 1
            self._raw.finish_step(values, step.exposed, offered)
            try:
                outputs = self._raw.run(step.merged.fetches, step.feed_dict)
            except Exception as error:
                loop.explain(step.merged, error)
                raise
            finally:
                self._raw.feeding.undo()
            loop.close_step(step.merged, outputs)

    def abandon_step(self, step: OpenStep, error: BaseException | None = None) -> None:
        """For a step that did not happen, or that failed with `error`. Skips `after_run`."""
        self._leave(step, error)

    def close(self) -> None:
        self._leave(self._open, None)
        super().close()

    def abort(self) -> None:
        """Frees everything without calling `end`. It may be called more than once."""
        try:
            self._leave(self._open, RuntimeError("The step did not finish."))
        finally:
            self._close(call_end=False)

    def _leave(
        self, step: OpenStep | None, error: BaseException | None, undo_feeds: bool = True
    ) -> None:
        if step is not None and step is self._open:
            self._open = None
            step.exposed.__exit__()
            try:
                if undo_feeds:
                    self._raw.feeding.undo()
            finally:
                self._guard.__exit__(None, error, None)

    def _running(self) -> HookLoop:
        if self._loop is None:
            raise RuntimeError("The hooks' session is closed.")
        return self._loop
