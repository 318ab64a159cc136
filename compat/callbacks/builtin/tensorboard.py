"""A callback that writes the logs for TensorBoard."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
import tensorflow as tf

from compat.callbacks.callback import Callback, Logs


class TensorBoard(Callback):
    """Writes `train/NAME` after each training batch, and `eval/NAME` after each evaluation.

    The event files go to `log_dir`. It takes the place of Paddle's `VisualDL`, and is also exported
    under that name. Training values are plotted against the batch's number, which goes on from the
    optimizer's count of updates, and evaluations against the epoch.
    """

    def __init__(self, log_dir: str | os.PathLike[str]) -> None:
        super().__init__()
        self.log_dir = os.fspath(log_dir)
        self.epoch = self._batches = 0
        self._writer: Any = None
        self._in_fit = False

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self._in_fit = True
        if (optimizer := getattr(self.model, "_optimizer", None)) is not None:
            self._batches = max(self._batches, int(optimizer.iterations.numpy()))
        if hasattr(self.model, "_at_exit"):
            self.model._at_exit(self._close)

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        self.epoch = epoch

    def on_train_batch_end(self, step: int, logs: Logs | None = None) -> None:
        self._write("train", logs, self._batches)
        self._batches += 1

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        if self._writer is not None:
            self._writer.flush()

    def on_eval_end(self, logs: Logs | None = None) -> None:
        self._write("eval", logs, self.epoch)
        self._writer.flush() if self._in_fit else self._close()

    def on_train_end(self, logs: Logs | None = None) -> None:
        self._close()

    def _write(self, group: str, logs: Logs | None, step: int) -> None:
        if self._writer is None:
            self._writer = tf.summary.create_file_writer(self.log_dir)
        with self._writer.as_default(), tf.summary.record_if(True):
            for name, value in (logs or {}).items():
                numbers = np.ravel(value)
                if name in ("step", "batch_size") or numbers.dtype.kind not in "fiu":
                    continue
                for n, number in enumerate(numbers):
                    tf.summary.scalar(f"{group}/{name}" + (f"_{n}" if n else ""), number, step=step)

    def _close(self) -> None:
        self._in_fit = False
        if self._writer is not None:
            self._writer.close()
            self._writer = None
