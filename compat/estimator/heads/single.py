"""The heads of 2.15 that serve one task each."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import tensorflow as tf

from compat._types import Features, Labels, Optimizer
from compat.estimator.config.mode_keys import ModeKeys
from compat.estimator.config.spec import EstimatorSpec
from compat.estimator.heads import base, classification
from compat.estimator.heads.base import SUM_OVER_BATCH_SIZE, Head
from compat.estimator.heads.checks import WeightColumn
from compat.estimator.heads.classification import Vocabulary
from compat.estimator.heads.keys import MetricKeys
from compat.estimator.heads.task import Function, Regression, Task, logistic_loss, poisson_loss

__all__ = [
    "BinaryClassHead",
    "LogisticRegressionHead",
    "MultiClassHead",
    "MultiLabelHead",
    "PoissonRegressionHead",
    "RegressionHead",
    "binary_or_multi_class_head",
]

_REDUCTIONS = {
    "auto": tf.compat.v1.losses.Reduction.SUM_OVER_BATCH_SIZE,
    "sum": tf.compat.v1.losses.Reduction.SUM,
    SUM_OVER_BATCH_SIZE: tf.compat.v1.losses.Reduction.SUM_OVER_BATCH_SIZE,
}


class TaskHead(Head):
    """A `Head` for a `Task`. Its spec comes from its public methods, so overriding those works."""

    def __init__(self, task: Task, loss_reduction: str, name: str | None) -> None:
        if loss_reduction not in _REDUCTIONS:
            raise ValueError(
                f"Invalid loss_reduction: {loss_reduction!r}. Choose from {list(_REDUCTIONS)}; "
                "tf.compat.v1.losses.Reduction belongs to tf.compat.v1.estimator."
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

    @property
    def loss_reduction(self) -> str:
        return self._loss_reduction

    def loss(
        self,
        labels: Labels,
        logits: tf.Tensor,
        features: Features | None = None,
        mode: str | None = None,
        regularization_losses: Sequence[tf.Tensor] | None = None,
    ) -> tf.Tensor:
        with tf.compat.v1.name_scope("losses"):
            scored = self._task.score(features, logits, labels)
            loss = scored.total(_REDUCTIONS[self._loss_reduction])
            penalty = base.penalty(regularization_losses)
            return loss if penalty is None else loss + penalty

    def predictions(self, logits: tf.Tensor, keys: Sequence[str] | None = None) -> dict[Any, Any]:
        known = self._task.predict(logits)
        unknown = [key for key in keys or () if key not in known]
        if unknown:
            raise ValueError(f"This head does not predict {unknown}. Choose from {list(known)}.")
        return {key: known[key] for key in keys or known}

    def metrics(self, regularization_losses: Sequence[tf.Tensor] | None = None) -> dict[str, Any]:
        from compat.estimator.heads import keras_metrics

        with tf.compat.v1.name_scope("metrics"):
            made = {key: keras_metrics.create(m, key) for key, m in self._task.measures.items()}
            if base.penalty(regularization_losses) is not None:
                key = MetricKeys.LOSS_REGULARIZATION
                made[key] = keras_metrics.mean(key)
        return {self._summary_key(key): metric for key, metric in made.items()}

    def update_metrics(  # type: ignore[override]
        self,
        eval_metrics: dict[str, Any],
        features: Features,
        logits: tf.Tensor,
        labels: Labels,
        regularization_losses: Sequence[tf.Tensor] | None = None,
    ) -> dict[str, Any]:
        from compat.estimator.heads import keras_metrics

        tensors = self._task.score(features, logits, labels).beside(self.predictions(logits))
        for key, measure in self._task.measures.items():
            keras_metrics.update(eval_metrics[self._summary_key(key)], measure, tensors)
        if (penalty := base.penalty(regularization_losses)) is not None:
            eval_metrics[self._summary_key(MetricKeys.LOSS_REGULARIZATION)].update_state(penalty)
        return eval_metrics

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
        extra = {"regularization_losses": regularization_losses}
        with tf.compat.v1.name_scope(self._name, "head"):
            predictions = self.predictions(logits)
            if mode == ModeKeys.PREDICT:
                outputs = self._task.exports(predictions)
                return EstimatorSpec(mode, predictions, export_outputs=outputs)
            batch = {"features": features, "logits": logits, "labels": labels, **extra}
            loss = self.loss(mode=mode, **batch)
            if mode == ModeKeys.EVAL:
                metrics = self.update_metrics(eval_metrics=self.metrics(**extra), **batch)
                return EstimatorSpec(mode, predictions, loss, eval_metric_ops=metrics)
        step = base.training_step(
            self, loss, optimizer, trainable_variables, train_op_fn, update_ops
        )
        base.summarize(self._name, loss, base.penalty(regularization_losses))
        return EstimatorSpec(mode, predictions, loss, step)


class BinaryClassHead(TaskHead):
    """One logit for two classes. Labels lie between 0 and 1, or in `label_vocabulary`.

    Args:
        weight_column: The key, or the `numeric_column`, of a feature that weights each example.
        thresholds: Each adds an accuracy, a precision and a recall.
        label_vocabulary: The classes' names, if labels are strings.
        loss_reduction: `sum_over_batch_size` or `sum`.
        loss_fn: Takes `labels`, `logits` and perhaps `features`, and returns each example's loss.
        name: Ends the keys of the metrics and summaries, after a slash.

    Raises:
        ValueError: A threshold is not between 0 and 1, the reduction is unknown, or `loss_fn` takes
            other arguments.
    """

    def __init__(
        self,
        weight_column: WeightColumn | None = None,
        thresholds: Iterable[float] | None = None,
        label_vocabulary: Vocabulary = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        loss_fn: Function | None = None,
        name: str | None = None,
    ) -> None:
        task = classification.Binary(weight_column, thresholds, label_vocabulary, loss_fn)
        super().__init__(task, loss_reduction, name)


class MultiClassHead(TaskHead):
    """A softmax over three or more classes. Labels are ids, or strings in `label_vocabulary`.

    Args:
        n_classes: Also the width of the logits.
        weight_column, label_vocabulary, loss_reduction, loss_fn, name: As for `BinaryClassHead`.

    Raises:
        ValueError: `n_classes` is below 3, or is not the size of the vocabulary.
    """

    def __init__(
        self,
        n_classes: int,
        weight_column: WeightColumn | None = None,
        label_vocabulary: Vocabulary = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        loss_fn: Function | None = None,
        name: str | None = None,
    ) -> None:
        task = classification.MultiClass(n_classes, weight_column, label_vocabulary, loss_fn)
        task.require_whole_vocabulary()
        super().__init__(task, loss_reduction, name)


class MultiLabelHead(TaskHead):
    """A sigmoid for each class. Labels are multi-hot rows, or a `SparseTensor` of ids or names.

    Args:
        n_classes: Also the width of the logits.
        classes_for_class_based_metrics: The ids or names of classes that get metrics of their own.
        thresholds, label_vocabulary, loss_fn: As for `BinaryClassHead`.
        weight_column, loss_reduction, name: Likewise.

    Raises:
        ValueError: `n_classes` is below 2 or is not the size of the vocabulary, or a class is
            unknown.
    """

    def __init__(
        self,
        n_classes: int,
        weight_column: WeightColumn | None = None,
        thresholds: Iterable[float] | None = None,
        label_vocabulary: Vocabulary = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        loss_fn: Function | None = None,
        classes_for_class_based_metrics: Iterable[int | str] | None = None,
        name: str | None = None,
    ) -> None:
        task = classification.MultiLabel(
            n_classes,
            weight_column,
            thresholds,
            label_vocabulary,
            loss_fn,
            classes_for_class_based_metrics,
            predicts_classes=True,
        )
        super().__init__(task, loss_reduction, name)


class RegressionHead(TaskHead):
    """Predicts `label_dimension` values for each example.

    Args:
        loss_fn: Takes `labels`, `logits` and perhaps `features`, and returns a loss for each logit.
            By default it is the squared error.
        inverse_link_fn: Maps logits to predictions.
        weight_column, loss_reduction, name: As for `BinaryClassHead`.
    """

    def __init__(
        self,
        label_dimension: int = 1,
        weight_column: WeightColumn | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        loss_fn: Function | None = None,
        inverse_link_fn: Function | None = None,
        name: str | None = None,
    ) -> None:
        task = Regression(label_dimension, weight_column, loss_fn, inverse_link_fn)
        super().__init__(task, loss_reduction, name)

    def predictions(self, logits: tf.Tensor) -> dict[Any, Any]:  # type: ignore[override]
        """Returns `predictions`, and with an `inverse_link_fn` the `logits` too."""
        return super().predictions(logits)


class PoissonRegressionHead(RegressionHead):
    """Predicts counts as `exp(logits)`. `compute_full_loss` adds the loss's constant term.

    `label_dimension`, `weight_column`, `loss_reduction` and `name` are as for `RegressionHead`.
    """

    def __init__(
        self,
        label_dimension: int = 1,
        weight_column: WeightColumn | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        compute_full_loss: bool = True,
        name: str | None = None,
    ) -> None:
        loss_fn = poisson_loss(compute_full_loss)
        super().__init__(label_dimension, weight_column, loss_reduction, loss_fn, tf.exp, name)


class LogisticRegressionHead(RegressionHead):
    """Predicts a value between 0 and 1 as `sigmoid(logits)`.

    `weight_column`, `loss_reduction` and `name` are as for `RegressionHead`.
    """

    def __init__(
        self,
        weight_column: WeightColumn | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        name: str | None = None,
    ) -> None:
        super().__init__(1, weight_column, loss_reduction, logistic_loss, tf.sigmoid, name)


def binary_or_multi_class_head(
    n_classes: int,
    weight_column: WeightColumn | None,
    label_vocabulary: Vocabulary,
    loss_reduction: str,
) -> Head:
    """Returns the head of a canned classifier."""
    if n_classes == 2:
        return BinaryClassHead(weight_column, None, label_vocabulary, loss_reduction)
    return MultiClassHead(n_classes, weight_column, label_vocabulary, loss_reduction)
