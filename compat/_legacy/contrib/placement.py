"""Ways for `tf.train.replica_device_setter` to choose a variable's parameter server."""

import hashlib
from collections.abc import Callable

import tensorflow as tf


class RandomStrategy:
    """Chooses by a hash of the op's name, so that every worker agrees."""

    def __init__(self, num_ps_tasks: int, seed: int = 0) -> None:
        self._count, self._seed = num_ps_tasks, seed

    def __call__(self, op: tf.Operation) -> int:
        digest = hashlib.md5(f"{op.name}_{self._seed}".encode(), usedforsecurity=False)
        return int.from_bytes(digest.digest(), "big") % self._count


class GreedyLoadBalancingStrategy:
    """Chooses the task with the least load so far."""

    def __init__(self, num_tasks: int, load_fn: Callable[[tf.Operation], float]) -> None:
        self._loads, self._load_fn = [0.0] * num_tasks, load_fn

    def __call__(self, op: tf.Operation) -> int:
        task = self._loads.index(min(self._loads))
        self._loads[task] += self._load_fn(op)
        return task


def byte_size_load_fn(op: tf.Operation) -> int:
    """Returns the size in bytes of a variable's value."""
    if len(op.outputs) != 1:
        raise ValueError(f"Op {op.name} must have a single output.")
    shape, dtype = op.outputs[0].shape, op.outputs[0].dtype
    if dtype == tf.resource or not shape.is_fully_defined():
        shape, dtype = tf.TensorShape(op.get_attr("shape")), op.get_attr("dtype")
    shape.assert_is_fully_defined()
    return shape.num_elements() * dtype.size
