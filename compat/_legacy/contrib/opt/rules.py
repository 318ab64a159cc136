"""Optimizers with rules of their own: AddSign, PowerSign, LARS and a variant of Adagrad."""

import contextlib
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import tensorflow as tf

from compat._legacy.contrib.opt.base import Rule, Setting, Update, cast_for, fused, v1
from compat._types import Gradient, IntLike

Decay = Callable[[IntLike | None], tf.Tensor]
"""A factor between 0 and 1, from the global step."""


def _progress(global_step: IntLike | None, decay_steps: int) -> tf.Tensor:
    if global_step is None:
        raise ValueError("A sign_decay_fn needs the global step. Pass global_step to minimize.")
    return tf.minimum(tf.cast(global_step, tf.float32), decay_steps) / decay_steps


def get_linear_decay_fn(decay_steps: int) -> Decay:
    """Returns a decay that falls in a line to zero."""
    return lambda global_step: 1 - _progress(global_step, decay_steps)


def _wave(turns: tf.Tensor) -> tf.Tensor:
    return (1 + tf.cos(2 * math.pi * turns)) / 2


def get_cosine_decay_fn(
    decay_steps: int, num_periods: float = 0.5, zero_after: float | None = None
) -> Decay:
    """Returns a decay that follows a cosine, and is zero from the share `zero_after` onwards."""

    def decay(global_step: IntLike | None) -> tf.Tensor:
        turns = num_periods * _progress(global_step, decay_steps)
        if zero_after is None:
            return _wave(turns)
        return tf.where(2 * turns >= 2 * zero_after, 0.0, _wave(turns))

    return decay


def get_restart_decay_fn(
    decay_steps: int, num_periods: int = 1, zero_after: float | None = None
) -> Decay:
    """Returns a decay that falls along a cosine `num_periods` times."""

    def decay(global_step: IntLike | None) -> tf.Tensor:
        falls = num_periods * _progress(global_step, decay_steps)
        if zero_after is None:
            return _wave(falls % 1 / 2)
        return tf.where(falls >= zero_after, 0.0, _wave(falls % 1 / 2))

    return decay


class _SignOptimizer(Rule, v1.train.Optimizer):
    """Steps further where the gradient's sign agrees with its average's (Bello et al., 2017)."""

    _KERNEL: str
    _STRENGTH: str

    def __init__(
        self, settings: dict[str, Any], sign_decay_fn: Decay | None, use_locking: bool, name: str
    ) -> None:
        super().__init__(use_locking, name)
        self._settings = settings
        self._sign_decay_fn = sign_decay_fn

    def _factor(self, strength: tf.Tensor, agreement: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[Gradient, tf.Variable]],
        global_step: IntLike | None = None,
        name: str | None = None,
    ) -> tf.Operation:
        decay = self._sign_decay_fn
        self._settings["sign_decay"] = decay(global_step) if decay else 1.0
        return super().apply_gradients(grads_and_vars, global_step, name)

    def _create_slots(self, var_list: list[tf.Variable]) -> None:
        for var in var_list:
            self._zeros_slot(var, "m", self.get_name())

    def _settings_for(self, var: tf.Variable) -> dict[str, tf.Tensor]:
        return dict(zip(self._settings, cast_for(var, *self._settings.values())))

    def _update(self, grad: tf.Tensor, var: tf.Variable) -> Update:
        variables = {"var": var, "m": self.get_slot(var, "m")}
        settings = self._settings_for(var)
        return fused(self._KERNEL, variables, **settings, grad=grad, use_locking=self._use_locking)

    def _update_rows(self, grad: tf.Tensor, var: tf.Variable, rows: tf.Tensor) -> Update:
        settings = self._settings_for(var)
        mean = self._averaged_rows(self.get_slot(var, "m"), settings["beta"], rows, grad)
        agreement = settings["sign_decay"] * tf.sign(grad) * tf.sign(mean)
        factor = self._factor(settings[self._STRENGTH], agreement)
        return self._lower_rows(var, rows, settings["lr"] * factor * grad)


class AddSignOptimizer(_SignOptimizer):
    """Scales each step by `alpha + sign(gradient) * sign(average)`."""

    _KERNEL = "ApplyAddSign"
    _STRENGTH = "alpha"

    def __init__(
        self,
        learning_rate: Setting = 0.1,
        alpha: Setting = 1.0,
        beta: Setting = 0.9,
        sign_decay_fn: Decay | None = None,
        use_locking: bool = False,
        name: str = "AddSignOptimizer",
    ) -> None:
        settings = {"lr": learning_rate, "alpha": alpha, "beta": beta}
        super().__init__(settings, sign_decay_fn, use_locking, name)

    def _factor(self, strength: tf.Tensor, agreement: tf.Tensor) -> tf.Tensor:
        return strength + agreement


