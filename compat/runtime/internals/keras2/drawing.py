"""Initial weights as standalone Keras drew them: from NumPy's global generator."""

import copy
import math
from collections.abc import Callable

import numpy as np
import tensorflow as tf
from tf_keras.src.utils import generic_utils

_V1 = tf.compat.v1.initializers
_RANDOM = (_V1.random_normal, _V1.random_uniform, _V1.truncated_normal, _V1.variance_scaling)


def seed_or_next(seed: int | None) -> int:
    """Returns `seed`, or one from NumPy, which is how `np.random.seed` made a run repeatable."""
    return np.random.randint(10_000_000) if seed is None else seed


def initial_value(
    initializer: Callable[..., object], shape: tuple[int, ...], dtype: tf.DType
) -> tf.Tensor:
    """Returns what `initializer`, one of Keras's or the program's own, gives for `shape`."""
    if isinstance(initializer, _RANDOM):
        seeded = copy.copy(initializer)
        seeded.seed = seed_or_next(seeded.seed)
        if isinstance(seeded, _V1.variance_scaling) and len(shape) == 1:
            seeded.scale *= math.sqrt(shape[0] or 1)  # A vector's fan was the root of its length.
        value = seeded(shape, dtype=dtype)
    elif isinstance(initializer, _V1.orthogonal):
        value = initializer.gain * _orthogonal(shape, initializer.seed)
    elif isinstance(initializer, _V1.identity) and len(shape) == 2:
        rows, columns = np.indices(shape) % min(shape)
        value = initializer.gain * (rows == columns)
    elif generic_utils.has_arg(initializer, "dtype"):
        value = initializer(shape, dtype=dtype.name)
    else:
        value = initializer(shape)
    return tf.cast(value, dtype)


def _orthogonal(shape: tuple[int, ...], seed: int | None) -> np.ndarray:
    generator = np.random if seed is None else np.random.RandomState(seed)
    noise = generator.normal(size=(math.prod(shape[:-1]), shape[-1]))
    left, _, right = np.linalg.svd(noise, full_matrices=False)
    return (left if len(noise) >= shape[-1] else right).reshape(shape)
