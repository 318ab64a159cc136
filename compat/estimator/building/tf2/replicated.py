"""What becomes of a TF2-style `model_fn` under a distribution strategy."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from compat.estimator.building.tf2.effects import accesses, state_of
from compat.estimator.building.tf2.twins import Recording
from compat.runtime.internals import distribution
from compat.runtime.lowering.pruning import needed_ops

v1 = tf.compat.v1

_TAPED = ("compat", "taped")


class CannotReplicate(NotImplementedError):
    """The `model_fn` relies on updates that Estimator gathers only for a single replica."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"model_fn {what}, which cannot be spread over several replicas. Build the model "
            "inside model_fn from tf_keras layers or tf.Variable and return the optimizer's op as "
            "train_op, or leave out train_distribute and eval_distribute."
        )


class ReplicaRecording(Recording):
    """Leaves one replica's graph as it is written, and refuses state from outside it."""

    @contextlib.contextmanager
    def span(self, kind: str) -> Iterator[None]:
        start = self.graph.version
        yield
        self.spans[kind].append((start, self.graph.version))
        if kind == "gradient":
            self.graph.add_to_collection(_TAPED, True)

    def _note_live_state(self) -> None:
        raise CannotReplicate("uses Keras 3, or a variable that was made outside it")


def complete_step(step: tf.Operation, spec: Any) -> tf.Operation:
    """Checks that a step whose gradients come from a tape trains, and has it count itself."""
    by_hooks = spec.training_hooks and v1.get_collection(v1.GraphKeys.TRAIN_OP)
    if not step.graph.get_collection(_TAPED) or by_hooks:
        return step
    written = set().union(*(accesses(op)[1] for op in needed_ops([step], ())))

    def changes(variable: Any) -> bool:
        return any(id(state_of(part)) in written for part in distribution.components(variable))

    if v1.trainable_variables() and not any(map(changes, v1.trainable_variables())):
        raise CannotReplicate("has a train_op that leaves out its updates")
    if changes(v1.train.get_global_step()):
        return step
    with tf.control_dependencies([step]):
        return tf.group(v1.train.get_global_step().assign_add(1, read_value=False))
