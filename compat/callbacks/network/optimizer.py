"""A Keras optimizer as Paddle's callbacks expect to find it in `model._optimizer`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from compat._types import FloatLike, IntLike
from compat.runtime.internals import callbacks as internals

_KerasSchedule: Any = keras.optimizers.schedules.LearningRateSchedule


class SteppedSchedule(_KerasSchedule):
    """A Keras schedule that, while it is held, moves only when `step` is called.

    At other times it follows the optimizer's updates as usual, on from where it was left.
    """

    def __init__(self, schedule: _KerasSchedule, optimizer: keras.Optimizer) -> None:
        self.schedule = schedule
        self._iterations = internals.schedule_clock(optimizer)
        self._held = tf.Variable(False, trainable=False)
        # The position while held, and otherwise its distance from the optimizer's count.
        self._offset = tf.Variable(0, dtype=tf.int64, trainable=False)

    def __call__(self, step: IntLike | None = None) -> tf.Tensor:
        count = tf.cast(self._iterations if step is None else step, tf.int64)
        return self.schedule(self._offset + tf.where(self._held, tf.zeros_like(count), count))

    @property
    def last_epoch(self) -> int:
        """The position in the schedule, under Paddle's name for it."""
        return int(self._offset.numpy() + (0 if self._held.numpy() else self._iterations.numpy()))

    @last_epoch.setter
    def last_epoch(self, position: int) -> None:
        self._offset.assign_add(position - self.last_epoch)

    @property
    def last_lr(self) -> float:
        return _as_float(self())

    def get_lr(self) -> float:
        return self.last_lr

    def step(self) -> None:
        self._offset.assign_add(1)

    def hold(self, held: bool) -> None:
        position = self.last_epoch
        self._held.assign(held)
        self.last_epoch = position

    def get_config(self) -> dict[str, Any]:
        return {"schedule": keras.optimizers.schedules.serialize(self.schedule)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> _KerasSchedule:
        return keras.optimizers.schedules.deserialize(config["schedule"])


class _PolledScheduler:
    """Carries the rate of a scheduler that lives in Python into compiled steps."""

    def __init__(self, scheduler: Callable[[], float]) -> None:
        self.scheduler = scheduler
        self._rate = tf.Variable(float(scheduler()), trainable=False)

    def poll(self) -> None:
        self._rate.assign(float(self.scheduler()))

    def __call__(self) -> tf.Tensor:
        if tf.executing_eagerly():
            self.poll()
        return self._rate.read_value()


class OptimizerView:
    """Adds `get_lr`, `set_lr` and `_learning_rate`. Other attributes are the optimizer's own."""

    keras_optimizer: Any
    first_rate: float | None

    def __init__(self, optimizer: keras.Optimizer) -> None:
        vars(self)["keras_optimizer"] = optimizer
        vars(self)["first_rate"] = None if self.scheduler is not None else self.get_lr()

    def __getattr__(self, name: str) -> Any:
        if name == "keras_optimizer":  # a copy that is still being made
            raise AttributeError(name)
        return getattr(self.keras_optimizer, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "_learning_rate":
            self.set_lr(value)
        else:
            setattr(self.keras_optimizer, name, value)

    @property
    def scheduler(self) -> Any:
        """What decides the rate, or None if it is a plain number."""
        source = internals.rate_source(self.keras_optimizer)
        if isinstance(source, _PolledScheduler):
            return source.scheduler
        return source if callable(source) else None

    @property
    def _learning_rate(self) -> Any:
        return self.get_lr() if self.scheduler is None else self.scheduler

    def get_lr(self) -> float:
        return _as_float(self.keras_optimizer.learning_rate)

    def set_lr(self, value: float) -> None:
        if self.scheduler is not None:
            raise RuntimeError(
                "The learning rate follows a schedule, so it cannot be set. Make the optimizer "
                "with a float learning rate."
            )
        self.keras_optimizer.learning_rate = float(value)

    def take_over_schedule(self) -> None:
        """Puts the optimizer's schedule in the hands of `LRScheduler`."""
        optimizer = self.keras_optimizer
        source = internals.rate_source(optimizer)
        if isinstance(source, _KerasSchedule):
            if not isinstance(source, SteppedSchedule):
                optimizer.learning_rate = SteppedSchedule(source, optimizer)
        elif callable(source) and hasattr(source, "step"):
            optimizer.learning_rate = _PolledScheduler(source)

    def before_update(self) -> None:
        source = internals.rate_source(self.keras_optimizer)
        if isinstance(source, _PolledScheduler):
            source.poll()

    @contextlib.contextmanager
    def schedule_held(self) -> Iterator[None]:
        scheduler = self.scheduler
        hold = scheduler.hold if isinstance(scheduler, SteppedSchedule) else lambda held: None
        hold(True)
        try:
            yield
        finally:
            hold(False)


def _as_float(rate: FloatLike) -> float:
    """0.1 rather than 0.10000000149, which is what float32 makes of it."""
    return float(str(np.asarray(rate)[()]))
