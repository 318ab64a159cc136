"""Turns SIGTERM into: finish the step, save, and then do what the signal would have done."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable
from types import FrameType, TracebackType
from typing import Any

import tensorflow as tf

from compat.runtime import interrupts
from compat.runtime.logs import logger
from compat.runtime.op_traits import INPUT_READS

# Half of the time that Kubernetes leaves before it kills, so that there is time left to save.
STEP_GRACE_SECS = 15.0


class TerminationGuard:
    """Holds SIGTERM back while a step is under way, as marked by `with guard:`.

    It does nothing off the main thread, or when the program ignores the signal.
    """

    def __init__(self, save: Callable[[], None]) -> None:
        self.pending = False
        self._save = save
        self._depth = 0
        self._previous: Any = None
        self._pid = os.getpid()  # a forked child inherits the handler, and must not save
        self._active = False

    def install(self) -> None:
        previous = signal.getsignal(signal.SIGTERM)
        if _on_main_thread() and previous not in (signal.SIG_IGN, None):
            self._previous, self._active = previous, True
            signal.signal(signal.SIGTERM, self._handle)
            if previous is signal.SIG_DFL:
                interrupts.grace_secs[signal.SIGTERM] = STEP_GRACE_SECS

    def uninstall(self) -> None:
        self._active = False
        if _on_main_thread() and signal.getsignal(signal.SIGTERM) == self._handle:
            signal.signal(signal.SIGTERM, self._previous)
            interrupts.grace_secs.pop(signal.SIGTERM, None)

    def __enter__(self) -> None:
        self._depth += 1

    def __exit__(self, cls: Any, error: Any, traceback: TracebackType | None) -> None:
        self._depth -= 1
        if self.pending and not self._depth:
            self._finish(save=error is None or _changed_nothing(error))

    def _handle(self, number: int, frame: FrameType | None) -> None:
        self.pending = True
        if not self._depth or os.getpid() != self._pid:
            self._finish(save=True)

    def _finish(self, *, save: bool) -> None:
        self._depth += 1  # a second signal must not interrupt the save
        try:
            if self._active and os.getpid() == self._pid:
                if save:
                    logger.warning("Received SIGTERM: saving a checkpoint.")
                    self._save()
                else:
                    logger.warning(
                        "Received SIGTERM during a step that did not finish: not saving."
                    )
        except Exception:
            logger.exception("The checkpoint could not be saved.")
        finally:
            self._depth -= 1
            self.pending = False
        self._deliver()

    def _deliver(self) -> None:
        if callable(self._previous):
            self._previous(signal.SIGTERM, sys._getframe())
            return
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        if _on_main_thread():
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        else:
            self._active = False  # so that `_handle`, on the main thread, comes straight here
        signal.raise_signal(signal.SIGTERM)


def _changed_nothing(error: BaseException) -> bool:
    """Whether the step failed while taking its input, which comes before any update."""
    if isinstance(error, (tf.errors.OutOfRangeError, StopIteration)):
        return True
    return isinstance(error, tf.errors.OpError) and getattr(error.op, "type", None) in INPUT_READS


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
