"""`Task`: the mathematics of a head, which both flavours share, and its regression form."""

from __future__ import annotations

import abc
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from compat._types import Features, Labels
from compat.estimator import export
from compat.estimator.config.arguments import call_by_name
from compat.estimator.heads import checks, keys
from compat.estimator.heads.checks import WeightColumn
from compat.estimator.heads.keys import MetricKeys, PredictionKeys
from compat.estimator.heads.measures import LABELS, LOSSES, WEIGHTS, Measure
from compat.runtime.internals.estimator import fn_args

Function = Callable[..., Any]

_Reduction = tf.compat.v1.losses.Reduction


class Scored(NamedTuple):
    """A batch's labels as numbers, with the loss and the weight of each example."""

    labels: tf.Tensor
    losses: tf.Tensor
    weights: tf.Tensor | float

    def total(self, reduction: str, collection: str | None = None) -> tf.Tensor:
        """Returns the scalar loss under one of `tf.compat.v1.losses.Reduction`."""
        losses, weights = self.losses, self.weights
        if tf.is_tensor(weights) and reduction in (_Reduction.SUM, _Reduction.SUM_OVER_BATCH_SIZE):
            # Spares each step a second check of the weights' shape.
            losses, weights = losses * weights, 1.0
        return tf.compat.v1.losses.compute_weighted_loss(
            losses, weights, loss_collection=collection, reduction=reduction
        )

    def beside(self, predictions: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        """Returns everything that a `Measure` can read."""
        return {**predictions, LABELS: self.labels, LOSSES: self.losses, WEIGHTS: self.weights}


class Task(abc.ABC):
    """What is predicted from logits of `width` columns, and how it is scored."""

    loss_per_logit = False

    def __init__(
        self, width: int, weight_column: WeightColumn | None, loss_fn: Function | None
    ) -> None:
        if loss_fn is not None:
            names = set(fn_args(loss_fn))
            if names - {"features", "loss_reduction"} != {"labels", "logits"}:
                raise ValueError(
                    "loss_fn must take labels and logits, and may take features. Its arguments "
                    f"are {sorted(names)}."
                )
        self.width = width
        self.weight_column = weight_column
        self.loss_fn = loss_fn
        self.measures = {MetricKeys.LOSS_MEAN: Measure("mean", LOSSES)}

    def predict(self, logits: tf.Tensor) -> dict[str, tf.Tensor]:
        """Returns every prediction by its key."""
        with tf.compat.v1.name_scope("predictions"):
            return self._predictions(checks.logits_of_width(logits, self.width))

    def score(self, features: Features | None, logits: tf.Tensor, labels: Labels) -> Scored:
        """Checks the labels and weights, and compares the logits with them."""
        logits = checks.logits_of_width(logits, self.width)
        labels = self._labels(labels, logits)
        if self.loss_fn is None:
            losses = self._losses(labels, logits)
        else:
            losses = call_by_name(self.loss_fn, labels=labels, logits=logits, features=features)
            width = self.width if self.loss_per_logit else 1
            losses = checks.one_row_each(losses, logits, width, "the result of loss_fn")
        weights = checks.example_weights(features, self.weight_column, logits, self.loss_per_logit)
        return Scored(labels, losses, weights)

    def exports(self, predictions: dict[str, tf.Tensor]) -> dict[str, export.ExportOutput]:
        """Returns the export outputs by signature name."""
        outputs = self._signatures(predictions)
        return {
            keys.DEFAULT_SERVING_KEY: next(iter(outputs.values())),
            **outputs,
            keys.PREDICT_SERVING_KEY: export.PredictOutput(predictions),
        }

    @abc.abstractmethod
    def _predictions(self, logits: tf.Tensor) -> dict[str, tf.Tensor]: ...

    @abc.abstractmethod
    def _labels(self, labels: Labels, logits: tf.Tensor) -> tf.Tensor: ...

    @abc.abstractmethod
    def _losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor: ...

    @abc.abstractmethod
    def _signatures(self, predictions: dict[str, tf.Tensor]) -> dict[str, export.ExportOutput]:
        """Returns the classification and regression outputs, the default one first."""


class Regression(Task):
    """Squared error, or with `loss_fn` and `inverse_link_fn` any generalised linear model."""

    loss_per_logit = True

    def __init__(
        self,
        label_dimension: int,
        weight_column: WeightColumn | None,
        loss_fn: Function | None,
        inverse_link_fn: Function | None,
    ) -> None:
        if label_dimension < 1:
            raise ValueError(f"label_dimension must be 1 or more, given: {label_dimension}.")
        super().__init__(label_dimension, weight_column, loss_fn)
        self._inverse_link_fn = inverse_link_fn
        self.measures[MetricKeys.LABEL_MEAN] = Measure("mean", LABELS)
        self.measures[MetricKeys.PREDICTION_MEAN] = Measure("mean", PredictionKeys.PREDICTIONS)

    def _predictions(self, logits: tf.Tensor) -> dict[str, tf.Tensor]:
        if self._inverse_link_fn is None:
            return {PredictionKeys.PREDICTIONS: logits}
        return {
            PredictionKeys.PREDICTIONS: self._inverse_link_fn(logits),
            PredictionKeys.LOGITS: logits,
        }

    def _labels(self, labels: Labels, logits: tf.Tensor) -> tf.Tensor:
        return tf.cast(checks.dense_labels(labels, logits, self.width), tf.float32)

    def _losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        return tf.math.squared_difference(logits, labels)

    def _signatures(self, predictions: dict[str, tf.Tensor]) -> dict[str, export.ExportOutput]:
        value = predictions[PredictionKeys.PREDICTIONS]
        return {keys.REGRESS_SERVING_KEY: export.RegressionOutput(value)}


def poisson_loss(compute_full_loss: bool) -> Function:
    """Returns the `loss_fn` for counts, whose logits are the logarithm of the rate."""
    return lambda labels, logits: tf.nn.log_poisson_loss(labels, logits, compute_full_loss)


def logistic_loss(labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """The `loss_fn` for labels between 0 and 1."""
    return tf.nn.sigmoid_cross_entropy_with_logits(checks.in_range(labels, 2), logits)
