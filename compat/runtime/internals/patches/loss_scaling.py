"""Keeps small gradients from vanishing in float16, in a program that knows nothing of it.

The scale is applied and removed within the call that takes the gradients, so clipping, averaging
over towers and hand-written updates all see true gradients. It lives in no collection and needs
no initializer, so checkpoints are the same with and without it.
"""

from __future__ import annotations

import contextlib

import tensorflow as tf

from compat.runtime.internals.patches.gradients import (
    Differentiate,
    Gradient,
    intercept,
    intercepting,
)

# The scale is 2 to the whole part of an exponent.
_FIRST_EXPONENT = 15.0
_LAST_EXPONENT = 24.0
_STEPS_TO_DOUBLE = 2048


def set_default(enabled: bool) -> None:
    """Switches scaling on or off for every graph that the process builds from now on."""
    intercept(_scaled_gradients if enabled else None)


def scope(enabled: bool) -> contextlib.AbstractContextManager[None]:
    """If enabled, scales the gradients that this thread takes in the block."""
    return intercepting(_scaled_gradients) if enabled else contextlib.nullcontext()


def _scaled_gradients(
    losses: list[tf.Tensor],
    starts: list[Gradient],
    sources: list[tf.Variable | tf.Tensor],
    differentiate: Differentiate,
) -> list[Gradient]:
    """Gradients for weights, taken of a scaled loss if there is a GPU.

    A step that overflows halves the scale, and gives zeros. Once the scale is down to 1, what is
    not finite is the program's own, and is passed on.
    """
    scalable = all(tf.is_tensor(loss) and loss.dtype.is_floating for loss in losses)
    trains = sources and all(map(_is_weight, sources))
    if not (scalable and trains and tf.config.get_visible_devices("GPU")):
        return differentiate(starts)

    with tf.name_scope("compat_loss_scale") as prefix:
        handle = tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[], shared_name=prefix)
        exponent = tf.cond(
            tf.raw_ops.VarIsInitializedOp(resource=handle),
            lambda: tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32),
            lambda: tf.constant(_FIRST_EXPONENT),
        )
        scale = 2.0 ** tf.floor(exponent)
        starts = [
            (tf.ones_like(loss) if start is None else tf.convert_to_tensor(start, loss.dtype))
            * tf.cast(scale, loss.dtype.base_dtype)
            for loss, start in zip(losses, starts)
        ]
    gradients = differentiate(starts)
    values = [_values(gradient) for gradient in gradients if gradient is not None]
    if not values:
        return gradients

    with tf.name_scope(prefix):
        finite = tf.reduce_all([tf.reduce_all(tf.math.is_finite(value)) for value in values])
        following = tf.where(finite, exponent + 1 / _STEPS_TO_DOUBLE, tf.floor(exponent) - 1)
        following = tf.clip_by_value(following, 0.0, _LAST_EXPONENT)
        with tf.control_dependencies(
            [tf.raw_ops.AssignVariableOp(resource=handle, value=following)]
        ):
            usable = finite | (exponent < 1)
        return [g if g is None else _unscaled(g, scale, usable) for g in gradients]


def _is_weight(source: tf.Variable | tf.Tensor) -> bool:
    if tf.is_symbolic_tensor(source):
        is_variable = source.op.type in ("Variable", "VariableV2")
    else:
        is_variable = hasattr(source, "trainable")
    return is_variable and not tf.as_dtype(source.dtype).is_complex


def _values(gradient: tf.Tensor | tf.IndexedSlices) -> tf.Tensor:
    return gradient.values if isinstance(gradient, tf.IndexedSlices) else gradient


def _unscaled(
    gradient: tf.Tensor | tf.IndexedSlices, scale: tf.Tensor, usable: tf.Tensor
) -> Gradient:
    values = _values(gradient)
    values = tf.where(usable, values / tf.cast(scale, values.dtype), tf.zeros([], values.dtype))
    if isinstance(gradient, tf.IndexedSlices):
        return tf.IndexedSlices(values, gradient.indices, gradient.dense_shape)
    return values
