"""`numpy_input_fn`."""

from __future__ import annotations

import numpy as np
import tensorflow as tf

from compat._types import Features, InputFn, Labels
from compat.estimator.inputs.batches import DEFAULT_CAPACITY, Batching, checked

# One array, or arrays by name, with a row for each example.
Arrays = np.ndarray | dict[str, np.ndarray]


def numpy_input_fn(
    x: Arrays,
    y: Arrays | None = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: bool | None = None,
    queue_capacity: int = DEFAULT_CAPACITY,
    num_threads: int = 1,
) -> InputFn:
    """Returns an `input_fn` that gives batches of `x`, or of `(x, y)`.

    It uses no queues, and does not copy the data into the graph.

    Args:
        x, y: Each an array or a dict of arrays. That all have equally many rows is checked when the
            `input_fn` is called.
        batch_size: Batches run on across the ends of epochs, and the last may be smaller.
        num_epochs: None repeats for ever.
        shuffle: Whether each epoch has an order of its own, whatever the seed. It must be given.
        queue_capacity: Has no effect, and any other than the default warns.
        num_threads: Multiplies `num_epochs`.

    Raises:
        ValueError: `shuffle` is not a bool, or `batch_size` is not positive.
    """
    batching = Batching(batch_size, num_epochs, shuffle, queue_capacity, num_threads)

    def input_fn() -> Features | tuple[Features, Labels]:
        if not isinstance(x, dict | np.ndarray):
            raise TypeError(f"x must be a dict or array, given: {type(x).__name__}.")
        if isinstance(x, dict) and isinstance(y, dict) and (both := x.keys() & y.keys()):
            raise ValueError(f"{len(both)} duplicate keys are found in both x and y: {both}.")
        data = _arrays("x", x) if y is None else (_arrays("x", x), _arrays("y", y))
        arrays = tf.nest.flatten(data)
        if len({len(array) for array in arrays}) > 1:
            shapes = tf.nest.map_structure(lambda array: str(array.shape), data)
            raise ValueError(f"Length of tensors in x and y is mismatched. Shapes: {shapes}.")
        return tf.nest.pack_sequence_as(data, batching.tensors(arrays))

    return input_fn


def _arrays(name: str, values: Arrays) -> Arrays:
    if not isinstance(values, dict):
        return checked(name, values)
    if not values:
        raise ValueError(f"{name} cannot be an empty dict.")
    return {key: checked(key, values[key]) for key in sorted(values)}
