"""Loss scaling as `tf.contrib.mixed_precision` did it."""

import abc
from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

from compat._types import Gradient, IntLike

v1 = tf.compat.v1


class LossScaleManager(abc.ABC):
    @abc.abstractmethod
    def get_loss_scale(self) -> tf.Tensor | tf.Variable:
        """Returns the factor for this step's loss."""

    @abc.abstractmethod
    def update_loss_scale(self, finite_grads: tf.Tensor) -> tf.Operation:
        """Returns an op that takes note of whether this step's gradients were finite."""


class FixedLossScaleManager(LossScaleManager):
    def __init__(self, loss_scale: float) -> None:
        if loss_scale < 1:
            raise ValueError(f"loss_scale must be at least 1, but is {loss_scale}.")
        self._loss_scale = tf.constant(loss_scale, tf.float32)

    def get_loss_scale(self) -> tf.Tensor | tf.Variable:
        return self._loss_scale

    def update_loss_scale(self, finite_grads: tf.Tensor) -> tf.Operation:
        return tf.no_op()


class ExponentialUpdateLossScaleManager(LossScaleManager):
    """Raises the scale after a run of finite steps, and lowers it after enough overflows."""

    def __init__(
        self,
        init_loss_scale: float,
        incr_every_n_steps: int,
        decr_every_n_nan_or_inf: int = 2,
        incr_ratio: float = 2,
        decr_ratio: float = 0.8,
    ) -> None:
        self._limits = incr_every_n_steps, decr_every_n_nan_or_inf
        self._ratios = incr_ratio, decr_ratio
        self._loss_scale = v1.Variable(float(init_loss_scale), False, name="loss_scale")
        self._num_good_steps = v1.Variable(0, False, name="good_steps")
        self._num_bad_steps = v1.Variable(0, False, name="bad_steps")

    def get_loss_scale(self) -> tf.Tensor | tf.Variable:
        return self._loss_scale

    def update_loss_scale(self, finite_grads: tf.Tensor) -> tf.Operation:
        good = tf.where(finite_grads, self._num_good_steps + 1, 0)
        bad = self._num_bad_steps + tf.where(finite_grads, 0, 1)
        rise, fall = good >= self._limits[0], ~finite_grads & (bad >= self._limits[1])
        higher, lower = (self._loss_scale * ratio for ratio in self._ratios)
        scale = tf.where(rise & tf.math.is_finite(higher), higher, self._loss_scale)
        return tf.group(
            self._loss_scale.assign(tf.where(fall, tf.maximum(lower, 1), scale)),
            self._num_good_steps.assign(tf.where(rise | fall, 0, good)),
            self._num_bad_steps.assign(tf.where(rise | fall, 0, bad)),
        )


class LossScaleOptimizer(tf.compat.v1.train.Optimizer):
    """Differentiates a scaled loss, and skips each step whose gradients are not finite."""

    def __init__(
        self, opt: tf.compat.v1.train.Optimizer, loss_scale_manager: LossScaleManager
    ) -> None:
        super().__init__(False, "LossScaleOptimizer")
        self._opt, self._loss_scale_manager = opt, loss_scale_manager

    def compute_gradients(
        self, loss: tf.Tensor | Callable[[], tf.Tensor], *args: Any, **kwargs: Any
    ) -> list[tuple[Gradient, tf.Variable]]:
        scale = self._loss_scale_manager.get_loss_scale()

        def scaled() -> tf.Tensor:
            value = loss() if callable(loss) else loss
            return value * tf.cast(scale, value.dtype.base_dtype)

        def unscaled(gradient: Gradient) -> Gradient:
            if isinstance(gradient, tf.IndexedSlices):
                values = unscaled(gradient.values)
                return tf.IndexedSlices(values, gradient.indices, gradient.dense_shape)
            return None if gradient is None else gradient * tf.cast(1 / scale, gradient.dtype)

        target = scaled if tf.executing_eagerly() else scaled()
        pairs = self._opt.compute_gradients(target, *args, **kwargs)
        return [(unscaled(gradient), variable) for gradient, variable in pairs]

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[Gradient, tf.Variable]],
        global_step: IntLike | None = None,
        name: str | None = None,
    ) -> tf.Operation:
        pairs = list(grads_and_vars)
        values = [getattr(g, "values", g) for g, _ in pairs if g is not None]
        finite = tf.reduce_all([tf.reduce_all(tf.math.is_finite(value)) for value in values])
        step = v1.cond(
            finite, lambda: tf.group(self._opt.apply_gradients(pairs, global_step, name)), tf.no_op
        )
        with tf.control_dependencies([step]):
            return tf.group(step, self._loss_scale_manager.update_loss_scale(finite))
