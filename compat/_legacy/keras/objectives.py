"""Loss and metric functions. Keras 2's own reshape, relabel or change the sign of some."""

from collections.abc import Callable

import tensorflow as tf

from compat._legacy.keras import backend
from compat.runtime.internals.keras2.parts import backend as today
from compat.runtime.internals.keras2.parts import v1

Objective = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]


def categorical_crossentropy(
    y_true: tf.Tensor, y_pred: tf.Tensor, from_logits: bool = False, label_smoothing: float = 0
) -> tf.Tensor:
    if label_smoothing:
        classes = tf.cast(tf.shape(y_true)[-1], y_pred.dtype)
        y_true += label_smoothing * (1 / classes - y_true)
    return backend.categorical_crossentropy(y_true, y_pred, from_logits)


def sparse_categorical_crossentropy(
    y_true: tf.Tensor, y_pred: tf.Tensor, from_logits: bool = False, axis: int = -1
) -> tf.Tensor:
    return backend.sparse_categorical_crossentropy(y_true, y_pred, from_logits, axis)


def binary_crossentropy(
    y_true: tf.Tensor, y_pred: tf.Tensor, from_logits: bool = False, label_smoothing: float = 0
) -> tf.Tensor:
    if label_smoothing:
        y_true += label_smoothing * (0.5 - y_true)
    return tf.reduce_mean(backend.binary_crossentropy(y_true, y_pred, from_logits), -1)


def hinge(y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.maximum(1 - y_true * y_pred, 0), -1)


def squared_hinge(y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.nn.relu(1 - y_true * y_pred) ** 2, -1)


def cosine_proximity(y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
    """Returns minus the cosine."""
    return v1.losses.cosine_similarity(y_true, y_pred)


def binary_accuracy(y_true: tf.Tensor, y_pred: tf.Tensor, threshold: float = 0.5) -> tf.Tensor:
    guesses = tf.round(y_pred) if threshold == 0.5 else tf.cast(y_pred > threshold, y_pred.dtype)
    return today.mean(tf.equal(tf.cast(y_true, guesses.dtype), guesses), -1)


def top_k_categorical_accuracy(y_true: tf.Tensor, y_pred: tf.Tensor, k: int = 5) -> tf.Tensor:
    return tf.reduce_mean(v1.metrics.top_k_categorical_accuracy(y_true, y_pred, k))


def sparse_top_k_categorical_accuracy(
    y_true: tf.Tensor, y_pred: tf.Tensor, k: int = 5
) -> tf.Tensor:
    return tf.reduce_mean(v1.metrics.sparse_top_k_categorical_accuracy(y_true, y_pred, k))


def kullback_leibler_divergence(y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
    return v1.losses.kl_divergence(y_true, y_pred)


def logcosh(y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
    return v1.losses.log_cosh(y_true, y_pred)


cosine = cosine_proximity
kld = KLD = kullback_leibler_divergence

__all__ = [
    "KLD",
    "binary_accuracy",
    "binary_crossentropy",
    "categorical_crossentropy",
    "cosine",
    "cosine_proximity",
    "hinge",
    "kld",
    "kullback_leibler_divergence",
    "logcosh",
    "sparse_categorical_crossentropy",
    "sparse_top_k_categorical_accuracy",
    "squared_hinge",
    "top_k_categorical_accuracy",
]


def _find(identifier: object, otherwise: Callable[[object], Objective]) -> Objective:
    if isinstance(identifier, str) and identifier in __all__:
        return v1.utils.get_registered_object(identifier) or globals()[identifier]
    return otherwise(identifier)


def get_loss(identifier: object) -> Objective:
    """Returns the loss that a name, a configuration or a function stands for."""
    return _find(identifier, v1.losses.get)


def get_metric(identifier: object) -> Objective:
    """Returns the metric that a name, a configuration or a function stands for."""
    return _find(identifier, v1.metrics.get)