class PowerSignOptimizer(_SignOptimizer):
    """Scales each step by `base ** (sign(gradient) * sign(average))`."""

    _KERNEL = "ApplyPowerSign"
    _STRENGTH = "logbase"

    def __init__(
        self,
        learning_rate: Setting = 0.1,
        base: float = math.e,
        beta: Setting = 0.9,
        sign_decay_fn: Decay | None = None,
        use_locking: bool = False,
        name: str = "PowerSignOptimizer",
    ) -> None:
        settings = {"lr": learning_rate, "logbase": math.log(base), "beta": beta}
        super().__init__(settings, sign_decay_fn, use_locking, name)

    def _factor(self, strength: tf.Tensor, agreement: tf.Tensor) -> tf.Tensor:
        return tf.exp(strength * agreement)


class LARSOptimizer(Rule, v1.train.Optimizer):
    """Momentum with a rate scaled to each variable's norm (You et al., 2017).

    A variable whose name contains an entry of `skip_list` is neither scaled nor decayed.
    """

    def __init__(
        self,
        learning_rate: Setting,
        momentum: float = 0.9,
        weight_decay: float = 0.0001,
        eeta: float = 0.001,
        epsilon: float = 0.0,
        name: str = "LARSOptimizer",
        skip_list: Sequence[str] | None = None,
        use_nesterov: bool = False,
    ) -> None:
        if momentum < 0 or weight_decay < 0:
            raise ValueError(
                f"Neither momentum={momentum} nor weight_decay={weight_decay} may be negative."
            )
        super().__init__(use_locking=False, name=name)
        self._learning_rate = learning_rate
        self._momentum = momentum
        self._weight_decay = weight_decay
        self._eeta = eeta
        self._epsilon = epsilon
        self._skip_list = skip_list or ()
        self._use_nesterov = use_nesterov

    def _create_slots(self, var_list: list[tf.Variable]) -> None:
        for var in var_list:
            self._zeros_slot(var, "momentum", self.get_name())

    def _update(self, grad: tf.Tensor, var: tf.Variable) -> Update:
        rate, momentum, one = cast_for(var, self._learning_rate, self._momentum, 1)
        if not any(part in var.name for part in self._skip_list):
            size, slope = tf.norm(var), tf.norm(grad)
            trust = self._eeta * size / (slope + self._weight_decay * size + self._epsilon)
            rate *= tf.where((size > 0) & (slope > 0), trust, one)
            grad += self._weight_decay * var
        return fused(
            "ApplyMomentum",
            {"var": var, "accum": self.get_slot(var, "momentum")},
            lr=one,
            grad=rate * grad,
            momentum=momentum,
            use_nesterov=self._use_nesterov,
        )


class RegAdagradOptimizer(Rule, v1.train.AdagradOptimizer):
    """Adagrad that can apply a gradient, such as a regulariser's, without accumulating it."""

    def __init__(
        self,
        learning_rate: Setting,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "RegAdagrad",
    ) -> None:
        super().__init__(learning_rate, initial_accumulator_value, use_locking, name)
        self._accumulating = True

    @contextlib.contextmanager
    def avoid_updating_slots(self) -> Iterator[None]:
        """Updates built in this context leave the accumulators as they are."""
        before, self._accumulating = self._accumulating, False
        try:
            yield
        finally:
            self._accumulating = before

    def _adagrad(
        self, kernel: str, var: tf.Variable, **gradient: tf.Tensor
    ) -> tf.Tensor | tf.Operation:
        return fused(
            kernel,
            {"var": var, "accum": self.get_slot(var, "accumulator")},
            lr=cast_for(var, self._learning_rate)[0],
            **gradient,
            use_locking=self._use_locking,
            update_slots=self._accumulating,
        )

    def _update(self, grad: tf.Tensor, var: tf.Variable) -> Update:
        return self._adagrad("ApplyAdagrad", var, grad=grad)

    def _update_rows(self, grad: tf.Tensor, var: tf.Variable, rows: tf.Tensor) -> Update:
        return self._adagrad("SparseApplyAdagrad", var, grad=grad, indices=rows)
