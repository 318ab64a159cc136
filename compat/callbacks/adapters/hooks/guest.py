"""Hooks under a loop that takes its own steps."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator
from typing import Any

import tensorflow as tf

from compat.callbacks.adapters.guest import Guest, InputEnded, Run
from compat.callbacks.model.steps import Outcome
from compat.callbacks.network.members import build_optimizer, is_built
from compat.callbacks.network.taps import names_on_offer
from compat.runtime import tracing
from compat.train.loop.protocol import sees_steps
from compat.train.sessions.driver import HookDriver, OpenStep

END_OF_INPUT = (StopIteration, tf.errors.OutOfRangeError)


class HookGuest(Guest):
    """Each call of the loop is one session. Hooks do not see evaluations nested in training."""

    reads_sizes = False
    _driver: HookDriver | None = None
    _step: OpenStep | None = None
    _tracing: contextlib.ExitStack | None = None

    def per_step_members(self) -> list[Any]:
        return [hook for hook in self.members if sees_steps(hook)]

    def open(self, run: Run) -> None:
        self.release()
        super().open(run)

    def begin(self, phase: str, steps: int | None) -> None:
        # Hooks look for variables in `begin`, so it waits for the first batch if there are none.
        if phase == self.run.phase and is_built(self.run.network):
            self._connect()

    def _connect(self) -> HookDriver:
        if self._driver is None:
            run = self.run
            tracked = {"model": run.network}
            if run.optimizer is not None:
                tracked["optimizer"] = run.optimizer
                if run.phase == "train":
                    build_optimizer(run.optimizer, run.network)
            self._driver = HookDriver(
                self.members,
                checkpoint=tf.train.Checkpoint(**tracked),
                first_step=0 if run.optimizer is None else int(run.optimizer.iterations.numpy()),
                counts_steps=run.phase == "train",
            )
        return self._driver

    def begin_batch(self, phase: str, index: int) -> Collection[str]:
        if phase != self.run.phase:
            return ()
        if self._driver is None:
            self.run.build()
        try:
            step = self._step = self._connect().open_step()
        except END_OF_INPUT:
            self.run.stop()
            raise InputEnded from None
        if step.feed_dict:
            feeder = next(hook for hook, request in step.merged.requests if request.feed_dict)
            keys = ", ".join(str(getattr(key, "name", key)) for key in step.feed_dict)
            raise ValueError(
                f"The hook {type(feeder).__name__} feeds {keys}, but fit, evaluate and predict "
                "take no feeds. Keep the value in a variable that the hook assigns, or put it in "
                "the data."
            )
        if step.options.ByteSize():
            self._observe(step)
        return step.names

    def _observe(self, step: OpenStep) -> None:
        if step.options.timeout_in_ms > 0:
            raise ValueError(
                "A hook sets RunOptions.timeout_in_ms, which cannot interrupt a step of fit, "
                "evaluate or predict. Leave it out."
            )
        self._tracing = contextlib.ExitStack()
        self._tracing.enter_context(
            tracing.observe(step.options, step.merged.run_metadata, log_placement=False)
        )

    def end_batch(self, phase: str, index: int, outcome: Outcome) -> None:
        step, driver = self._take_step(), self._driver
        if step is None or driver is None:
            return
        values = {**outcome.metrics, **outcome.values}
        try:
            driver.close_step(step, values, self._offered(phase))
            for _ in range(outcome.steps - 1):  # no hook watches these, but the count must go on
                driver.close_step(driver.open_step(), values)
        except END_OF_INPUT:
            self.run.stop()
        if driver.should_stop():
            self.run.stop()

    def _offered(self, phase: str) -> Iterator[str]:
        yield "outputs" if phase == "predict" else "loss"
        yield from names_on_offer(self.run.network, phase)

    def _take_step(self) -> OpenStep | None:
        step, self._step = self._step, None
        if self._tracing is not None:
            tracing, self._tracing = self._tracing, None
            tracing.close()
        return step

    def abandon_batch(self) -> None:
        if (step := self._take_step()) is not None and self._driver is not None:
            self._driver.abandon_step(step)

    def end(self, phase: str) -> None:
        if phase == self.run.phase:
            self._connect().close()
            self._driver = None

    def release(self) -> None:
        driver, self._driver = self._driver, None
        self._take_step()
        if driver is not None:
            driver.abort()
