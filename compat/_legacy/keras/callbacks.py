"""The callbacks whose arguments or behaviour Keras 2 has changed."""

import os
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from compat._legacy.keras.training.logs import Logs
from compat.runtime.internals.keras2.parts import callbacks_v1, v1

__all__ = ["CallbackList", "EarlyStopping", "History", "ModelCheckpoint", "TensorBoard"]


class CallbackList(v1.callbacks.CallbackList):
    """Passes each event on to `callbacks`."""

    def __init__(
        self,
        callbacks: list[v1.callbacks.Callback] | None = None,
        queue_length: int = 10,
        **kwargs: Any,
    ) -> None:
        super().__init__(callbacks, **kwargs)
        self.queue_length = queue_length


class History(v1.callbacks.History):
    """Records each epoch's logs in `history`."""

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self.epoch: list[int] = []
        self.history = Logs()


class EarlyStopping(v1.callbacks.EarlyStopping):
    """Stops after `patience` epochs without improvement, the first epoch included."""

    best: float

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        value = self.get_monitor_value(logs)
        if value is None:
            return
        if self.baseline is not None:
            bar = [self.best, self.baseline]
            self.best = min(bar) if self.monitor_op == np.less else max(bar)
        if self.monitor_op(value - self.min_delta, self.best):
            self.best, self.best_epoch, self.wait = value, epoch, 0
            self.best_weights = self.model.get_weights() if self.restore_best_weights else None
            return
        self.wait += 1
        if self.wait >= self.patience:
            self.stopped_epoch, self.model.stop_training = epoch, True
            if self.best_weights is not None:
                self.model.set_weights(self.best_weights)

    def on_train_end(self, logs: Logs | None = None) -> None:
        if self.verbose and self.stopped_epoch:
            print(f"Epoch {self.stopped_epoch + 1:05d}: early stopping")


class ModelCheckpoint(v1.callbacks.Callback):
    """Saves the model as HDF5 every `period` epochs, to `filepath` filled in from the logs."""

    def __init__(
        self,
        filepath: str | os.PathLike[str],
        monitor: str = "val_loss",
        verbose: int = 0,
        save_best_only: bool = False,
        save_weights_only: bool = False,
        mode: str = "auto",
        period: int = 1,
    ) -> None:
        super().__init__()
        if mode not in ("auto", "min", "max"):
            warnings.warn(f"mode {mode!r} is not min, max or auto. Using auto.", stacklevel=2)
        rises = mode == "max" or (mode != "min" and ("acc" in monitor or "fmeasure" in monitor))
        self.monitor_op: np.ufunc = np.greater if rises else np.less
        self.best = -np.inf if rises else np.inf
        self.filepath, self.monitor, self.verbose = filepath, monitor, verbose
        self.save_best_only, self.save_weights_only = save_best_only, save_weights_only
        self.period, self.epochs_since_last_save = period, 0

    def on_epoch_end(self, epoch: int, logs: Mapping[str, Any] | None = None) -> None:
        self.epochs_since_last_save = (self.epochs_since_last_save + 1) % max(self.period, 1)
        if self.epochs_since_last_save:
            return
        values = Logs(logs or {}, epoch=epoch + 1)
        path = os.fspath(self.filepath).format_map(values)
        if self.save_best_only:
            value = values.get(self.monitor)
            if value is None:
                warnings.warn(f"Not saving: the logs have no {self.monitor}.", stacklevel=2)
                return
            if not self.monitor_op(value, self.best):
                self._say(epoch, f"{self.monitor} did not improve from {np.mean(self.best):.5f}")
                return
            self.best = value
        self._say(epoch, f"saving model to {path}")
        (self.model.save_weights if self.save_weights_only else self.model.save)(path)

    def _say(self, epoch: int, message: str) -> None:
        if self.verbose:
            print(f"\nEpoch {epoch + 1:05d}: {message}")


class TensorBoard(callbacks_v1.TensorBoard):
    """Writes the logs for TensorBoard, under their own names, and profiles nothing."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"profile_batch": 0, **kwargs})

    def _write_custom_summaries(self, step: int, logs: Mapping[str, Any] | None = None) -> None:
        plain = {name.partition("_")[2]: np.mean(x) for name, x in (logs or {}).items()}
        super()._write_custom_summaries(step, plain)
