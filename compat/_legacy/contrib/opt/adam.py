"""Relatives of Adam (Kingma and Ba, 2015). All keep its slots, `m` and `v`."""

import tensorflow as tf

from compat._legacy.contrib.opt.base import Rule, Setting, Update, cast_for, fused, v1
from compat._types import IntLike


class _Adam(Rule, v1.train.AdamOptimizer):
    _NESTEROV = False

    def _moments(self, var: tf.Variable) -> dict[str, tf.Variable]:
        return {"var": var, "m": self.get_slot(var, "m"), "v": self.get_slot(var, "v")}

    def _settings(self, var: tf.Variable) -> dict[str, tf.Tensor]:
        values = (self._lr_t, self._beta1_t, self._beta2_t, self._epsilon_t)
        return dict(zip(("lr", "beta1", "beta2", "epsilon"), cast_for(var, *values)))

    def _update(self, grad: tf.Tensor, var: tf.Variable) -> Update:
        first, second = cast_for(var, *self._get_beta_accumulators())
        return fused(
            "ApplyAdam",
            self._moments(var),
            **self._settings(var),
            beta1_power=first,
            beta2_power=second,
            grad=grad,
            use_locking=self._use_locking,
            use_nesterov=self._NESTEROV,
        )

    def _descend(
        self, var: tf.Variable, rows: tf.Tensor, mean: tf.Tensor, square: tf.Tensor
    ) -> tf.Tensor | tf.Operation:
        """Moves `rows` by the two moments, corrected for their start at zero."""
        rate, epsilon, first, second = cast_for(
            var, self._lr_t, self._epsilon_t, *self._get_beta_accumulators()
        )
        rate *= tf.sqrt(1 - second) / (1 - first)
        return self._lower_rows(var, rows, rate * mean / (tf.sqrt(square) + epsilon))


class LazyAdamOptimizer(_Adam):
    """Adam that, given a sparse gradient, updates the moments of its rows alone."""

    def _update_rows(self, grad: tf.Tensor, var: tf.Variable, rows: tf.Tensor) -> Update:
        _, m, v = self._moments(var).values()
        beta1, beta2 = cast_for(var, self._beta1_t, self._beta2_t)
        mean = beta1 * tf.gather(m, rows) + (1 - beta1) * grad
        square = beta2 * tf.gather(v, rows) + (1 - beta2) * tf.square(grad)
        return [
            self._set_rows(m, rows, mean),
            self._set_rows(v, rows, square),
            self._descend(var, rows, mean, square),
        ]


class NadamOptimizer(_Adam):
    """Adam with Nesterov momentum (Dozat, 2016)."""

    _NESTEROV = True

    def _update_rows(self, grad: tf.Tensor, var: tf.Variable, rows: tf.Tensor) -> Update:
        _, m, v = self._moments(var).values()
        beta1, beta2 = cast_for(var, self._beta1_t, self._beta2_t)
        ahead = beta1 * self._averaged_rows(m, beta1, rows, grad) + (1 - beta1) * grad
        return self._descend(var, rows, ahead, self._averaged_rows(v, beta2, rows, tf.square(grad)))


def _add_moments(optimizer: tf.compat.v1.train.Optimizer, var_list: list[tf.Variable]) -> None:
    for var in var_list:
        for slot in "mv":
            optimizer._zeros_slot(var, slot, optimizer.get_name())


class AdaMaxOptimizer(_Adam):
    """Adam with a decaying maximum of the gradient's size in place of its second moment."""

    def __init__(
        self,
        learning_rate: Setting = 0.001,
        beta1: Setting = 0.9,
        beta2: Setting = 0.999,
        epsilon: Setting = 1e-8,
        use_locking: bool = False,
        name: str = "AdaMax",
    ) -> None:
        super().__init__(learning_rate, beta1, beta2, epsilon, use_locking, name)

    def _create_slots(self, var_list: list[tf.Variable]) -> None:
        beside = min(var_list, key=lambda var: var.name)
        self._power = self._create_non_slot_variable(self._beta1, "beta1_power", beside)
        _add_moments(self, var_list)

    def _update(self, grad: tf.Tensor, var: tf.Variable) -> Update:
        return fused(
            "ApplyAdaMax",
            self._moments(var),
            **self._settings(var),
            beta1_power=cast_for(var, self._power)[0],
            grad=grad,
            use_locking=self._use_locking,
        )

    def _update_rows(self, grad: tf.Tensor, var: tf.Variable, rows: tf.Tensor) -> Update:
        _, m, v = self._moments(var).values()
        rate, beta1, beta2, epsilon = self._settings(var).values()
        mean = beta1 * tf.gather(m, rows) + (1 - beta1) * grad
        peak = tf.maximum(beta2 * tf.gather(v, rows), tf.abs(grad))
        rate /= 1 - cast_for(var, self._power)[0]
        return [
            self._set_rows(m, rows, mean),
            self._set_rows(v, rows, peak),
            self._lower_rows(var, rows, rate * mean / (peak + epsilon)),
        ]

    def _finish(self, update_ops: list[tf.Operation], name_scope: str) -> tf.Operation:
        with tf.control_dependencies(update_ops):
            aged = self._power.assign(self._power * self._beta1_t, use_locking=self._use_locking)
        return tf.group(*update_ops, aged, name=name_scope)


class AdamGSOptimizer(v1.train.AdamOptimizer):
    """Adam that corrects its moments by `global_step`, and so keeps no powers of the betas."""

    def __init__(
        self,
        global_step: IntLike = 0,
        learning_rate: Setting = 0.001,
        beta1: Setting = 0.9,
        beta2: Setting = 0.999,
        epsilon: Setting = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        super().__init__(learning_rate, beta1, beta2, epsilon, use_locking, name)
        self._global_step = global_step

    def _create_slots(self, var_list: list[tf.Variable]) -> None:
        _add_moments(self, var_list)

    def _prepare(self) -> None:
        super()._prepare()
        steps = tf.cast(self._global_step, tf.float32) + 1
        self._powers = (self._beta1_t**steps, self._beta2_t**steps)

    def _get_beta_accumulators(self) -> tuple[tf.Tensor, tf.Tensor]:
        return self._powers

    def _finish(self, update_ops: list[tf.Operation], name_scope: str) -> tf.Operation:
        return tf.group(*update_ops, name=name_scope)


class LazyAdamGSOptimizer(AdamGSOptimizer, LazyAdamOptimizer):
    """`AdamGSOptimizer` with the sparse update of `LazyAdamOptimizer`."""
