"""The one `model_fn` behind the Linear, DNN, combined and Baseline Estimators of both flavours.

A model is one or two towers, whose logits add up and feed a head. The flavours differ in their
optimizers and partitioning, and in the scopes that give the optimizers' variables their names.
"""

from __future__ import annotations

import abc
import contextlib
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import tensorflow as tf

from compat._types import (
    FeatureColumn,
    Features,
    Labels,
    ModelFn,
    Optimizer,
    OptimizerLike,
    Partitioner,
)
from compat.estimator.config.arguments import Path
from compat.estimator.config.mode_keys import ModeKeys
from compat.estimator.config.run_config import RunConfig
from compat.estimator.config.spec import EstimatorSpec
from compat.estimator.config.warm_start import WarmStartSettings
from compat.estimator.heads import base, optimizers
from compat.estimator.heads.v1 import AnyHead
from compat.runtime.internals.canned import SharedEmbeddingColumn
from compat.runtime.logs import warn_once

# The checkpoint that a new model starts from, and perhaps which variables it takes.
WarmStart = Path | WarmStartSettings

_Keys = tf.compat.v1.GraphKeys
_BIG_PARTITION_BYTES = 64 << 20


def column_list(feature_columns: Iterable[FeatureColumn] | None) -> list[FeatureColumn]:
    """Reads a `feature_columns` argument once, so that it may be a generator."""
    if isinstance(feature_columns, dict) or hasattr(feature_columns, "name"):
        raise ValueError(f"feature_columns must be a list of columns, given: {feature_columns!r}.")
    return list(feature_columns or ())


def partitioner(config: RunConfig, *, big: bool) -> Partitioner | None:
    """Returns 1.15's default: a part for each parameter server, of 64 MB or more if `big`."""
    servers = config.num_ps_replicas if config else 0
    floor = {"min_slice_size": _BIG_PARTITION_BYTES} if big else {}
    return tf.compat.v1.min_max_variable_partitioner(servers, **floor)


class Tower(abc.ABC):
    """A network with the optimizer that trains it."""

    scope: str

    def __init__(
        self,
        v1: bool,
        feature_columns: list[FeatureColumn],
        optimizer: OptimizerLike,
        learning_rate: float | None,
    ) -> None:
        self.v1 = v1
        self.feature_columns = feature_columns
        self.optimizer = optimizer if v1 else optimizers.portable(optimizer)
        self.learning_rate = learning_rate

    @abc.abstractmethod
    def logits(self, features: Features, mode: str, units: int, config: RunConfig) -> tf.Tensor:
        """Builds the network; the default variable scope is the tower's."""

    def partitioner(self, config: RunConfig) -> Partitioner | None:
        """Returns how the 1.15 flavour splits this tower's variables."""
        return None

    def variable_scope(
        self, config: RunConfig
    ) -> AbstractContextManager[tf.compat.v1.VariableScope]:
        """Returns the tower's scope, to be entered once."""
        if self.v1:
            return tf.compat.v1.variable_scope(self.scope, partitioner=self.partitioner(config))
        return tf.compat.v1.variable_scope(self.scope)

    def new_optimizer(self) -> Optimizer:
        """Returns the optimizer for the default graph."""
        get = optimizers.get_optimizer_instance if self.v1 else optimizers.get_optimizer_instance_v2
        return get(self.optimizer, self.learning_rate)


class _Built(NamedTuple):
    tower: Tower
    logits: tf.Tensor
    variables: list[tf.Variable]


def model_fn(head: AnyHead, *towers: Tower, alone: bool = False) -> ModelFn:
    """Returns the `model_fn`. A tower that is `alone` hands its optimizer to the head."""
    v1 = towers[0].v1

    def canned_model_fn(
        features: Features, labels: Labels, mode: str, config: RunConfig
    ) -> EstimatorSpec:
        earlier_updates = len(tf.compat.v1.get_collection(_Keys.UPDATE_OPS))
        built = []
        with contextlib.ExitStack() as scopes:
            for tower in towers:
                if not v1:
                    _create_shared_embeddings(tower.feature_columns)
                earlier = len(tf.compat.v1.trainable_variables())
                scopes.enter_context(tower.variable_scope(config))
                logits = tower.logits(features, mode, head.logits_dimension, config)
                built.append(_Built(tower, logits, _trained_by(tower, earlier)))
                if not (v1 and alone):  # There, the head and the optimizer share the scope.
                    scopes.close()
            training = {}
            if mode == ModeKeys.TRAIN:
                updates = tf.compat.v1.get_collection(_Keys.UPDATE_OPS)[earlier_updates:]
                training = _training_arguments(head, built, updates, alone)
            logits = built[0].logits if len(built) == 1 else built[0].logits + built[1].logits
            return head.create_estimator_spec(
                features=features, mode=mode, logits=logits, labels=labels, **training
            )

    return canned_model_fn


def _trained_by(tower: Tower, earlier: int) -> list[tf.Variable]:
    """Returns the variables that the tower has just made, or that its first replica did."""
    made = tf.compat.v1.trainable_variables()[earlier:]
    if not tf.distribute.has_strategy():
        return made
    first = tf.compat.v1.get_collection_ref(("compat", "tower", id(tower)))
    first.extend(made)
    return list(first)


def _create_shared_embeddings(feature_columns: Iterable[FeatureColumn]) -> None:
    """Makes the tables of `shared_embeddings` outside any tower, where 2.15 kept them."""
    for column in feature_columns:
        if isinstance(column, SharedEmbeddingColumn):
            table = column.shared_embedding_column_creator.embedding_weights
            if table.trainable:
                # Training it would add optimizer slots, which stored checkpoints lack.
                warn_once(
                    f"As in TensorFlow 2.15, canned Estimators do not train {table.op.name}. Use "
                    "an embedding_column for each feature, or tf.compat.v1.estimator."
                )


def _training_arguments(
    head: AnyHead, built: list[_Built], updates: list[tf.Operation], alone: bool
) -> dict[str, Any]:
    v1 = built[0].tower.v1
    global_step = tf.compat.v1.train.get_or_create_global_step()
    made = [part.tower.new_optimizer() for part in built]
    if not v1:
        made[0].iterations = global_step
    # Heads that users wrote expect the optimizer of their own flavour.
    if alone and v1 != isinstance(head, base.Head):
        state = {} if v1 else {"trainable_variables": built[0].variables, "update_ops": updates}
        return {"optimizer": made[0], **state}

    def v1_step(loss: tf.Tensor) -> tf.Operation:
        if len(built) == 1:
            return tf.group(made[0].minimize(loss, global_step), *updates)
        if any(isinstance(each, tf.compat.v1.train.SyncReplicasOptimizer) for each in made):
            raise ValueError("SyncReplicasOptimizer cannot train a model with two optimizers.")
        steps = [each.minimize(loss, var_list=part.variables) for each, part in zip(made, built)]
        with tf.control_dependencies([*steps, *updates]):
            return tf.compat.v1.assign_add(global_step, 1).op

    def keras_step(loss: tf.Tensor) -> tf.Operation:
        loss = base.share_of_replica(loss, getattr(head, "loss_reduction", "sum"))
        steps = [optimizers.keras_step(o, loss, part.variables) for o, part in zip(made, built)]
        return tf.group(*steps, *updates)

    return {"train_op_fn": v1_step if v1 else keras_step}
