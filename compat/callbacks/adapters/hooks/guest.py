"""Hooks under a loop that takes its own steps."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Collection, Iterator
from typing import Any, NoReturn

import tensorflow as tf

from compat.callbacks.adapters.guest import Guest, InputEnded, Run
from compat.callbacks.adapters.hooks import batch, progress
from compat.callbacks.model.steps import Outcome
from compat.callbacks.network.dropout import fed_dropout, layer_with_rate
from compat.callbacks.network.members import build_optimizer, is_built, layers_of
from compat.callbacks.network.taps import Taps, names_on_offer
from compat.runtime import tracing
from compat.runtime.internals import callbacks as internals
from compat.train.loop.protocol import sees_steps
from compat.train.loop.schedule import can_sleep
from compat.train.native.variables import name_of
from compat.train.sessions.driver import HookDriver, OpenStep

END_OF_INPUT = (StopIteration, tf.errors.OutOfRangeError)


class HookGuest(Guest):
    """Each call of the loop is one session. Hooks do not see evaluations nested in training."""

    reads_sizes = False
    _driver: HookDriver | None = None
    _step: OpenStep | None = None
    _tracing: contextlib.ExitStack | None = None

    def per_step_members(self, *, may_sleep: bool) -> list[Any]:
        return [h for h in self.members if sees_steps(h) and not (may_sleep and can_sleep(h))]

    def room(self) -> float:
        driver, step = self._driver, self._step
        return math.inf if driver is None or step is None else driver.room(step)

    def open(self, run: Run) -> None:
        self.release()
        super().open(run)
        self._is_foreign = run.back_end != "tensorflow"
        self._checked: set[str] = set()
        self._rates: dict[str, tf.Variable | None] = {}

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
            foreign = []
            if self._is_foreign:
                unused = internals.unused_rates(tracked.values())
                foreign = [v for p in tracked.values() for v in p.variables if id(v) not in unused]
                tracked = {}
            self._driver = HookDriver(
                self.members,
                checkpoint=tf.train.Checkpoint(**tracked),
                first_step=progress.first_step(run),
                counts_steps=run.phase == "train",
                foreign=foreign,
                declare=self._dropout_rate,
            )
        return self._driver

    def _dropout_rate(self, name: str) -> tf.Variable | None:
        if name not in self._rates:
            layer = layer_with_rate(name, layers_of(self.run.network))
            if layer is not None and self._is_foreign:
                self._refuse(f"feeds {name!r}")
            self._rates[name] = None if layer is None else fed_dropout(layer).rate
        return self._rates[name]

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
        if self._is_foreign:
            self._require_no_taps(step)
        if step.options.ByteSize():
            self._observe(step)
        return step.names

    def _require_no_taps(self, step: OpenStep) -> None:
        if step.options.ByteSize():
            self._refuse("sets RunOptions")
        for variable in step.fed:  # The step could have taken one of TensorFlow's for a constant.
            if isinstance(variable, tf.Variable):
                self._refuse(f"feeds {name_of(variable)!r}")
        network = self.run.network
        for name in set(step.names) - self._checked:
            self._checked.add(name)
            if name == "outputs" and self.run.phase == "predict":
                continue
            taps, stem = Taps(network, [name]), name.partition("/")[0].partition(":")[0]
            of_batch = stem in (*batch.PARTS, "IteratorGetNext", *batch.input_names(network))
            if of_batch or taps.gradient_names or taps.layer_changes():
                self._refuse(f"fetches {name!r}")

    def _refuse(self, deed: str) -> NoReturn:
        raise ValueError(
            f"A hook {deed}, which needs Keras's TensorFlow back end. With {self.run.back_end}, "
            "hooks have the loss, the metrics, the variables and the global step."
        )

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
        missing = [name for name in step.names if name not in values]
        if missing and (present := self.run.batch()) is not None:
            offer = batch.values_of(present, self.run.network)
            values |= {n: offer[n] for n in missing if n in offer and step.exposed.get(n) is None}
        try:
            driver.close_step(step, values, self._offered(phase), outcome.steps)
        except END_OF_INPUT:
            self.run.stop()
        if driver.should_stop():
            self.run.stop()

    def _offered(self, phase: str) -> Iterator[str]:
        yield "outputs" if phase == "predict" else "loss"
        if not self._is_foreign:
            yield from ["inputs"] if phase == "predict" else ["inputs", "labels", "sample_weights"]
            yield "outputs"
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
            self.release()

    def release(self) -> None:
        driver, self._driver = self._driver, None
        self._take_step()
        if driver is not None:
            # After a failed step, JAX has taken the variables' values away from the model.
            with contextlib.suppress(*[Exception] * self._is_foreign):
                driver.abort()
                if self.run.phase == "train":
                    progress.remember(self.run, driver.global_step.read())
