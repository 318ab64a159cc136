"""Deals the batches of one input pipeline to a process's replicas, a whole batch to each."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from compat.estimator.building import graphs
from compat.runtime.internals import distribution

raw = tf.raw_ops


class Dealer:
    """Takes what `input_fn` returned. Each of its methods builds the input of one step.

    Attributes:
        hooks: What the input needs in order to start.
    """

    def __init__(self, source: Any, replicas: int) -> None:
        self._replicas = replicas
        self._iterator: Any = None
        self.hooks: list[Any] = []
        if isinstance(source, tf.data.Dataset):
            self._iterator = tf.compat.v1.data.make_initializable_iterator(source)
            self._next: Callable[[], Any] = self._iterator.get_next
            self.hooks.append(graphs.DatasetInitializerHook(self._iterator))
        elif callable(source):
            self._next = source
        else:
            raise ValueError(
                "Under a distribution strategy, input_fn must return a tf.data.Dataset or a "
                f"callable, but it gave {source!r}. Return the dataset rather than its tensors."
            )

    def whole_step(self) -> list[Any]:
        """Fails before any replica has begun unless there is a batch for each."""
        batches = self._in_turn(self._next, self._replicas)
        _hold_seed_places(self._replicas)
        if self._replicas == 1:
            return batches
        leaves = tf.identity_n(tf.nest.flatten(batches, expand_composites=True))
        return tf.nest.pack_sequence_as(batches, leaves, expand_composites=True)

    def while_they_last(self) -> tuple[list[Any], list[Any]]:
        """Fails only if there is no batch at all. What depends on a missing one does not run.

        Also returns, for each replica, None or a tensor that exists only if it has no batch.
        """
        if self._iterator is None:
            return self.whole_step(), [None] * self._replicas
        batches, idle = [self._next()], [None]
        with tf.control_dependencies(ops_of(batches)):
            variants = self._in_turn(self._next_variant, self._replicas - 1)
        for variant in variants:
            absent, present = raw.Switch(data=variant, pred=raw.OptionalHasValue(optional=variant))
            batches.append(distribution.value_in(present, self._iterator.element_spec))
            idle.append(absent)
        return batches, idle

    def in_advance(self) -> tuple[list[Any], tf.Tensor]:
        """Also returns a tensor that fetches the next step's batches, and says if it got them."""
        if self._iterator is None:
            return self.whole_step(), tf.constant(True)
        batches, found = [], []
        for variant in self._in_turn(self._next_variant, self._replicas):
            name = variant.graph.unique_name("next_batch")
            slot = raw.VarHandleOp(dtype=tf.variant, shape=(), shared_name=name)
            with tf.control_dependencies([raw.AssignVariableOp(resource=slot, value=variant)]):
                found.append(raw.OptionalHasValue(optional=variant))
            kept = raw.ReadVariableOp(resource=slot, dtype=tf.variant)
            batches.append(distribution.value_in(kept, self._iterator.element_spec))
        return batches, tf.reduce_all(found)

    def _next_variant(self) -> tf.Tensor:
        return distribution.variant_of(self._iterator.get_next_as_optional())

    @staticmethod
    def _in_turn(take: Callable[[], Any], count: int) -> list[Any]:
        taken: list[Any] = []
        for _ in range(count):
            with tf.control_dependencies(ops_of(taken[-1:])):
                taken.append(take())
        return taken


def _hold_seed_places(replicas: int) -> None:
    """TensorFlow 1.15 seeds a random op with the number of ops before it, and had more here."""
    if tf.compat.v1.get_default_graph().seed is not None:
        for _ in range(14 if replicas == 1 else 5 + 9 * replicas):
            tf.no_op("MultiDeviceIterator")


def ops_of(structure: Any) -> list[tf.Operation]:
    leaves = tf.nest.flatten(structure, expand_composites=True)
    return list(dict.fromkeys(leaf.op for leaf in leaves if tf.is_symbolic_tensor(leaf)))
