"""Linear models over feature columns."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any

import tensorflow as tf

from compat._types import FeatureColumn, Features, Labels, ModelFn, OptimizerLike, Partitioner
from compat.estimator.canned import model, networks
from compat.estimator.canned.columns import LinearModel
from compat.estimator.canned.model import WarmStart
from compat.estimator.canned.sdca import LinearSDCA
from compat.estimator.config.arguments import Path
from compat.estimator.config.mode_keys import ModeKeys
from compat.estimator.config.run_config import RunConfig
from compat.estimator.config.spec import EstimatorSpec
from compat.estimator.estimator import Estimator
from compat.estimator.heads import single, v1
from compat.estimator.heads.base import SUM_OVER_BATCH_SIZE
from compat.estimator.heads.checks import WeightColumn
from compat.estimator.heads.classification import Binary, Vocabulary
from compat.estimator.heads.task import Regression
from compat.estimator.heads.v1 import AnyHead
from compat.runtime.internals.canned import is_feature_column_v2

__all__ = [
    "LinearClassifier",
    "LinearClassifierV2",
    "LinearEstimator",
    "LinearEstimatorV2",
    "LinearRegressor",
    "LinearRegressorV2",
    "LinearSDCA",
    "linear_logit_fn_builder",
]

_LEARNING_RATE = 0.2


def linear_logit_fn_builder(
    units: int, feature_columns: Iterable[FeatureColumn], sparse_combiner: str = "sum"
) -> Callable[..., Any]:
    """Returns a function from features to the logits of a linear model.

    Args:
        units: The width of the logits.
        feature_columns, sparse_combiner: As for `LinearClassifier`.
    """
    columns = model.column_list(feature_columns)
    return lambda features: networks.linear(features, columns, units, sparse_combiner).logits


class LinearTower(model.Tower):
    """A weighted sum of feature columns."""

    scope = "linear"

    def __init__(
        self,
        feature_columns: Iterable[FeatureColumn] | None,
        optimizer: OptimizerLike | LinearSDCA,
        combiner: str,
        partitioner: Partitioner | None = None,
        *,
        v1: bool,
    ) -> None:
        columns = model.column_list(feature_columns)
        rate = _LEARNING_RATE if optimizer else capped_rate(_LEARNING_RATE, columns)
        super().__init__(v1, columns, optimizer or "Ftrl", rate)
        self.combiner = combiner
        self._partitioner = partitioner

    def partitioner(self, config: RunConfig) -> Partitioner | None:
        return self._partitioner or model.partitioner(config, big=True)

    def summary_scope(self) -> AbstractContextManager[str | None]:
        """Returns the name scope for summaries, which only in 1.15 is the tower's."""
        return contextlib.nullcontext() if self.v1 else tf.compat.v1.name_scope("")

    def network(self, features: Features, units: int) -> LinearModel:
        """Builds the `LinearModel`."""
        may_clip = not isinstance(self.optimizer, str)
        with self.summary_scope():
            return networks.linear(features, self.feature_columns, units, self.combiner, may_clip)

    def logits(self, features: Features, mode: str, units: int, config: RunConfig) -> tf.Tensor:
        return self.network(features, units).logits


def capped_rate(rate: float, columns: list[FeatureColumn]) -> float:
    """Returns `rate`, lowered for a model with very many columns."""
    return min(rate, max(1, len(columns)) ** -0.5)


