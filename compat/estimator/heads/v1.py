"""The heads of 1.15, under the private names by which libraries import them."""

from __future__ import annotations

import collections
from collections.abc import Iterable, Sequence
from typing import Any

import tensorflow as tf

from compat._types import Features, Labels
from compat.estimator.config.mode_keys import ModeKeys
from compat.estimator.config.spec import EstimatorSpec
from compat.estimator.heads import base, classification, keys, measures
from compat.estimator.heads.checks import WeightColumn
from compat.estimator.heads.classification import Vocabulary
from compat.estimator.heads.task import Function, Regression, Scored, Task

__all__ = [
    "_CLASSIFY_SERVING_KEY",
    "_DEFAULT_SERVING_KEY",
    "_PREDICT_SERVING_KEY",
    "_REGRESS_SERVING_KEY",
    "LossSpec",
    "_Head",
    "_binary_logistic_head_with_sigmoid_cross_entropy_loss",
    "_binary_logistic_or_multi_class_head",
    "_multi_class_head_with_softmax_cross_entropy_loss",
    "_regression_head",
    "_summary_key",
]

SUM = tf.compat.v1.losses.Reduction.SUM

_CLASSIFY_SERVING_KEY = keys.CLASSIFY_SERVING_KEY
_DEFAULT_SERVING_KEY = keys.DEFAULT_SERVING_KEY
_PREDICT_SERVING_KEY = keys.PREDICT_SERVING_KEY
_REGRESS_SERVING_KEY = keys.REGRESS_SERVING_KEY
_summary_key = keys.with_head_name

LossSpec = collections.namedtuple(
    "LossSpec", "training_loss unreduced_loss weights processed_labels"
)


class _Head:
    """The interface of 1.15's heads. As then, a subclass need define only the members it uses."""

    @property
    def name(self) -> str | None:
        """The suffix of this head's metric and summary keys."""
        raise self._lacks("name")

    @property
    def logits_dimension(self) -> int:
        """The size of the last axis of the logits."""
        raise self._lacks("logits_dimension")

    def create_loss(
        self, features: Features, mode: str, logits: tf.Tensor, labels: Labels
    ) -> LossSpec:
        """Returns the loss of a batch and its ingredients."""
        raise self._lacks("create_loss")

    def create_estimator_spec(
        self,
        features: Features,
        mode: str,
        logits: tf.Tensor,
        labels: Labels = None,
        optimizer: tf.compat.v1.train.Optimizer | None = None,
        train_op_fn: Function | None = None,
        regularization_losses: Sequence[tf.Tensor] | None = None,
    ) -> EstimatorSpec:
        """Returns what a `model_fn` returns in `mode`.

        Training takes a `tf.compat.v1.train.Optimizer`, or a `train_op_fn` from the loss to an op.
        The graph's `UPDATE_OPS` run with each step.
        """
        return self._create_tpu_estimator_spec(
            features, mode, logits, labels, optimizer, train_op_fn, regularization_losses
        ).as_estimator_spec()

    def _create_tpu_estimator_spec(self, *args: Any, **kwargs: Any) -> Any:
        raise self._lacks("create_estimator_spec")

    def _lacks(self, member: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} must define {member}.")


# A head of either flavour.
AnyHead = base.Head | _Head


