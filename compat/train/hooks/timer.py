"""When a periodic hook is next due."""

from __future__ import annotations

import time
from typing import Any

from compat.train.loop.schedule import Alarm


class SecondOrStepTimer:
    """Is due at first, and then at an interval.

    Args:
        every_secs, every_steps: The interval. Give exactly one.

    Raises:
        ValueError: Both are given, or neither.
    """

    def __init__(self, every_secs: float | None = None, every_steps: int | None = None) -> None:
        if (every_secs is None) == (every_steps is None):
            raise ValueError(
                "Give exactly one interval, in seconds or in steps, and None for the other; got "
                f"{every_secs!r} seconds and {every_steps!r} steps."
            )
        self._every_secs: Any = every_secs
        self._every_steps: Any = every_steps
        self.reset()

    def reset(self) -> None:
        """Forgets the last trigger, so that the timer is due."""
        self._last_triggered_step: Any = None
        self._last_triggered_time: Any = None

    def should_trigger_for_step(self, step: int) -> bool:
        """Returns whether the interval has passed by `step`. It is never due twice for one step."""
        if self._last_triggered_step is None:
            return True
        if step == self._last_triggered_step:
            return False
        if self._every_steps is None:
            return time.time() >= self._last_triggered_time + self._every_secs
        return bool(step >= self._last_triggered_step + self._every_steps)

    def update_last_triggered_step(self, step: int) -> tuple[Any, Any]:
        """Starts an interval at `step`. Returns the last one's seconds and steps, or two Nones."""
        now, then, start = time.time(), self._last_triggered_time, self._last_triggered_step
        self._last_triggered_time, self._last_triggered_step = now, step
        return (None, None) if then is None else (now - then, step - start)

    def last_triggered_step(self) -> int | None:
        """Returns the step at which the current interval began, or None before the first."""
        return self._last_triggered_step


def next_due(timer: Any) -> Alarm | None:
    """The step or time at which a timer is next due, or None if that is now or not known."""
    if type(timer) is not SecondOrStepTimer or timer._last_triggered_step is None:
        return None
    if timer._every_steps is not None:
        return Alarm(step=int(timer._last_triggered_step) + timer._every_steps)
    due = timer._last_triggered_time + timer._every_secs
    return Alarm(time=due) if time.time() < due else None
