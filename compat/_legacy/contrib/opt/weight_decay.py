"""Weight decay that is kept apart from the gradient (Loshchilov and Hutter, 2019)."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any

import tensorflow as tf

from compat._legacy.contrib.opt.base import Setting, cast_for, v1
from compat._types import Gradient, IntLike
from compat.runtime.internals import distribution

_Mixin: Any = object  # The methods that it extends come from the optimizer beside it.


class DecoupledWeightDecayExtension(_Mixin):
    """Listed before an optimizer among a class's bases, shrinks each variable before its update.

    The decay is not multiplied by the learning rate. A sparse gradient decays only its rows.
    """

    def __init__(self, weight_decay: Setting, **kwargs: Any) -> None:
        self._weight_decay = weight_decay
        self._decay_var_list: set[Any] = set()
        super().__init__(**kwargs)

    def minimize(
        self,
        loss: tf.Tensor | Callable[[], tf.Tensor],
        global_step: IntLike | None = None,
        var_list: list[tf.Variable] | None = None,
        gate_gradients: int = v1.train.Optimizer.GATE_OP,
        aggregation_method: tf.AggregationMethod | None = None,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
        grad_loss: tf.Tensor | None = None,
        decay_var_list: list[tf.Variable] | None = None,
    ) -> tf.Operation:
        """Decays `decay_var_list`, by default every variable, and takes a step."""
        gradients = self.compute_gradients(
            loss,
            var_list=var_list,
            gate_gradients=gate_gradients,
            aggregation_method=aggregation_method,
            colocate_gradients_with_ops=colocate_gradients_with_ops,
            grad_loss=grad_loss,
        )
        only = {} if decay_var_list is None else {"decay_var_list": decay_var_list}
        return self.apply_gradients(gradients, global_step=global_step, name=name, **only)

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[Gradient, tf.Variable]],
        global_step: IntLike | None = None,
        name: str | None = None,
        decay_var_list: list[tf.Variable] | None = None,
    ) -> tf.Operation:
        """Decays `decay_var_list`, by default every variable, and applies the gradients."""
        self._decay_var_list = {var.ref() for var in decay_var_list or ()}
        return super().apply_gradients(grads_and_vars, global_step=global_step, name=name)

    def _after_decay(
        self, grad: tf.Tensor, var: tf.Variable, rows: tf.Tensor | None = None
    ) -> AbstractContextManager[None]:
        listed = distribution.container_of(var)
        if self._decay_var_list and self._decay_var_list.isdisjoint([var.ref(), listed.ref()]):
            return tf.control_dependencies([])
        (share,) = cast_for(var, self._weight_decay)
        with tf.control_dependencies([grad]):  # The gradient is that of the undecayed variable.
            if rows is None:
                decay = v1.assign_sub(var, share * var, self._use_locking)
            else:
                decay = v1.scatter_sub(var, rows, share * tf.gather(var, rows), self._use_locking)
        return tf.control_dependencies([decay])

    def _apply_dense(self, grad: tf.Tensor, var: tf.Variable) -> tf.Operation:
        with self._after_decay(grad, var):
            return super()._apply_dense(grad, var)

    def _resource_apply_dense(self, grad: tf.Tensor, var: tf.Variable) -> tf.Operation:
        with self._after_decay(grad, var):
            return super()._resource_apply_dense(grad, var)

    def _apply_sparse(self, grad: tf.IndexedSlices, var: tf.Variable) -> tf.Operation:
        with self._after_decay(grad.values, var, grad.indices):
            return super()._apply_sparse(grad, var)

    def _resource_apply_sparse(
        self, grad: tf.Tensor, var: tf.Variable, indices: tf.Tensor
    ) -> tf.Operation:
        with self._after_decay(grad, var, indices):
            return super()._resource_apply_sparse(grad, var, indices)


def extend_with_decoupled_weight_decay(base_optimizer: type[tf.compat.v1.train.Optimizer]) -> type:
    """Returns a subclass of `base_optimizer` whose first argument is `weight_decay`."""

    class OptimizerWithDecoupledWeightDecay(DecoupledWeightDecayExtension, base_optimizer):
        def __init__(self, weight_decay: Setting, *args: Any, **kwargs: Any) -> None:
            self._weight_decay = weight_decay
            self._decay_var_list = set()
            base_optimizer.__init__(self, *args, **kwargs)

    return OptimizerWithDecoupledWeightDecay


class AdamWOptimizer(DecoupledWeightDecayExtension, v1.train.AdamOptimizer):
    """Adam with decoupled weight decay."""

    def __init__(
        self,
        weight_decay: Setting,
        learning_rate: Setting = 0.001,
        beta1: Setting = 0.9,
        beta2: Setting = 0.999,
        epsilon: Setting = 1e-8,
        use_locking: bool = False,
        name: str = "AdamW",
    ) -> None:
        super().__init__(
            weight_decay,
            learning_rate=learning_rate,
            beta1=beta1,
            beta2=beta2,
            epsilon=epsilon,
            use_locking=use_locking,
            name=name,
        )


class MomentumWOptimizer(DecoupledWeightDecayExtension, v1.train.MomentumOptimizer):
    """Momentum with decoupled weight decay."""

    def __init__(
        self,
        weight_decay: Setting,
        learning_rate: Setting,
        momentum: Setting,
        use_locking: bool = False,
        name: str = "MomentumW",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(
            weight_decay,
            learning_rate=learning_rate,
            momentum=momentum,
            use_locking=use_locking,
            name=name,
            use_nesterov=use_nesterov,
        )
