"""Paddle-style callbacks under a loop of another style."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from compat.callbacks.adapters.guest import Guest, Run
from compat.callbacks.builtin.scheduler import LRScheduler
from compat.callbacks.callback import EVENTS, Callback, Logs, StrPath, fire
from compat.callbacks.model.passes import logs_of
from compat.callbacks.model.stateful import ModelState
from compat.callbacks.model.steps import Outcome
from compat.callbacks.network.optimizer import OptimizerView

_BATCH_EVENTS = [event for event in EVENTS if "_batch_" in event]


class PaddleModelView(ModelState):
    """`self.model` for these callbacks. Attributes that it lacks are the network's."""

    def __init__(self, run: Run) -> None:
        self._run = run
        super().__init__(run.network)
        self._rising = run.rising
        self._optimizer = None if run.optimizer is None else OptimizerView(run.optimizer)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.network if "_run" in vars(self) else None, name)

    @property
    def network(self) -> Any:
        self._run.before_reading()
        return self._run.network

    @network.setter
    def network(self, network: Any) -> None:
        self._run.network = network

    def save(self, path: StrPath, training: bool = True) -> None:
        self._require_network()
        super().save(path, training)

    def load(
        self, path: StrPath, skip_mismatch: bool = False, reset_optimizer: bool = False
    ) -> None:
        self._require_network()
        super().load(path, skip_mismatch, reset_optimizer)

    def _require_network(self) -> None:
        if self.network is None:
            raise ValueError(
                "A callback needs the model's weights. Pass as_hook(..., model=model)."
            )


class PaddleGuest(Guest):
    _view: PaddleModelView | None = None

    def per_step_members(self, *, may_sleep: bool) -> list[Any]:
        return [
            callback
            for callback in self.members
            for event in _BATCH_EVENTS
            if (handler := getattr(callback, event, None))
            and getattr(handler, "__func__", None) is not getattr(Callback, event)
        ]

    def open(self, run: Run) -> None:
        self.release()
        super().open(run)
        self._view = view = PaddleModelView(run)
        self._logs: Logs = {}
        for callback in self.members:
            if isinstance(callback, LRScheduler) and run.phase == "train":
                _require_steppable(callback, view._optimizer)
        self._params = {
            "batch_size": run.batch_size,
            "epochs": run.epochs if run.phase == "train" else None,
            "steps": run.steps if run.phase == "train" else None,
            "verbose": run.verbose,
            "metrics": run.metric_names,
        }
        fire(self.members, "set_model", view)
        fire(self.members, "set_params", self._params)

    def _fire(self, event: str, *arguments: Any) -> None:
        """A request to stop takes effect after the epoch, as in Paddle, if there are epochs."""
        view, run = self._view, self.run
        assert view is not None
        view.stop_training = view.stop_training or run.stopping()
        fire(self.members, event, *arguments)
        if view.stop_training and run.phase == "train" and not run.has_epochs:
            run.stop()

    def begin(self, phase: str, steps: int | None) -> None:
        logs = {"steps": steps} | ({"metrics": self.run.metric_names} if phase == "eval" else {})
        self._logs = {}
        self._fire(f"on_{phase}_begin", None if phase == "train" else logs)

    def begin_epoch(self, epoch: int) -> None:
        self._logs = {}
        self._fire("on_epoch_begin", epoch, None)

    def begin_batch(self, phase: str, index: int) -> Collection[str]:
        assert self._view is not None
        self._view.mode = "test" if phase == "predict" else phase
        self._fire(f"on_{phase}_batch_begin", index, self._logs if phase == "predict" else None)
        return () if phase == "predict" else ("loss",)

    def end_batch(self, phase: str, index: int, outcome: Outcome) -> None:
        self._logs = logs_of(outcome, index)
        self._logs |= {k: np.float64(v) for k, v in outcome.metrics.items() if type(v) is float}
        # Keras knows these only once it has seen a batch.
        names = self.run.metric_names
        names += [name for name in outcome.metrics if name not in names]
        self._params["batch_size"] = self._params["batch_size"] or outcome.size
        self._fire(f"on_{phase}_batch_end", index, self._logs)

    def end_pass(self, epoch: int) -> None:
        self._fire("on_epoch_end", epoch, self._logs)

    def end_epoch(self, epoch: int) -> None:
        if self._view is not None and self._view.stop_training:
            self.run.stop()

    def end(self, phase: str) -> None:
        self._fire(f"on_{phase}_end", self._logs)

    def release(self) -> None:
        if self._view is not None:
            self._view._cleanup.close()


def _require_steppable(callback: LRScheduler, optimizer: OptimizerView | None) -> None:
    """Another loop's compiled step cannot be given a new schedule, nor see a Python number."""
    scheduler: Any = None if optimizer is None else optimizer.scheduler
    if isinstance(scheduler, keras.optimizers.schedules.LearningRateSchedule):
        possible = callback.by_step and not hasattr(scheduler, "step")
    elif scheduler is not None:
        possible = isinstance(scheduler(), (tf.Variable, keras.Variable))
    else:
        possible = optimizer is not None
    if not possible:
        raise ValueError(
            "LRScheduler cannot move this learning rate outside Model.fit. A Keras schedule moves "
            "at every step by itself; for a change at every epoch, use a float learning rate and "
            "keras.callbacks.LearningRateScheduler."
        )
