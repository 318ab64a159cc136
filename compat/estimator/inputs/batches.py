"""Streams batches from NumPy arrays, without copying the arrays into the graph."""

from __future__ import annotations

import dataclasses
import functools
import numbers
import secrets
from collections.abc import Hashable
from typing import Any

import numpy as np
import numpy.typing as npt
import tensorflow as tf

from compat.runtime.logs import logger, warn_once

DEFAULT_CAPACITY = 1000

_ENDLESS = 1 << 62
# Python is asked for this much at a time, so that most steps never wait for it.
_BLOCK_BYTES = 1 << 20
_BLOCK_ROWS = 4096


@dataclasses.dataclass(frozen=True)
class Batching:
    """The arguments that `numpy_input_fn` and `pandas_input_fn` share."""

    batch_size: int
    num_epochs: int | None
    shuffle: bool | None
    queue_capacity: int | None
    num_threads: int

    def __post_init__(self) -> None:
        if not isinstance(self.shuffle, bool):
            raise ValueError(
                f"shuffle must be provided and explicitly set as boolean, given: {self.shuffle!r}. "
                "Training usually wants True, and evaluation False."
            )
        if not isinstance(self.batch_size, numbers.Integral) or self.batch_size < 1:
            raise ValueError(f"batch_size must be a positive integer, given: {self.batch_size!r}.")
        if self.queue_capacity not in (None, DEFAULT_CAPACITY):
            warn_once("queue_capacity has no effect: shuffle=True shuffles all rows in each epoch.")
        if self.num_threads > 1 and self.num_epochs is not None:
            logger.warning(
                "num_epochs counts for each of num_threads, so the data is read %d times.",
                self.num_epochs * self.num_threads,
            )

    def tensors(self, arrays: list[np.ndarray]) -> list[Any]:
        """Returns the next batch of each array. Batches run on across the ends of epochs."""
        size = len(arrays[0])
        endless = self.num_epochs is None
        total = _ENDLESS if self.num_epochs is None else size * self.num_epochs * self.num_threads
        row_bytes = max(1, sum(array.nbytes for array in arrays) // size)
        per_block = max(1, min(_BLOCK_ROWS, _BLOCK_BYTES // row_bytes) // self.batch_size)
        block = per_block * self.batch_size
        seed = secrets.randbits(64)

        @functools.lru_cache(maxsize=1)
        def order(first: int, count: int) -> np.ndarray:
            epochs = range(first, first + count)
            return np.concatenate(
                [np.random.default_rng((seed, e)).permutation(size) for e in epochs]
            )

        def take(start: int) -> list[np.ndarray]:
            first, offset = divmod(int(start), size)
            places = offset + np.arange(min(block, total - start))
            rows = order(first, places[-1] // size + 1)[places] if self.shuffle else places % size
            return [array[rows] for array in arrays]

        def read(start: tf.Tensor) -> tuple[Any, ...]:
            values = tf.numpy_function(take, [start], [_dtype(a) for a in arrays], stateful=False)
            for value, array in zip(values, arrays):
                value.set_shape([None, *array.shape[1:]])
            return tuple(values)

        options = tf.data.Options()
        options.autotune.enabled = False  # It would call Python from threads of its own.
        options.experimental_optimization.apply_default_optimizations = False
        dataset = tf.data.Dataset.range(0, int(total), block).map(read)
        dataset = dataset.rebatch(self.batch_size, drop_remainder=endless).with_options(options)
        return list(tf.compat.v1.data.make_one_shot_iterator(dataset).get_next())


def _dtype(array: np.ndarray) -> tf.DType:
    return tf.string if array.dtype.kind in "OSU" else tf.as_dtype(array.dtype)


def checked(name: Hashable, values: npt.ArrayLike) -> np.ndarray:
    """Returns `values` as an array of one or more rows that a tensor can hold."""
    if not hasattr(values, "shape"):
        raise TypeError(f"{name!r} must be a NumPy array, given: {type(values).__name__}.")
    array = np.asarray(values)
    if array.ndim == 0 or len(array) == 0:
        raise ValueError(f"{name!r} has no rows: its shape is {array.shape}.")
    if array.dtype.kind == "O":
        kinds = set(map(type, array.flat))
        if odd := sorted(kind.__name__ for kind in kinds if not issubclass(kind, str | bytes)):
            raise TypeError(
                f"{name!r} must hold only numbers or only strings, but it is an object array with "
                f"{', '.join(odd)} values. Fill missing strings with '', or convert it by astype."
            )
    elif array.dtype.kind in "mM":
        raise TypeError(f"{name!r} has the dtype {array.dtype}. Convert times to numbers.")
    return array
