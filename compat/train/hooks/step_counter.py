"""A hook that reports the rate of steps."""

from __future__ import annotations

import os

import tensorflow as tf

from compat._types import SessionLike
from compat.runtime.logs import logger
from compat.train.hooks.summaries import WritesSummaries
from compat.train.hooks.timer import SecondOrStepTimer, next_due
from compat.train.loop.protocol import SessionRunContext
from compat.train.loop.schedule import Alarm, GlobalStepHook

_MAX_WARNINGS = 5
_RUNS_BETWEEN_LOOKS = 1000


class StepCounterHook(WritesSummaries, GlobalStepHook):
    """Logs `global_step/sec` at an interval, and writes it as a summary if given where to.

    It warns, up to five times, when runs leave the global step where it was.

    Args:
        every_n_steps, every_n_secs: The interval. Exactly one must be None.
        output_dir, summary_writer: Where summaries go. The writer wins.
    """

    _seen_step: int | None = None
    _advances = False
    _warnings = 0
    _steps_per_run = 1

    def __init__(
        self,
        every_n_steps: int | None = 100,
        every_n_secs: float | None = None,
        output_dir: str | os.PathLike[str] | None = None,
        summary_writer: tf.compat.v1.summary.FileWriter | None = None,
    ) -> None:
        self._timer = SecondOrStepTimer(every_n_secs, every_n_steps)
        self._output_dir = output_dir
        self._summary_writer = summary_writer

    def _set_steps_per_run(self, steps_per_run: int) -> None:
        """Frameworks call this. It changes nothing, since the step is read after each run."""
        self._steps_per_run = steps_per_run

    def begin(self) -> None:
        super().begin()
        self._seen_step, self._advances = None, False
        self._summary_tag = self._global_step_tensor.name.rpartition(":")[0] + "/sec"

    def end(self, session: SessionLike) -> None:
        if self._writer is not None:
            self._writer.flush()

    def _alarm(self) -> Alarm | None:
        due = next_due(self._timer)
        if due is None or self._warnings >= _MAX_WARNINGS:
            return due
        # A step that stands still rings no alarm, so every run is watched until it has moved.
        return due._replace(runs=_RUNS_BETWEEN_LOOKS) if self._advances else None

    def _wake(self, run_context: SessionRunContext) -> None:
        step = run_context.session.run(self._global_step_tensor)
        self._check_advance(step)
        if self._timer.should_trigger_for_step(step):
            seconds, steps = self._timer.update_last_triggered_step(step)
            if seconds:
                self._log_and_record(steps, seconds, step)

    def _check_advance(self, step: int) -> None:
        previous, self._seen_step = self._seen_step, step
        self._advances = previous is not None and step != previous
        if step == previous and self._warnings < _MAX_WARNINGS:
            self._warnings += 1
            logger.warning(
                "It seems that global step (tf.train.get_global_step) has not been increased: it "
                "is still %d. Pass it as global_step= to the optimizer's minimize or "
                "apply_gradients.",
                step,
            )

    def _log_and_record(self, elapsed_steps: int, elapsed_time: float, global_step: int) -> None:
        rate = elapsed_steps / elapsed_time
        if self._summary_writer is not None:
            summary = tf.compat.v1.Summary()
            summary.value.add(tag=self._summary_tag, simple_value=rate)
            self._summary_writer.add_summary(summary, global_step)
        logger.info("%s: %g", self._summary_tag, rate)
