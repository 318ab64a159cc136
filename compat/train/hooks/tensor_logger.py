"""A hook that logs the values of tensors."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from compat._types import SessionLike
from compat.runtime.logs import logger
from compat.train.hooks.timer import SecondOrStepTimer, next_due
from compat.train.loop.protocol import SessionRunArgs, SessionRunContext, SessionRunValues
from compat.train.loop.schedule import Alarm, SleepingHook


class LoggingTensorHook(SleepingHook):
    """Logs tensors at level INFO, on the first run and then at an interval.

    Args:
        tensors: Tensors or their names, in a list or in a dictionary by label.
        every_n_iter: The interval in runs.
        every_n_secs: The interval in seconds.
        at_end: Whether to evaluate and log them once more in `end`.
        formatter: Makes the line from a dictionary of values.

    Raises:
        ValueError: Both intervals are given, or neither without `at_end`, or `every_n_iter` is not
            positive.
    """

    def __init__(
        self,
        tensors: Any,
        every_n_iter: int | None = None,
        every_n_secs: float | None = None,
        at_end: bool = False,
        formatter: Callable[[dict[Any, Any]], str] | None = None,
    ) -> None:
        only_at_end = at_end and every_n_iter is None and every_n_secs is None
        if every_n_iter is not None and every_n_iter <= 0:
            raise ValueError(f"every_n_iter must be positive, but is {every_n_iter}.")
        self._timer: Any = (
            _NeverDue() if only_at_end else SecondOrStepTimer(every_n_secs, every_n_iter)
        )
        if isinstance(tensors, Mapping):
            self._tensors, self._tag_order = dict(tensors), sorted(tensors)
        else:
            self._tensors = {_label(item): item for item in tensors}
            self._tag_order = list(self._tensors)
        self._formatter = formatter
        self._log_at_end = at_end

    def begin(self) -> None:
        self._timer.reset()
        self._iter_count = 0
        self._current_tensors = {tag: _look_up(item) for tag, item in self._tensors.items()}

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        self._should_trigger = self._timer.should_trigger_for_step(self._iter_count)
        return SessionRunArgs(self._current_tensors) if self._should_trigger else None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if self._should_trigger:
            self._log_tensors(run_values.results)
        self._iter_count += 1

    def end(self, session: SessionLike) -> None:
        if self._log_at_end:
            self._log_tensors(session.run(self._current_tensors))

    def _log_tensors(self, tensor_values: dict[Any, Any]) -> None:
        seconds, _ = self._timer.update_last_triggered_step(self._iter_count)
        with np.printoptions(suppress=True):
            if self._formatter:
                logger.info(self._formatter(tensor_values))
                return
            line = ", ".join(f"{tag!s} = {tensor_values[tag]!s}" for tag in self._tag_order)
            logger.info("%s%s", line, "" if seconds is None else f" ({seconds:.3f} sec)")

    def _alarm(self) -> Alarm | None:
        if isinstance(self._timer, _NeverDue):
            return Alarm()
        due = next_due(self._timer)  # this timer's steps are runs
        if due is None or due.step <= self._iter_count:
            return None
        return Alarm(runs=due.step - self._iter_count, time=due.time)

    def _slept(self, runs: int) -> None:
        self._iter_count += runs


class _NeverDue:
    def reset(self) -> None:
        pass

    def should_trigger_for_step(self, step: int) -> bool:
        return False

    def update_last_triggered_step(self, step: int) -> tuple[None, None]:
        return None, None


def _label(item: Any) -> Any:
    try:
        hash(item)
    except TypeError:  # a TF2 variable
        return getattr(item, "path", item.name)
    return item


def _look_up(item: Any) -> Any:
    """The tensor that a name stands for. An op's name will do if the op has one output."""
    if not isinstance(item, str):
        return item
    element = tf.compat.v1.get_default_graph().as_graph_element(item)
    if not isinstance(element, tf.Operation):
        return element
    if len(element.outputs) != 1:
        raise ValueError(
            f"Name {item} is ambiguous: that op has {len(element.outputs)} outputs. Name one of "
            f"them, as in {item}:0."
        )
    return element.outputs[0]
