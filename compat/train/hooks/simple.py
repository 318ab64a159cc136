"""Hooks that feed, fetch at the end, and wait."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from compat._types import Feeds, Fetches, SessionLike
from compat.runtime.logs import logger
from compat.train.loop.protocol import SessionRunArgs, SessionRunContext, SessionRunHook
from compat.train.loop.schedule import Alarm, SleepingHook

_POLL_SECS = 0.5


class FeedFnHook(SessionRunHook):
    """Adds feeds to each run.

    Args:
        feed_fn: Called without arguments before each run, it returns a `feed_dict`.
    """

    def __init__(self, feed_fn: Callable[[], Any]) -> None:
        self.feed_fn = feed_fn

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        return SessionRunArgs(None, self.feed_fn())


class FinalOpsHook(SessionRunHook):
    """Evaluates tensors once, in `end`.

    Args:
        final_ops: Anything that `Session.run` can fetch. It should read no input, which may have
            run out by then.
        final_ops_feed_dict: Feeds for that run.
    """

    def __init__(self, final_ops: Fetches, final_ops_feed_dict: Feeds | None = None) -> None:
        self._final_ops = final_ops
        self._final_ops_feed_dict = final_ops_feed_dict
        self._final_ops_values = None

    @property
    def final_ops_values(self) -> Any:
        """The values of `final_ops`, or None before `end`."""
        return self._final_ops_values

    def end(self, session: SessionLike) -> None:
        if self._final_ops is None:
            return
        try:
            self._final_ops_values = session.run(self._final_ops, self._final_ops_feed_dict)
        except (tf.errors.OutOfRangeError, StopIteration):
            logger.warning(
                "The final ops read input, which has run out. They should read variables alone, "
                "as the first result of a tf.metrics function does."
            )
            raise


class GlobalStepWaiterHook(SleepingHook):
    """Holds the first run back until other workers have trained far enough.

    Args:
        wait_until_step: The global step to wait for.
    """

    def __init__(self, wait_until_step: int) -> None:
        self._wait_until_step = wait_until_step

    def begin(self) -> None:
        self._require_global_step()
        self._worker_is_started = self._wait_until_step <= 0

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        if not self._worker_is_started:
            logger.info(
                "Waiting for global step %d before starting training.", self._wait_until_step
            )
            while run_context.session.run(self._global_step_tensor) < self._wait_until_step:
                time.sleep(_POLL_SECS)
            self._worker_is_started = True
        return None

    def _alarm(self) -> Alarm | None:
        return Alarm() if self._worker_is_started else None
