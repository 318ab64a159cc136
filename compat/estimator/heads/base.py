"""`Head`: the interface of 2.15's heads, and the training step that they share."""

from __future__ import annotations

import abc
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from compat._types import Features, Labels, Optimizer
from compat.estimator.config.spec import EstimatorSpec
from compat.estimator.heads import optimizers
from compat.estimator.heads.keys import MetricKeys, with_head_name
from compat.estimator.heads.task import Function

SUM_OVER_BATCH_SIZE = "sum_over_batch_size"


class Head(abc.ABC):
    """Turns a model's logits into its predictions, loss, metrics and `EstimatorSpec`.

    All methods but `create_estimator_spec` also work eagerly. A subclass defines the abstract
    members, and either `create_estimator_spec` or `_create_tpu_estimator_spec`.
    """

    @property
    @abc.abstractmethod
    def name(self) -> str | None:
        """The suffix of this head's metric and summary keys."""

    @property
    @abc.abstractmethod
    def logits_dimension(self) -> int:
        """The size of the last axis of the logits."""

    @property
    @abc.abstractmethod
    def loss_reduction(self) -> str:
        """How the losses of a batch become one number: `"sum"` or `"sum_over_batch_size"`."""

    @abc.abstractmethod
    def loss(
        self,
        labels: Labels,
        logits: tf.Tensor,
        features: Features | None = None,
        mode: str | None = None,
        regularization_losses: Sequence[tf.Tensor] | None = None,
    ) -> tf.Tensor:
        """Returns the scalar to minimise.

        Args:
            labels: The targets, with a row for each row of `logits`.
            logits: Of the shape `[batch, ..., logits_dimension]`.
            features: Needed for a weight column, or a `loss_fn` that takes them.
            mode: One of `ModeKeys`. The built-in heads have one loss for all.
            regularization_losses: Scalars that are added to the loss.

        Raises:
            ValueError: The labels or weights do not fit the logits. What shows only when a graph
                runs raises `InvalidArgumentError` then.
        """

    @abc.abstractmethod
    def predictions(self, logits: tf.Tensor, keys: Sequence[str] | None = None) -> dict[Any, Any]:
        """Returns the predictions from `logits` that are named in `keys`, or all of them."""

    @abc.abstractmethod
    def metrics(self, regularization_losses: Sequence[tf.Tensor] | None = None) -> dict[str, Any]:
        """Returns new Keras 2 metrics by key, with one for any `regularization_losses`."""

    @abc.abstractmethod
    def update_metrics(
        self,
        eval_metrics: dict[str, Any],
        features: Features,
        logits: tf.Tensor,
        labels: Labels,
        mode: str | None = None,
        regularization_losses: Sequence[tf.Tensor] | None = None,
    ) -> dict[str, Any]:
        """Adds a batch to `eval_metrics`, the result of `metrics`, and returns that.

        `features`, `logits`, `labels`, `mode` and `regularization_losses` are as for `loss`.
        """

    def create_estimator_spec(
        self,
        features: Features,
        mode: str,
        logits: tf.Tensor,
        labels: Labels = None,
        optimizer: Optimizer | None = None,
        trainable_variables: Sequence[tf.Variable] | None = None,
        train_op_fn: Function | None = None,
        update_ops: Sequence[tf.Operation] | None = None,
        regularization_losses: Sequence[tf.Tensor] | None = None,
    ) -> EstimatorSpec:
        """Returns what a `model_fn` returns in `mode`.

        Args:
            features, logits, labels, regularization_losses: As for `loss`.
            optimizer: A Keras optimizer, which trains `trainable_variables`.
            train_op_fn: A function from the loss to an op, in place of `optimizer`.
            update_ops: They run with each training step.

        Raises:
            ValueError: Training is given both `optimizer` and `train_op_fn`, or neither.
        """
        return self._create_tpu_estimator_spec(
            features=features,
            mode=mode,
            logits=logits,
            labels=labels,
            optimizer=optimizer,
            trainable_variables=trainable_variables,
            train_op_fn=train_op_fn,
            update_ops=update_ops,
            regularization_losses=regularization_losses,
        ).as_estimator_spec()

    def _create_tpu_estimator_spec(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define create_estimator_spec.")

    def _summary_key(self, key: str) -> str:
        return with_head_name(self.name, key)


def require_one_way_to_train(optimizer: Optimizer | None, train_op_fn: Function | None) -> None:
    """Raises `ValueError` unless exactly one of the two is given."""
    if (optimizer is None) == (train_op_fn is None):
        both = "be None" if optimizer is None else "be set"
        raise ValueError(f"train_op_fn and optimizer cannot both {both}. Training needs just one.")


def share_of_replica(loss: tf.Tensor, reduction: str) -> tf.Tensor:
    """Scales a mean loss, since Keras optimizers add up the gradients of all replicas."""
    replicas = tf.distribute.get_strategy().num_replicas_in_sync
    return loss / replicas if reduction == SUM_OVER_BATCH_SIZE and replicas > 1 else loss


def training_step(
    head: Head,
    loss: tf.Tensor,
    optimizer: Optimizer | None,
    variables: Sequence[tf.Variable] | None,
    train_op_fn: Function | None,
    update_ops: Sequence[tf.Operation] | None,
) -> tf.Operation:
    """Returns the `train_op` for the arguments of `create_estimator_spec`."""
    require_one_way_to_train(optimizer, train_op_fn)
    if not isinstance(update_ops, list | tuple | None):
        raise ValueError(f"update_ops must be a list or a tuple, given: {update_ops!r}.")
    # Checkpoints hold the optimizer's variables under this scope.
    with tf.compat.v1.name_scope(""), tf.compat.v1.name_scope("training"):
        if train_op_fn is not None:
            step = train_op_fn(loss)
        elif isinstance(variables, list | tuple):
            scaled = share_of_replica(loss, head.loss_reduction)
            step = optimizers.keras_step(optimizer, scaled, variables)
        else:
            raise ValueError(
                f"optimizer needs a list of trainable_variables, given: {variables!r}."
            )
        return tf.group(step, *update_ops) if update_ops else step


def penalty(regularization_losses: Sequence[tf.Tensor] | None) -> tf.Tensor | None:
    """Returns the sum of the regularisation losses, or `None` when there are none."""
    if regularization_losses is None or len(regularization_losses) == 0:
        return None
    return tf.add_n(list(regularization_losses))


def summarize(
    head_name: str | None,
    loss: tf.Tensor,
    regularization: tf.Tensor | None,
    average: tf.Tensor | None = None,
) -> None:
    """Adds the training summaries of the losses that are not `None`, outside any name scope."""
    values = {
        MetricKeys.LOSS: loss,
        MetricKeys.LOSS_MEAN: average,
        MetricKeys.LOSS_REGULARIZATION: regularization,
    }
    with tf.compat.v1.name_scope(""):
        for key, value in values.items():
            if value is not None:
                tf.compat.v1.summary.scalar(with_head_name(head_name, key), value)
