"""Models that ignore their features and learn the average label, to compare others with."""

from __future__ import annotations

import tensorflow as tf

from compat._types import Features, OptimizerLike
from compat.estimator.canned import model, networks
from compat.estimator.config.arguments import Path
from compat.estimator.config.run_config import RunConfig
from compat.estimator.estimator import Estimator
from compat.estimator.heads import single, v1
from compat.estimator.heads.base import SUM_OVER_BATCH_SIZE
from compat.estimator.heads.checks import WeightColumn
from compat.estimator.heads.classification import Vocabulary
from compat.estimator.heads.v1 import AnyHead

__all__ = [
    "BaselineClassifier",
    "BaselineClassifierV2",
    "BaselineEstimator",
    "BaselineEstimatorV2",
    "BaselineRegressor",
    "BaselineRegressorV2",
]

_LEARNING_RATE = 0.3


class _BiasTower(model.Tower):
    scope = "baseline"

    def __init__(self, optimizer: OptimizerLike, *, v1: bool) -> None:
        super().__init__(v1, [], optimizer, _LEARNING_RATE)

    def logits(self, features: Features, mode: str, units: int, config: RunConfig) -> tf.Tensor:
        return networks.constant(features, units)


class BaselineClassifierV2(Estimator):
    """Learns how common each class is.

    Args:
        n_classes: 2 gives a `BinaryClassHead`, and more a `MultiClassHead`.
        weight_column, label_vocabulary, loss_reduction: As for that head.
        optimizer: As for `LinearClassifier`. A name gets the learning rate 0.3.
        model_dir, config: As for `Estimator`.
    """

    def __init__(
        self,
        model_dir: Path | None = None,
        n_classes: int = 2,
        weight_column: WeightColumn | None = None,
        label_vocabulary: Vocabulary = None,
        optimizer: OptimizerLike = "Ftrl",
        config: RunConfig | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
    ) -> None:
        head = single.binary_or_multi_class_head(
            n_classes, weight_column, label_vocabulary, loss_reduction
        )
        model_fn = model.model_fn(head, _BiasTower(optimizer, v1=False))
        super().__init__(model_fn, model_dir, config)


class BaselineRegressorV2(Estimator):
    """Learns the mean label.

    Args:
        label_dimension, weight_column, loss_reduction: As for `RegressionHead`.
        optimizer: As for `BaselineClassifier`.
        model_dir, config: As for `Estimator`.
    """

    def __init__(
        self,
        model_dir: Path | None = None,
        label_dimension: int = 1,
        weight_column: WeightColumn | None = None,
        optimizer: OptimizerLike = "Ftrl",
        config: RunConfig | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
    ) -> None:
        head = single.RegressionHead(label_dimension, weight_column, loss_reduction)
        model_fn = model.model_fn(head, _BiasTower(optimizer, v1=False))
        super().__init__(model_fn, model_dir, config)


class BaselineEstimatorV2(Estimator):
    """Learns one bias under any `Head`.

    Args:
        head: Gives the width of the logits, the loss, the predictions and the metrics.
        optimizer: As for `BaselineClassifier`.
        model_dir, config: As for `Estimator`.
    """

    def __init__(
        self,
        head: AnyHead,
        model_dir: Path | None = None,
        optimizer: OptimizerLike = "Ftrl",
        config: RunConfig | None = None,
    ) -> None:
        model_fn = model.model_fn(head, _BiasTower(optimizer, v1=False))
        super().__init__(model_fn, model_dir, config)


class BaselineClassifier(Estimator):
    """The `BaselineClassifier` of 1.15, with its optimizers and variable names.

    Args:
        optimizer: A `tf.compat.v1.train` optimizer, a function that makes one, or a name.
        loss_reduction: A `tf.compat.v1.losses.Reduction`. By default, the sum over the batch.
        model_dir, n_classes, weight_column, label_vocabulary, config: As in `compat.estimator`.
    """

    def __init__(
        self,
        model_dir: Path | None = None,
        n_classes: int = 2,
        weight_column: WeightColumn | None = None,
        label_vocabulary: Vocabulary = None,
        optimizer: OptimizerLike = "Ftrl",
        config: RunConfig | None = None,
        loss_reduction: str = v1.SUM,
    ) -> None:
        head = v1._binary_logistic_or_multi_class_head(
            n_classes, weight_column, label_vocabulary, loss_reduction
        )
        model_fn = model.model_fn(head, _BiasTower(optimizer, v1=True))
        super().__init__(model_fn, model_dir, config)


class BaselineRegressor(Estimator):
    """The `BaselineRegressor` of 1.15, with its optimizers and variable names.

    Args:
        optimizer: A `tf.compat.v1.train` optimizer, a function that makes one, or a name.
        loss_reduction: A `tf.compat.v1.losses.Reduction`. By default, the sum over the batch.
        model_dir, label_dimension, weight_column, config: As in `compat.estimator`.
    """

    def __init__(
        self,
        model_dir: Path | None = None,
        label_dimension: int = 1,
        weight_column: WeightColumn | None = None,
        optimizer: OptimizerLike = "Ftrl",
        config: RunConfig | None = None,
        loss_reduction: str = v1.SUM,
    ) -> None:
        head = v1._regression_head(weight_column, label_dimension, loss_reduction)
        model_fn = model.model_fn(head, _BiasTower(optimizer, v1=True))
        super().__init__(model_fn, model_dir, config)


class BaselineEstimator(Estimator):
    """The `BaselineEstimator` of 1.15, with its optimizers and variable names.

    Args:
        head: A head of either flavour.
        optimizer: A `tf.compat.v1.train` optimizer, a function that makes one, or a name.
        model_dir, config: As in `compat.estimator`.
    """

    def __init__(
        self,
        head: AnyHead,
        model_dir: Path | None = None,
        optimizer: OptimizerLike = "Ftrl",
        config: RunConfig | None = None,
    ) -> None:
        model_fn = model.model_fn(head, _BiasTower(optimizer, v1=True))
        super().__init__(model_fn, model_dir, config)
