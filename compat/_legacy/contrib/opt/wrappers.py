"""Optimizers that add something to the step of another."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import tensorflow as tf

from compat._legacy.contrib.opt.base import v1
from compat._types import FloatLike, Gradient, IntLike
from compat.runtime.internals.sequence import by_checkpoint_name


class _Wrapper(v1.train.Optimizer):
    def __init__(self, opt: tf.compat.v1.train.Optimizer, use_locking: bool, name: str) -> None:
        super().__init__(use_locking, name)
        self._optimizer = opt

    def compute_gradients(self, *args: Any, **kwargs: Any) -> list[tuple[Gradient, tf.Variable]]:
        return self._optimizer.compute_gradients(*args, **kwargs)

    def get_slot(self, *args: Any, **kwargs: Any) -> tf.Variable | None:
        return self._optimizer.get_slot(*args, **kwargs)

    def get_slot_names(self) -> list[str]:
        return self._optimizer.get_slot_names()

    def variables(self) -> list[Any]:
        return self._optimizer.variables()


class MovingAverageOptimizer(_Wrapper):
    """Keeps a moving average of each variable that `opt` trains, for `swapping_saver` to save."""

    def __init__(
        self,
        opt: tf.compat.v1.train.Optimizer,
        average_decay: FloatLike = 0.9999,
        num_updates: IntLike | None = None,
        sequential_update: bool = True,
    ) -> None:
        super().__init__(opt, False, "MovingAverage")
        self._ema = v1.train.ExponentialMovingAverage(average_decay, num_updates)
        self._sequential_update = sequential_update
        self._averaged: list[Any] = []

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[Gradient, tf.Variable]],
        global_step: IntLike | None = None,
        name: str | None = None,
    ) -> tf.Operation:
        pairs = list(grads_and_vars)
        step = self._optimizer.apply_gradients(pairs, global_step=global_step, name=name)
        trained = [var for grad, var in pairs if grad is not None]
        self._averaged += trained
        with tf.control_dependencies([step] if self._sequential_update else []):
            return tf.group(step, self._ema.apply(trained), name="train_with_avg")

    def swapping_saver(
        self,
        var_list: Sequence[tf.Variable] | Mapping[str, tf.Variable] | None = None,
        name: str = "swapping_saver",
        **kwargs: Any,
    ) -> tf.compat.v1.train.Saver:
        """Returns a Saver that stores each average under its variable's name, and the reverse.

        An ordinary Saver then restores the averages into the model.
        """
        if not self._averaged:
            raise RuntimeError("Call minimize or apply_gradients before swapping_saver.")
        partners = {}
        for var in self._averaged:
            average = self._ema.average(var)
            partners.update({var.ref(): average, average.ref(): var})
        if not isinstance(var_list, dict):
            var_list = by_checkpoint_name(v1.global_variables() if var_list is None else var_list)

        entries = {
            key: list(entry) if _is_partitioned(entry) else entry for key, entry in var_list.items()
        }
        listed = {var.ref() for var in tf.nest.flatten(entries) if isinstance(var, tf.Variable)}

        def swap(var: tf.Variable) -> tf.Variable:
            if not isinstance(var, tf.Variable):
                return var
            partner = partners.get(var.ref(), var)
            if partner.ref() not in listed:
                raise ValueError(f"var_list has {var.name}, so it must have {partner.name} too.")
            return partner

        return v1.train.Saver(tf.nest.map_structure(swap, entries), name=name, **kwargs)


def _is_partitioned(entry: object) -> bool:
    return isinstance(entry, Iterable) and not tf.is_tensor(entry)


class VariableClippingOptimizer(_Wrapper):
    """After each step, limits the norm of the given variables over the given axes."""

    def __init__(
        self,
        opt: tf.compat.v1.train.Optimizer,
        vars_to_clip_dims: Mapping[Any, list[int]],
        max_norm: FloatLike,
        use_locking: bool = False,
        colocate_clip_ops_with_vars: bool = False,
        name: str = "VariableClipping",
    ) -> None:
        super().__init__(opt, use_locking, name)
        self._axes = {var.ref(): list(axes) for var, axes in vars_to_clip_dims.items()}
        self._max_norm = max_norm
        self._colocate = colocate_clip_ops_with_vars

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[Gradient, tf.Variable]],
        global_step: IntLike | None = None,
        name: str | None = None,
    ) -> tf.Operation:
        pairs = list(grads_and_vars)
        with v1.name_scope(name, self.get_name()) as scope:
            step = self._optimizer.apply_gradients(pairs, global_step=global_step)
            with tf.control_dependencies([step]):
                clips = [
                    self._clip(grad, var)
                    for grad, var in pairs
                    if grad is not None and var.ref() in self._axes
                ]
            return tf.group(step, *clips, name=scope)

    def _clip(
        self, grad: tf.Tensor | tf.IndexedSlices, var: tf.Variable
    ) -> tf.Tensor | tf.Operation:
        axes = self._axes[var.ref()]
        with v1.colocate_with(var) if self._colocate else contextlib.nullcontext():
            value = var.read_value()
            if isinstance(grad, tf.IndexedSlices) and 0 not in axes:
                rows = tf.clip_by_norm(tf.gather(value, grad.indices), self._max_norm, axes)
                return v1.scatter_update(var, grad.indices, rows, self._use_locking)
            return var.assign(tf.clip_by_norm(value, self._max_norm, axes), self._use_locking)


def _unless_all_zero(
    update: Callable[..., Any], grad: tf.Tensor | tf.IndexedSlices, *args: Any, **kwargs: Any
) -> tf.Operation:
    values = grad.values if isinstance(grad, tf.IndexedSlices) else grad
    in_use = tf.math.count_nonzero(values) > 0
    return v1.cond(in_use, lambda: tf.group(update(grad, *args, **kwargs)), tf.no_op)


class MultitaskOptimizerWrapper:
    """Changes `opt` to leave a variable and its slots alone when its gradient is all zeros."""

    def __init__(self, opt: tf.compat.v1.train.Optimizer) -> None:
        if not isinstance(opt, v1.train.Optimizer):
            raise TypeError(f"opt must be a tf.train.Optimizer, not {opt!r}.")
        self._opt = opt
        for kind in ("", "_resource"):
            for method in (f"{kind}_apply_dense", f"{kind}_apply_sparse"):
                setattr(opt, method, functools.partial(_unless_all_zero, getattr(opt, method)))

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_opt"), name)


def clip_gradients_by_global_norm(
    gradients_variables: Iterable[tuple[Gradient, tf.Variable]], clip_norm: FloatLike = 20.0
) -> tuple[list[tuple[Any, Any]], tf.Tensor]:
    """Returns the `(gradient, variable)` pairs clipped together, and their norm before that."""
    gradients, variables = zip(*gradients_variables)
    clipped, norm = tf.clip_by_global_norm(gradients, clip_norm)
    return list(zip(clipped, variables)), norm
