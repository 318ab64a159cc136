"""Keras callbacks under a loop of another style."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import keras

from compat.callbacks.adapters.guest import Guest, Run
from compat.callbacks.adapters.keras.view import KerasModelView
from compat.callbacks.callback import Logs
from compat.callbacks.model.steps import Outcome
from compat.callbacks.network.optimizer import OptimizerView

KERAS_PHASE = {"train": "train", "eval": "test", "predict": "predict"}
STOP_FLAG = {"train": "stop_training", "eval": "stop_evaluating", "predict": "stop_predicting"}


class KerasGuest(Guest):
    """Logs are Keras's: floats, with the loss as a mean over the pass so far, and `val_*`."""

    def open(self, run: Run) -> None:
        super().open(run)
        for callback in self.members if run.phase == "train" else ():
            _check_needs(callback, run)
        self._view = KerasModelView(run)
        self._epoch_logs: Logs = {}
        self._start_pass()
        epochs = run.epochs if run.phase == "train" else 1
        self._list = keras.callbacks.CallbackList(
            self.members, model=self._view, verbose=run.verbose, epochs=epochs, steps=run.steps
        )

    def _fire(self, event: str, *arguments: Any) -> None:
        view, run = self._view, self.run
        view.stop_training = view.stop_training or run.stopping()
        asked = getattr(view, STOP_FLAG[run.phase])
        getattr(self._list, event)(*arguments)
        if getattr(view, STOP_FLAG[run.phase]) and not asked:
            run.stop()

    def _start_pass(self) -> None:
        self._logs: Logs = {}
        self._loss_sum = self._examples = 0.0

    def begin(self, phase: str, steps: int | None) -> None:
        self._start_pass()
        self._fire(f"on_{KERAS_PHASE[phase]}_begin")
        if phase == "train" and self._view.epoch_to_resume:
            self.run.start_at(self._view.epoch_to_resume)

    def begin_epoch(self, epoch: int) -> None:
        self._start_pass()
        self._fire("on_epoch_begin", epoch)

    def begin_batch(self, phase: str, index: int) -> Collection[str]:
        self._fire(f"on_{KERAS_PHASE[phase]}_batch_begin", index)
        return ()

    def end_batch(self, phase: str, index: int, outcome: Outcome) -> None:
        logs = {"outputs": outcome.outputs} if phase == "predict" else {}
        if outcome.losses:
            self._loss_sum += sum(map(float, outcome.losses)) * (outcome.size or 1)
            self._examples += outcome.size or 1
            logs["loss"] = self._loss_sum / self._examples
        self._logs = logs | outcome.metrics
        self._fire(f"on_{KERAS_PHASE[phase]}_batch_end", index, self._logs)

    def end_pass(self, epoch: int) -> None:
        self._epoch_logs = dict(self._logs)

    def end_epoch(self, epoch: int) -> None:
        self._fire("on_epoch_end", epoch, self._epoch_logs)

    def end(self, phase: str) -> None:
        if phase == "eval":
            self._epoch_logs |= {f"val_{name}": value for name, value in self._logs.items()}
        logs = {"train": self._epoch_logs, "eval": self._logs, "predict": None}[phase]
        self._fire(f"on_{KERAS_PHASE[phase]}_end", logs)


def _check_needs(callback: keras.callbacks.Callback, run: Run) -> None:
    """Refuses now what would otherwise fail only after an epoch's work."""
    kinds, name = keras.callbacks, type(callback).__name__
    if isinstance(callback, (kinds.LearningRateScheduler, kinds.ReduceLROnPlateau)):
        if run.optimizer is None:
            raise ValueError(
                f"{name} needs the learning rate. Give as_hook optimizer=, or in a graph "
                "learning_rate=, the variable that holds it."
            )
        if OptimizerView(run.optimizer).scheduler is not None:
            raise ValueError(f"{name} cannot set a rate that follows a schedule. Use a float.")
    saves = isinstance(callback, (kinds.ModelCheckpoint, kinds.BackupAndRestore))
    if run.network is None and (saves or getattr(callback, "restore_best_weights", False)):
        raise ValueError(f"{name} needs the model's weights. Pass as_hook(..., model=model).")
    whole = isinstance(callback, kinds.ModelCheckpoint) and not callback.save_weights_only
    if whole and not isinstance(run.network, keras.Layer):
        raise ValueError(
            f"{name} can write a .keras file only of a Keras model. Pass save_weights_only=True "
            "and a path that ends in .weights.h5."
        )
    at_epochs = (kinds.EarlyStopping, kinds.ReduceLROnPlateau, kinds.LearningRateScheduler)
    if isinstance(callback, at_epochs) and not run.has_epochs:
        raise ValueError(f"{name} acts between epochs. Pass as_hook(..., steps_per_epoch=n).")
