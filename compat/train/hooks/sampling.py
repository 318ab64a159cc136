"""What the summary and profiler hooks share: they must know before a run that it is theirs."""

from __future__ import annotations

from typing import Any

from compat._types import SessionLike
from compat.train.hooks.summaries import WritesSummaries
from compat.train.hooks.timer import SecondOrStepTimer, next_due
from compat.train.loop.protocol import SessionRunContext
from compat.train.loop.schedule import Alarm, SleepingHook


class SamplingHook(WritesSummaries, SleepingHook):
    """Keeps `_next_step`, the global step that the coming run should reach."""

    _timer: SecondOrStepTimer
    _next_step: Any

    def begin(self) -> None:
        self._require_global_step()
        self._next_step = None

    def end(self, session: SessionLike) -> None:
        if self._writer is not None:
            self._writer.flush()

    def _alarm(self) -> Alarm | None:
        due = next_due(self._timer)
        if due is None or self._next_step is None or self._next_step >= due.step:
            return None
        return due._replace(step=due.step - 1)

    def _wake(self, run_context: SessionRunContext) -> None:
        self._next_step = run_context.session.run(self._global_step_tensor) + 1

    def _pass_over(self, run_context: SessionRunContext, fetched_step: int) -> None:
        """Follows a run that was not sampled, reading the step anew only near the next sample."""
        alarm = self._alarm()
        if alarm is None or alarm.rings(fetched_step):
            self._wake(run_context)