class TaskHead(_Head):
    """A 1.15 head for a `Task`."""

    def __init__(self, task: Task, loss_reduction: str, name: str | None) -> None:
        reductions = tf.compat.v1.losses.Reduction
        allowed = sorted(set(reductions.all()) - {reductions.NONE})
        if loss_reduction not in allowed:
            raise ValueError(
                f"Invalid loss_reduction: {loss_reduction!r}. Choose from "
                f"tf.compat.v1.losses.Reduction: {allowed}."
            )
        self._task = task
        self._weight_column = task.weight_column
        self._loss_reduction = loss_reduction
        self._name = name

    @property
    def name(self) -> str | None:
        return self._name

    @property
    def logits_dimension(self) -> int:
        return self._task.width

    def create_loss(
        self, features: Features, mode: str, logits: tf.Tensor, labels: Labels
    ) -> LossSpec:
        scored = self._task.score(features, logits, labels)
        total = scored.total(self._loss_reduction, tf.compat.v1.GraphKeys.LOSSES)
        return LossSpec(total, scored.losses, scored.weights, scored.labels)

    def create_estimator_spec(
        self,
        features: Features,
        mode: str,
        logits: tf.Tensor,
        labels: Labels = None,
        optimizer: tf.compat.v1.train.Optimizer | None = None,
        train_op_fn: Function | None = None,
        regularization_losses: Sequence[tf.Tensor] | None = None,
    ) -> EstimatorSpec:
        # Checkpoints hold Adam's powers under this scope.
        with tf.compat.v1.name_scope(self._name, "head"):
            predictions = self._task.predict(logits)
            if mode == ModeKeys.PREDICT:
                outputs = self._task.exports(predictions)
                return EstimatorSpec(mode, predictions, export_outputs=outputs)
            total, losses, weights, labels = self.create_loss(features, mode, logits, labels)
            penalty = base.penalty(regularization_losses)
            loss = total if penalty is None else total + penalty
            if mode == ModeKeys.EVAL:
                tensors = Scored(labels, losses, weights).beside(predictions)
                metrics = self._metrics(tensors, penalty)
                return EstimatorSpec(mode, predictions, loss, eval_metric_ops=metrics)
            step = training_step(loss, optimizer, train_op_fn)
            average = None
            if self._loss_reduction == SUM:
                average = total / tf.reduce_sum(weights * tf.ones_like(losses))
        base.summarize(self._name, loss, penalty, average)
        return EstimatorSpec(mode, predictions, loss, step)

    def _metrics(self, tensors: dict[str, tf.Tensor], penalty: tf.Tensor | None) -> dict[str, Any]:
        with tf.compat.v1.name_scope("metrics"):
            made = {key: measures.streaming(m, tensors) for key, m in self._task.measures.items()}
            if penalty is not None:
                made[keys.MetricKeys.LOSS_REGULARIZATION] = tf.compat.v1.metrics.mean(penalty)
        return {_summary_key(self._name, key): pair for key, pair in made.items()}


def training_step(
    loss: tf.Tensor, optimizer: tf.compat.v1.train.Optimizer | None, train_op_fn: Function | None
) -> tf.Operation:
    """Returns the `train_op` for the arguments of `create_estimator_spec`."""
    base.require_one_way_to_train(optimizer, train_op_fn)
    if train_op_fn is None:
        assert optimizer is not None
        step = optimizer.minimize(loss, global_step=tf.compat.v1.train.get_global_step())
    else:
        step = train_op_fn(loss)
    updates = tf.compat.v1.get_collection(tf.compat.v1.GraphKeys.UPDATE_OPS)
    return tf.group(step, *updates) if updates else step


def _binary_logistic_head_with_sigmoid_cross_entropy_loss(
    weight_column: WeightColumn | None = None,
    thresholds: Iterable[float] | None = None,
    label_vocabulary: Vocabulary = None,
    loss_reduction: str = SUM,
    loss_fn: Function | None = None,
    name: str | None = None,
) -> _Head:
    """Returns the 1.15 counterpart of `BinaryClassHead`."""
    task = classification.Binary(weight_column, thresholds, label_vocabulary, loss_fn)
    return TaskHead(task, loss_reduction, name)


def _multi_class_head_with_softmax_cross_entropy_loss(
    n_classes: int,
    weight_column: WeightColumn | None = None,
    label_vocabulary: Vocabulary = None,
    loss_reduction: str = SUM,
    loss_fn: Function | None = None,
    name: str | None = None,
) -> _Head:
    """Returns the 1.15 counterpart of `MultiClassHead`."""
    task = classification.MultiClass(n_classes, weight_column, label_vocabulary, loss_fn)
    return TaskHead(task, loss_reduction, name)


def _regression_head(
    weight_column: WeightColumn | None = None,
    label_dimension: int = 1,
    loss_reduction: str = SUM,
    loss_fn: Function | None = None,
    inverse_link_fn: Function | None = None,
    name: str | None = None,
) -> _Head:
    """Returns the 1.15 counterpart of `RegressionHead`."""
    task = Regression(label_dimension, weight_column, loss_fn, inverse_link_fn)
    return TaskHead(task, loss_reduction, name)


def _binary_logistic_or_multi_class_head(
    n_classes: int,
    weight_column: WeightColumn | None,
    label_vocabulary: Vocabulary,
    loss_reduction: str,
) -> _Head:
    """Returns the head of a canned classifier."""
    if n_classes == 2:
        task: Task = classification.Binary(weight_column, None, label_vocabulary, None)
    else:
        task = classification.MultiClass(n_classes, weight_column, label_vocabulary, None)
    return TaskHead(task, loss_reduction, None)
