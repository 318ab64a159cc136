"""Hooks that end training."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from compat._types import Fetch, SessionLike
from compat.runtime.logs import logger
from compat.train.loop.protocol import SessionRunArgs, SessionRunContext, SessionRunValues
from compat.train.loop.schedule import Alarm, GlobalStepHook, SleepingHook, is_nan


class StopAtStepHook(GlobalStepHook):
    """Stops after the run that takes the global step to a limit.

    Args:
        num_steps: How many steps to take, counted from the first session that the hook sees.
        last_step: The global step at which to stop.

    Raises:
        ValueError: Both are given, or neither.
    """

    def __init__(self, num_steps: int | None = None, last_step: int | None = None) -> None:
        if (num_steps is None) == (last_step is None):
            raise ValueError(
                f"Give exactly one of num_steps and last_step; got {num_steps} and {last_step}."
            )
        self._num_steps = num_steps
        self._last_step: Any = last_step

    def after_create_session(self, session: SessionLike, coord: tf.train.Coordinator) -> None:
        if self._last_step is None:
            self._last_step = session.run(self._global_step_tensor) + self._num_steps

    def _alarm(self) -> Alarm | None:
        return Alarm(step=float(self._last_step))

    def _wake(self, run_context: SessionRunContext) -> None:
        if run_context.session.run(self._global_step_tensor) >= self._last_step:
            run_context.request_stop()


class NanLossDuringTrainingError(RuntimeError):
    """What `NanTensorHook` and `Estimator.train` raise when the loss is NaN."""

    def __str__(self) -> str:
        return super().__str__() or "NaN loss during training."


class NanTensorHook(SleepingHook):
    """Ends training when the loss is NaN.

    Args:
        loss_tensor: A tensor or its name. With native steps, a key of the step's result.
        fail_on_nan_loss: Whether to raise. If False, it warns and requests a stop.

    Raises:
        NanLossDuringTrainingError: From `run`, naming the step.
    """

    def __init__(self, loss_tensor: Fetch, fail_on_nan_loss: bool = True) -> None:
        self._loss_tensor = loss_tensor
        self._fail_on_nan_loss = fail_on_nan_loss

    def begin(self) -> None:
        self._global_step_tensor = tf.compat.v1.train.get_global_step()

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        return SessionRunArgs(self._loss_tensor)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if is_nan(run_values.results):
            self._wake(run_context)

    def _alarm(self) -> Alarm | None:
        nested = tf.nest.is_nested(self._loss_tensor)
        return None if nested else Alarm(nan_in=self._loss_tensor, fatal=self._fail_on_nan_loss)

    def _wake(self, run_context: SessionRunContext) -> None:
        where = ""
        if self._global_step_tensor is not None:
            step = run_context.session.run(self._global_step_tensor)
            where = f" at global step {step - getattr(run_context, '_overrun', 0)}"
        if not self._fail_on_nan_loss:
            logger.warning("Model diverged with loss = NaN%s.", where)
            run_context.request_stop()
            return
        logger.error("Model diverged with loss = NaN.")
        raise NanLossDuringTrainingError(
            f"NaN loss during training{where}. Check the input for NaN, or lower the learning rate."
        )
