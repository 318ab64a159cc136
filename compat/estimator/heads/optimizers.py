"""Reads the `optimizer` argument of a canned Estimator or a head."""

from __future__ import annotations

import copy
import inspect
import sys
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from compat._types import FloatLike, Optimizer, OptimizerLike
from compat.runtime.internals.canned import keras_3_rate
from compat.runtime.internals.patches import interception

__all__ = ["get_optimizer_instance", "get_optimizer_instance_v2"]

# Each name's class in `tf.compat.v1.train`, and in `tf_keras.optimizers.legacy`.
_CLASSES = {
    "Adagrad": ("AdagradOptimizer", "Adagrad"),
    "Adam": ("AdamOptimizer", "Adam"),
    "Ftrl": ("FtrlOptimizer", "Ftrl"),
    "RMSProp": ("RMSPropOptimizer", "RMSprop"),
    "SGD": ("GradientDescentOptimizer", "SGD"),
}
_CLIPPING = ("clipnorm", "clipvalue", "global_clipnorm")
_KERAS_3_ONLY = ("weight_decay", "use_ema", "loss_scale_factor", "gradient_accumulation_steps")


def get_optimizer_instance(
    opt: OptimizerLike, learning_rate: float | None = None
) -> tf.compat.v1.train.Optimizer:
    """Returns the `tf.compat.v1.train.Optimizer` that `opt` names, returns when called, or is."""
    if isinstance(opt, str):
        kind = getattr(tf.compat.v1.train, _classes(opt)[0])
        if not learning_rate:
            raise ValueError(f"The optimizer name {opt!r} needs a learning_rate.")
        return kind(learning_rate=learning_rate)
    optimizer = opt() if callable(opt) else opt
    if not isinstance(optimizer, tf.compat.v1.train.Optimizer):
        raise ValueError(f"optimizer must be a tf.compat.v1.train.Optimizer, given: {optimizer!r}.")
    return optimizer


def get_optimizer_instance_v2(opt: OptimizerLike, learning_rate: float | None = None) -> Optimizer:
    """Returns a new `tf_keras.optimizers.legacy` optimizer like the one `opt` names, makes or is.

    An instance is copied, since an optimizer serves only one graph. A Keras 3 optimizer gives the
    legacy one of the same name and settings.
    """
    from tf_keras.optimizers import legacy

    if isinstance(opt, str):
        return getattr(legacy, _classes(opt)[1])(*[learning_rate] if learning_rate else [])
    # A Keras 3 optimizer only lends its settings, so the Estimator must not adopt its variables.
    with interception.listening(None):
        optimizer = opt() if callable(opt) else opt
        if _is_keras_3(optimizer):
            unused = {id(variable.value) for variable in optimizer.variables}
            saved = tf.compat.v1.get_collection_ref(tf.compat.v1.GraphKeys.GLOBAL_VARIABLES)
            saved[:] = [variable for variable in saved if id(variable) not in unused]
            return _from_keras_3(optimizer)
    _require_legacy(optimizer)
    if callable(opt):
        return optimizer
    if optimizer.weights:
        return type(optimizer).from_config(optimizer.get_config())
    return copy.deepcopy(optimizer)


def portable(opt: OptimizerLike) -> OptimizerLike:
    """Returns `opt` in a form that any graph can use. Call it where `opt` was made."""
    return _from_keras_3(opt) if _is_keras_3(opt) else opt


def keras_step(
    optimizer: Optimizer, loss: tf.Tensor, variables: Sequence[tf.Variable]
) -> tf.Operation:
    """Returns the op with which a Keras optimizer lowers `loss`."""
    if _is_keras_3(optimizer):
        held = [v.value if interception.is_keras_variable(v) else v for v in variables]
        optimizer.apply_gradients(zip(tf.gradients(loss, held), variables))
        return tf.no_op()  # The Estimator gathers the updates of Keras 3, and counts the step.
    _require_legacy(optimizer)
    return optimizer.get_updates(loss, list(variables))[0]


def _classes(name: str) -> tuple[str, str]:
    if name not in _CLASSES:
        raise ValueError(f"Unsupported optimizer name: {name}. Choose from {list(_CLASSES)}.")
    return _CLASSES[name]


def _require_legacy(optimizer: object) -> None:
    from tf_keras.optimizers import legacy

    if not isinstance(optimizer, legacy.Optimizer):
        raise ValueError(
            f"optimizer must come from tf.keras.optimizers.legacy, given: {optimizer!r}. "
            "Those of tf.compat.v1.train belong to tf.compat.v1.estimator."
        )


def _is_keras_3(optimizer: object) -> bool:
    keras = sys.modules.get("keras")
    return keras is not None and isinstance(optimizer, keras.optimizers.Optimizer)


def _from_keras_3(optimizer: Optimizer) -> Optimizer:
    import tf_keras

    name = type(optimizer).__name__
    kind = getattr(tf_keras.optimizers.legacy, name, None)
    lost = [key for key in _KERAS_3_ONLY if getattr(optimizer, key, None)]
    if kind is None or lost or not type(optimizer).__module__.startswith("keras."):
        raise ValueError(
            f"A canned Estimator cannot use the Keras 3 optimizer {name}"
            f"{f' with {lost}' if lost else ''}, which tf_keras.optimizers.legacy lacks. Choose "
            "another, or write a model_fn."
        )
    names = [*inspect.signature(kind).parameters, *_CLIPPING]
    names = [key for key in names if key not in ("name", "kwargs", "learning_rate")]
    settings = {key: getattr(optimizer, key) for key in names}
    return kind(_learning_rate(keras_3_rate(optimizer)), **settings)


def _learning_rate(rate: Any) -> float | Callable[..., FloatLike]:
    """Reads a Keras 3 optimizer's rate: a variable, a schedule or a function."""
    import tf_keras

    keras = sys.modules["keras"]
    if isinstance(rate, keras.optimizers.schedules.LearningRateSchedule):

        class Schedule(tf_keras.optimizers.schedules.LearningRateSchedule):
            def __call__(self, step: tf.Tensor) -> tf.Tensor:
                return rate(step)

        return Schedule()
    if callable(rate):
        return rate
    if interception.is_live(rate.value):
        with interception.eagerly():
            return float(rate.numpy())
    return float(tf.get_static_value(rate.value.initial_value))
