"""Callbacks that act when an evaluated value stops improving."""

from __future__ import annotations

import math
import os
import warnings

import numpy as np

from compat.callbacks.callback import Callback, Logs, StrPath
from compat.callbacks.checks import one_of, whole_number


class _Monitor(Callback):
    _evaluated = True

    def __init__(
        self, monitor: str, mode: str, patience: int, verbose: int, min_delta: float
    ) -> None:
        super().__init__()
        self.monitor = monitor
        self.mode = one_of("mode", mode, ("auto", "min", "max"))
        self.patience = whole_number("patience", patience, least=0)
        self.verbose = verbose
        self.min_delta = abs(min_delta)

    @property
    def _sign(self) -> int:
        """1 if higher is better, and -1 if lower is."""
        if self.mode != "auto":
            return 1 if self.mode == "max" else -1
        known = getattr(self.model, "_rising", {})
        return 1 if known.get(self.monitor, "acc" in self.monitor) else -1

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self._evaluated = False
        self._restart()

    def on_eval_begin(self, logs: Logs | None = None) -> None:
        self._evaluated = True

    def on_train_end(self, logs: Logs | None = None) -> None:
        if not self._evaluated:
            warnings.warn(
                f"{type(self).__name__} acts on evaluations, and there were none. Give fit data to "
                "evaluate on, or as_hook a validate function.",
                stacklevel=2,
            )

    def _restart(self) -> None:
        raise NotImplementedError

    def _improves(self, value: float, best: float) -> bool:
        return self._sign * (value - best) > self.min_delta

    def _read(self, logs: Logs | None) -> float | None:
        if logs is None or self.monitor not in logs:
            warnings.warn(
                f"{type(self).__name__} monitors {self.monitor!r}, but the evaluation's logs hold "
                f"{sorted(logs or ())}.",
                stacklevel=3,
            )
            return None
        return float(np.ravel(logs[self.monitor])[0])


class EarlyStopping(_Monitor):
    """Stops training once `patience` evaluations in a row have brought no improvement.

    As in Paddle, the default `patience=0` stops at the first evaluation, whatever it shows.

    Args:
        monitor: A key of the evaluation's logs. `loss` is that of its last batch.
        mode: `min`, `max`, or `auto`, which maximises names with `acc` in them and Keras metrics
            that are better when higher.
        patience: How many evaluations to wait.
        verbose: Whether to say that it stopped.
        min_delta: A change must exceed this to count.
        baseline: The value to beat at first.
        save_best_model: Whether each improvement is saved, as `best_model` in `save_dir`.
        save_dir: By default, the `save_dir` of `fit`.
    """

    def __init__(
        self,
        monitor: str = "loss",
        mode: str = "auto",
        patience: int = 0,
        verbose: int = 1,
        min_delta: float = 0,
        baseline: float | None = None,
        save_best_model: bool = True,
        *,
        save_dir: StrPath | None = None,
    ) -> None:
        super().__init__(monitor, mode, patience, verbose, min_delta)
        self.baseline = baseline
        self.save_best_model = save_best_model
        self.save_dir = save_dir
        self._restart()

    def _restart(self) -> None:
        self.wait_epoch = self.stopped_epoch = 0
        self.best_value = -self._sign * math.inf if self.baseline is None else self.baseline

    def on_eval_end(self, logs: Logs | None = None) -> None:
        value = self._read(logs)
        if value is None:
            return
        self.stopped_epoch += 1
        self.wait_epoch += 1
        directory = self.save_dir or getattr(self.model, "_save_dir", None)
        if self._improves(value, self.best_value):
            self.best_value, self.wait_epoch = value, 0
            if self.save_best_model and directory:
                self.model.save(os.path.join(directory, "best_model"))
        if self.wait_epoch >= self.patience:
            self.model.stop_training = True
            if self.verbose:
                print(f"Epoch {self.stopped_epoch}: Early stopping.", flush=True)


class ReduceLROnPlateau(_Monitor):
    """Multiplies the learning rate by `factor` after `patience` evaluations without improvement.

    A rate that follows a schedule is left alone, with a warning.

    Args:
        factor: From 0 up to, but not including, 1.
        patience: How many evaluations to wait.
        cooldown: How many evaluations to rest after a change.
        min_lr: The rate never goes below this.
        monitor, verbose, mode, min_delta: As for `EarlyStopping`.

    Raises:
        ValueError: `factor` is out of range.
    """

    def __init__(
        self,
        monitor: str = "loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: int = 1,
        mode: str = "auto",
        min_delta: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0,
    ) -> None:
        super().__init__(monitor, mode, patience, verbose, min_delta)
        if not 0 <= factor < 1:
            raise ValueError(f"factor must be at least 0 and below 1, but is {factor!r}.")
        self.factor = factor
        self.cooldown = whole_number("cooldown", cooldown, least=0)
        self.min_lr = min_lr
        self._restart()

    def _restart(self) -> None:
        self.wait = self.cooldown_counter = self.epoch = 0
        self.best = -self._sign * math.inf

    def on_eval_end(self, logs: Logs | None = None) -> None:
        value, optimizer = self._read(logs), self.model._optimizer
        if value is None:
            return
        if optimizer is None or not isinstance(optimizer._learning_rate, float):
            warnings.warn(
                "ReduceLROnPlateau does nothing without an optimizer whose learning rate is a "
                "float, rather than a schedule.",
                stacklevel=2,
            )
            return
        self.epoch += 1
        self.cooldown_counter = max(self.cooldown_counter - 1, 0)
        if self._improves(value, self.best):
            self.best, self.wait = value, 0
            return
        if self.cooldown_counter:
            return
        self.wait += 1
        if self.wait >= self.patience and optimizer.get_lr() > self.min_lr:
            optimizer.set_lr(max(optimizer.get_lr() * self.factor, self.min_lr))
            self.wait, self.cooldown_counter = 0, self.cooldown
            if self.verbose:
                print(
                    f"Epoch {self.epoch}: ReduceLROnPlateau reducing learning rate to "
                    f"{optimizer.get_lr()}.",
                    flush=True,
                )