def _model_fn(head: AnyHead, tower: LinearTower) -> ModelFn:
    sdca = tower.optimizer
    if not isinstance(sdca, LinearSDCA):
        return model.model_fn(head, tower, alone=True)
    task = getattr(head, "_task", None)
    if not isinstance(task, Binary | Regression) or task.width != 1 or task.loss_fn:
        raise ValueError("LinearSDCA trains only binary classifiers and regressors of one value.")
    if tower.combiner != "sum" or not is_feature_column_v2(tower.feature_columns):
        raise ValueError('LinearSDCA needs sparse_combiner="sum" and columns of tf.feature_column.')
    loss_type = "logistic_loss" if isinstance(task, Binary) else "squared_loss"

    def sdca_model_fn(
        features: Features, labels: Labels, mode: str, config: RunConfig
    ) -> EstimatorSpec:
        with contextlib.ExitStack() as scope:
            scope.enter_context(tower.variable_scope(config))
            linear = tower.network(features, 1)
            if not tower.v1:
                scope.close()
            if mode != ModeKeys.TRAIN:
                return head.create_estimator_spec(features, mode, linear.logits, labels)
            assert linear.state is not None  # Only columns of the first kind lack it.
            solver, step = sdca.get_train_step(
                linear.state,
                task.weight_column,
                loss_type,
                tower.feature_columns,
                features,
                task.score(features, linear.logits, labels).labels,
                linear.bias,
                tf.compat.v1.train.get_global_step(),
            )
            return head.create_estimator_spec(
                features,
                mode,
                linear.logits,
                labels,
                train_op_fn=lambda loss: solver.update_weights(tf.group(loss, step)),
            )

    return sdca_model_fn


