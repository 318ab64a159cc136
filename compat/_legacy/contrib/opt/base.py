"""One update rule for both reference and resource variables."""

from collections.abc import Callable
from typing import Any, TypeAlias

import tensorflow as tf

from compat._types import FloatLike

# A hyperparameter, or a function that gives its present value.
Setting = FloatLike | Callable[[], FloatLike]
# What has to run for one variable to take its step.
Update: TypeAlias = tf.Operation | tf.Tensor | list[tf.Operation | tf.Tensor]

v1 = tf.compat.v1


def fused(
    kernel: str, variables: dict[str, tf.Variable], **arguments: Any
) -> tf.Tensor | tf.Operation:
    """Calls the training kernel, such as `ApplyAdam`, that suits the kind of `variables`."""
    if tf.__internal__.ops.is_resource_variable(variables["var"]):
        kernel = f"Resource{kernel}"
        variables = {name: variable.handle for name, variable in variables.items()}
    return getattr(tf.raw_ops, kernel)(**variables, **arguments)


def cast_for(var: tf.Variable, *values: Any) -> list[tf.Tensor]:
    """Returns hyperparameters, each a number, a tensor or a function, in the type of `var`."""
    dtype = var.dtype.base_dtype
    numbers = (value() if callable(value) else value for value in values)
    return [tf.cast(tf.convert_to_tensor(number, dtype_hint=dtype), dtype) for number in numbers]


class Rule:
    """Leads an optimizer's four `_apply` methods to `_update` and `_update_rows`."""

    _use_locking: bool

    def _update(self, grad: tf.Tensor, var: tf.Variable) -> Update:
        raise NotImplementedError

    def _update_rows(self, grad: tf.Tensor, var: tf.Variable, rows: tf.Tensor) -> Update:
        """Applies a gradient for the distinct `rows` alone."""
        raise NotImplementedError(
            f"{type(self).__name__} cannot apply the sparse gradient of {var.name}. "
            "Make it dense with tf.convert_to_tensor."
        )

    def _apply_dense(self, grad: tf.Tensor, var: tf.Variable) -> tf.Operation:
        return tf.group(self._update(grad, var))

    def _resource_apply_dense(self, grad: tf.Tensor, var: tf.Variable) -> tf.Operation:
        return tf.group(self._update(grad, var))

    def _apply_sparse(self, grad: tf.IndexedSlices, var: tf.Variable) -> tf.Operation:
        return tf.group(self._update_rows(grad.values, var, grad.indices))

    def _resource_apply_sparse(
        self, grad: tf.Tensor, var: tf.Variable, indices: tf.Tensor
    ) -> tf.Operation:
        return tf.group(self._update_rows(grad, var, indices))

    def _set_rows(
        self, var: tf.Variable, rows: tf.Tensor, values: tf.Tensor
    ) -> tf.Tensor | tf.Operation:
        return v1.scatter_update(var, rows, values, self._use_locking)

    def _lower_rows(
        self, var: tf.Variable, rows: tf.Tensor, steps: tf.Tensor
    ) -> tf.Tensor | tf.Operation:
        return v1.scatter_sub(var, rows, steps, self._use_locking)

    def _averaged_rows(
        self, slot: tf.Variable, decay: tf.Tensor, rows: tf.Tensor, values: tf.Tensor
    ) -> tf.Tensor:
        """Updates a moving average whose other rows see zeros, and returns the new `rows`."""
        decayed = v1.assign(slot, slot * decay, use_locking=self._use_locking)
        with tf.control_dependencies([decayed]):
            updated = v1.scatter_add(slot, rows, (1 - decay) * values, self._use_locking)
        # Gathering straight from a resource variable would not wait for the update.
        return tf.gather(tf.convert_to_tensor(updated), rows)
