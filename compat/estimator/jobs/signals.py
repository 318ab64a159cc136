"""How a cluster's tasks learn that the chief is done: through their model directory."""

from __future__ import annotations

import contextlib
import math
import os
import time
import uuid
from collections.abc import Callable, Iterator

import tensorflow as tf

from compat import train
from compat.train import checkpoints
from compat.train.checkpoints import files
from compat.train.loop.schedule import Alarm, SleepingHook

POLL_SECS = 0.5
_DONE = "done"
_WORKER = "worker-"


class Signals:
    """One task's view of the folder `.tasks`.

    A "done" that was there when the task started may be from an earlier run. It counts at once if
    the job has reached `max_steps`, and else when no chief has removed it for `patience_secs`.
    """

    def __init__(self, model_dir: str, max_steps: int | None, patience_secs: float) -> None:
        self._folder = os.path.join(model_dir, ".tasks")
        self._old = self._read()
        self._complete = bool(max_steps and checkpoints.latest_step(model_dir) >= max_steps)
        self._trusted_from = time.monotonic() + patience_secs

    def chief_is_done(self) -> bool:
        mark = self._read()
        if mark is None or self._complete:
            return self._complete
        return mark != self._old or time.monotonic() >= self._trusted_from

    def chief_may_be_done(self) -> bool:
        return self._read() is not None

    def workers_have_left(self) -> bool:
        return not any(name.startswith(_WORKER) for name in files.names_in(self._folder))

    @contextlib.contextmanager
    def as_chief(self) -> Iterator[None]:
        """A chief that fails says nothing, so that the others wait for its restart."""
        files.remove(os.path.join(self._folder, _DONE))
        yield
        self._write(_DONE)

    @contextlib.contextmanager
    def as_worker(self, index: int) -> Iterator[None]:
        """Asks the parameter servers to stay."""
        self._write(f"{_WORKER}{index}")
        try:
            yield
        finally:
            files.remove(os.path.join(self._folder, f"{_WORKER}{index}"))

    def _read(self) -> bytes | None:
        with contextlib.suppress(tf.errors.NotFoundError):
            return files.read(os.path.join(self._folder, _DONE))
        return None

    def _write(self, name: str) -> None:
        tf.io.gfile.makedirs(self._folder)
        files.write_atomically(os.path.join(self._folder, name), uuid.uuid4().hex.encode())


def wait_until(condition: Callable[[], bool], limit_secs: float = math.inf) -> None:
    deadline = time.monotonic() + limit_secs
    while not condition() and (left := deadline - time.monotonic()) > 0:
        time.sleep(min(POLL_SECS, left))


class StopWithChiefHook(SleepingHook):
    def __init__(self, signals: Signals) -> None:
        self._signals = signals
        self._due = 0.0

    def after_run(
        self, run_context: train.SessionRunContext, run_values: train.SessionRunValues
    ) -> None:
        if time.time() >= self._due:
            self._wake(run_context)

    def _alarm(self) -> Alarm | None:
        return Alarm(time=self._due)

    def _wake(self, run_context: train.SessionRunContext) -> None:
        self._due = time.time() + POLL_SECS
        if self._signals.chief_is_done():
            run_context.request_stop()