class LinearClassifierV2(Estimator):
    """Logistic or softmax regression.

    Args:
        feature_columns: Dense or categorical columns.
        n_classes: 2 gives a `BinaryClassHead`, and more a `MultiClassHead`.
        weight_column, label_vocabulary, loss_reduction: As for that head.
        optimizer: A Keras optimizer, a function that makes one, a `LinearSDCA`, or one of
            `Adagrad`, `Adam`, `Ftrl`, `RMSProp` and `SGD`, which get the learning rate 0.2.
        sparse_combiner: How the weights of one example's several ids are joined: `sum`, `mean` or
            `sqrtn`.
        model_dir, config, warm_start_from: As for `Estimator`.

    Raises:
        ValueError: `LinearSDCA` is given more than two classes, or another combiner than `sum`.
    """

    def __init__(
        self,
        feature_columns: Iterable[FeatureColumn],
        model_dir: Path | None = None,
        n_classes: int = 2,
        weight_column: WeightColumn | None = None,
        label_vocabulary: Vocabulary = None,
        optimizer: OptimizerLike | LinearSDCA = "Ftrl",
        config: RunConfig | None = None,
        warm_start_from: WarmStart | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        sparse_combiner: str = "sum",
    ) -> None:
        head = single.binary_or_multi_class_head(
            n_classes, weight_column, label_vocabulary, loss_reduction
        )
        tower = LinearTower(feature_columns, optimizer, sparse_combiner, v1=False)
        model_fn = _model_fn(head, tower)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class LinearRegressorV2(Estimator):
    """Linear regression.

    Args:
        feature_columns, optimizer, sparse_combiner: As for `LinearClassifier`.
        label_dimension, weight_column, loss_reduction: As for `RegressionHead`.
        model_dir, config, warm_start_from: As for `Estimator`.
    """

    def __init__(
        self,
        feature_columns: Iterable[FeatureColumn],
        model_dir: Path | None = None,
        label_dimension: int = 1,
        weight_column: WeightColumn | None = None,
        optimizer: OptimizerLike | LinearSDCA = "Ftrl",
        config: RunConfig | None = None,
        warm_start_from: WarmStart | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        sparse_combiner: str = "sum",
    ) -> None:
        head = single.RegressionHead(label_dimension, weight_column, loss_reduction)
        tower = LinearTower(feature_columns, optimizer, sparse_combiner, v1=False)
        model_fn = _model_fn(head, tower)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class LinearEstimatorV2(Estimator):
    """A linear model under any `Head`.

    Args:
        head: Gives the width of the logits, the loss, the predictions and the metrics.
        feature_columns, optimizer, sparse_combiner: As for `LinearClassifier`.
        model_dir, config, warm_start_from: As for `Estimator`.
    """

    def __init__(
        self,
        head: AnyHead,
        feature_columns: Iterable[FeatureColumn],
        model_dir: Path | None = None,
        optimizer: OptimizerLike | LinearSDCA = "Ftrl",
        config: RunConfig | None = None,
        sparse_combiner: str = "sum",
        warm_start_from: WarmStart | None = None,
    ) -> None:
        tower = LinearTower(feature_columns, optimizer, sparse_combiner, v1=False)
        model_fn = _model_fn(head, tower)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class LinearClassifier(Estimator):
    """The `LinearClassifier` of 1.15, with its optimizers and variable names.

    Args:
        optimizer: A `tf.compat.v1.train` optimizer, a function that makes one, or a name.
        loss_reduction: A `tf.compat.v1.losses.Reduction`. By default, the sum over the batch.
        partitioner: Splits the weights. By default, among the parameter servers.
        feature_columns, model_dir, n_classes, weight_column, label_vocabulary: As in
            `compat.estimator`.
        config, warm_start_from, sparse_combiner: As in `compat.estimator`.
    """

    def __init__(
        self,
        feature_columns: Iterable[FeatureColumn],
        model_dir: Path | None = None,
        n_classes: int = 2,
        weight_column: WeightColumn | None = None,
        label_vocabulary: Vocabulary = None,
        optimizer: OptimizerLike | LinearSDCA = "Ftrl",
        config: RunConfig | None = None,
        partitioner: Partitioner | None = None,
        warm_start_from: WarmStart | None = None,
        loss_reduction: str = v1.SUM,
        sparse_combiner: str = "sum",
    ) -> None:
        head = v1._binary_logistic_or_multi_class_head(
            n_classes, weight_column, label_vocabulary, loss_reduction
        )
        tower = LinearTower(feature_columns, optimizer, sparse_combiner, partitioner, v1=True)
        model_fn = _model_fn(head, tower)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class LinearRegressor(Estimator):
    """The `LinearRegressor` of 1.15, with its optimizers and variable names.

    Args:
        optimizer: A `tf.compat.v1.train` optimizer, a function that makes one, or a name.
        loss_reduction: A `tf.compat.v1.losses.Reduction`. By default, the sum over the batch.
        partitioner: Splits the weights. By default, among the parameter servers.
        feature_columns, model_dir, label_dimension, weight_column, config: As in
            `compat.estimator`.
        warm_start_from, sparse_combiner: As in `compat.estimator`.
    """

    def __init__(
        self,
        feature_columns: Iterable[FeatureColumn],
        model_dir: Path | None = None,
        label_dimension: int = 1,
        weight_column: WeightColumn | None = None,
        optimizer: OptimizerLike | LinearSDCA = "Ftrl",
        config: RunConfig | None = None,
        partitioner: Partitioner | None = None,
        warm_start_from: WarmStart | None = None,
        loss_reduction: str = v1.SUM,
        sparse_combiner: str = "sum",
    ) -> None:
        head = v1._regression_head(weight_column, label_dimension, loss_reduction)
        tower = LinearTower(feature_columns, optimizer, sparse_combiner, partitioner, v1=True)
        model_fn = _model_fn(head, tower)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class LinearEstimator(Estimator):
    """The `LinearEstimator` of 1.15, with its optimizers and variable names.

    Args:
        head: A head of either flavour.
        optimizer: A `tf.compat.v1.train` optimizer, a function that makes one, or a name.
        partitioner: Splits the weights. By default, among the parameter servers.
        feature_columns, model_dir, config, sparse_combiner, warm_start_from: As in
            `compat.estimator`.
    """

    def __init__(
        self,
        head: AnyHead,
        feature_columns: Iterable[FeatureColumn],
        model_dir: Path | None = None,
        optimizer: OptimizerLike | LinearSDCA = "Ftrl",
        config: RunConfig | None = None,
        partitioner: Partitioner | None = None,
        sparse_combiner: str = "sum",
        warm_start_from: WarmStart | None = None,
    ) -> None:
        tower = LinearTower(feature_columns, optimizer, sparse_combiner, partitioner, v1=True)
        model_fn = _model_fn(head, tower)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)
