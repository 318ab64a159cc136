"""Wide and deep models: a linear model and a network, trained together by two optimizers."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from compat._types import Activation, FeatureColumn, Features, ModelFn, OptimizerLike, Partitioner
from compat.estimator.canned import model, networks
from compat.estimator.canned.dnn import DeepTower, deep
from compat.estimator.canned.linear import LinearTower, capped_rate
from compat.estimator.canned.model import WarmStart
from compat.estimator.config.arguments import Path
from compat.estimator.config.run_config import RunConfig
from compat.estimator.estimator import Estimator
from compat.estimator.heads import single, v1
from compat.estimator.heads.base import SUM_OVER_BATCH_SIZE
from compat.estimator.heads.checks import WeightColumn
from compat.estimator.heads.classification import Vocabulary
from compat.estimator.heads.v1 import AnyHead

__all__ = [
    "DNNLinearCombinedClassifier",
    "DNNLinearCombinedClassifierV2",
    "DNNLinearCombinedEstimator",
    "DNNLinearCombinedEstimatorV2",
    "DNNLinearCombinedRegressor",
    "DNNLinearCombinedRegressorV2",
]

_DEEP_RATE = 0.001
_WIDE_RATE = 0.005


class _WideTower(LinearTower):
    def logits(self, features: Features, mode: str, units: int, config: RunConfig) -> tf.Tensor:
        logits = super().logits(features, mode, units, config)
        with self.summary_scope():
            networks.summarize_activations(logits, self.scope)
        return logits


def _model_fn(
    head: AnyHead,
    wide: tuple[Any, ...],
    layers: tuple[Any, ...],
    dnn_optimizer: OptimizerLike,
    partitioner: Partitioner | None = None,
    *,
    v1: bool,
) -> ModelFn:
    """Takes the arguments of `LinearTower` in `wide`, and those of `deep` in `layers`."""
    hidden_units, *others = layers
    network = deep(() if hidden_units is None else hidden_units, *others)
    if network.feature_columns and not network.hidden_units:
        raise ValueError("dnn_feature_columns need dnn_hidden_units, a list of layer sizes.")
    deep_tower = DeepTower(network, dnn_optimizer, partitioner, v1=v1)
    deep_tower.learning_rate = _DEEP_RATE
    columns, optimizer, combiner = wide
    wide_tower = _WideTower(columns, optimizer, combiner, partitioner, v1=v1)
    wide_tower.learning_rate = capped_rate(_WIDE_RATE, wide_tower.feature_columns)
    towers = [tower for tower in (deep_tower, wide_tower) if tower.feature_columns]
    if not towers:
        raise ValueError("Either linear_feature_columns or dnn_feature_columns must be defined.")
    return model.model_fn(head, *towers)


class DNNLinearCombinedClassifierV2(Estimator):
    """A classifier on the sum of linear and deep logits. Either set of columns may be left out.

    An optimizer given by name gets the learning rate 0.005 in the linear part, and 0.001 in the
    network.

    Args:
        linear_feature_columns, linear_optimizer, linear_sparse_combiner: The linear part, as for
            `LinearClassifier`.
        dnn_feature_columns, dnn_optimizer, dnn_hidden_units: The network, as for `DNNClassifier`.
        dnn_activation_fn, dnn_dropout, batch_norm: Its layers, likewise.
        n_classes: 2 gives a `BinaryClassHead`, and more a `MultiClassHead`.
        weight_column, label_vocabulary, loss_reduction: As for that head.
        model_dir, config, warm_start_from: As for `Estimator`.

    Raises:
        ValueError: There are no columns at all, or `dnn_feature_columns` without layers.
    """

    def __init__(
        self,
        model_dir: Path | None = None,
        linear_feature_columns: Iterable[FeatureColumn] | None = None,
        linear_optimizer: OptimizerLike = "Ftrl",
        dnn_feature_columns: Iterable[FeatureColumn] | None = None,
        dnn_optimizer: OptimizerLike = "Adagrad",
        dnn_hidden_units: Iterable[int] | None = None,
        dnn_activation_fn: Activation | str | None = tf.nn.relu,
        dnn_dropout: float | None = None,
        n_classes: int = 2,
        weight_column: WeightColumn | None = None,
        label_vocabulary: Vocabulary = None,
        config: RunConfig | None = None,
        warm_start_from: WarmStart | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        batch_norm: bool = False,
        linear_sparse_combiner: str = "sum",
    ) -> None:
        head = single.binary_or_multi_class_head(
            n_classes, weight_column, label_vocabulary, loss_reduction
        )
        wide = linear_feature_columns, linear_optimizer, linear_sparse_combiner
        layers = dnn_hidden_units, dnn_feature_columns, dnn_activation_fn, dnn_dropout, batch_norm
        model_fn = _model_fn(head, wide, layers, dnn_optimizer, v1=False)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNLinearCombinedRegressorV2(Estimator):
    """A regressor on the sum of linear and deep logits. Either set of columns may be left out.

    Args:
        linear_feature_columns, linear_optimizer, linear_sparse_combiner: The linear part, as for
            `LinearClassifier`.
        dnn_feature_columns, dnn_optimizer, dnn_hidden_units: The network, as for `DNNClassifier`.
        dnn_activation_fn, dnn_dropout, batch_norm: Its layers, likewise.
        label_dimension, weight_column, loss_reduction: As for `RegressionHead`.
        model_dir, config, warm_start_from: As for `Estimator`.
    """

    def __init__(
        self,
        model_dir: Path | None = None,
        linear_feature_columns: Iterable[FeatureColumn] | None = None,
        linear_optimizer: OptimizerLike = "Ftrl",
        dnn_feature_columns: Iterable[FeatureColumn] | None = None,
        dnn_optimizer: OptimizerLike = "Adagrad",
        dnn_hidden_units: Iterable[int] | None = None,
        dnn_activation_fn: Activation | str | None = tf.nn.relu,
        dnn_dropout: float | None = None,
        label_dimension: int = 1,
        weight_column: WeightColumn | None = None,
        config: RunConfig | None = None,
        warm_start_from: WarmStart | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        batch_norm: bool = False,
        linear_sparse_combiner: str = "sum",
    ) -> None:
        head = single.RegressionHead(label_dimension, weight_column, loss_reduction)
        wide = linear_feature_columns, linear_optimizer, linear_sparse_combiner
        layers = dnn_hidden_units, dnn_feature_columns, dnn_activation_fn, dnn_dropout, batch_norm
        model_fn = _model_fn(head, wide, layers, dnn_optimizer, v1=False)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNLinearCombinedEstimatorV2(Estimator):
    """The sum of linear and deep logits under any `Head`.

    Args:
        head: Gives the width of the logits, the loss, the predictions and the metrics.
        linear_feature_columns, linear_optimizer, linear_sparse_combiner: The linear part, as for
            `LinearClassifier`.
        dnn_feature_columns, dnn_optimizer, dnn_hidden_units: The network, as for `DNNClassifier`.
        dnn_activation_fn, dnn_dropout, batch_norm: Its layers, likewise.
        model_dir, config: As for `Estimator`.
    """

    def __init__(
        self,
        head: AnyHead,
        model_dir: Path | None = None,
        linear_feature_columns: Iterable[FeatureColumn] | None = None,
        linear_optimizer: OptimizerLike = "Ftrl",
        dnn_feature_columns: Iterable[FeatureColumn] | None = None,
        dnn_optimizer: OptimizerLike = "Adagrad",
        dnn_hidden_units: Iterable[int] | None = None,
        dnn_activation_fn: Activation | str | None = tf.nn.relu,
        dnn_dropout: float | None = None,
        config: RunConfig | None = None,
        batch_norm: bool = False,
        linear_sparse_combiner: str = "sum",
    ) -> None:
        wide = linear_feature_columns, linear_optimizer, linear_sparse_combiner
        layers = dnn_hidden_units, dnn_feature_columns, dnn_activation_fn, dnn_dropout, batch_norm
        model_fn = _model_fn(head, wide, layers, dnn_optimizer, v1=False)
        super().__init__(model_fn, model_dir, config)


class DNNLinearCombinedClassifier(Estimator):
    """The `DNNLinearCombinedClassifier` of 1.15, with its optimizers and variable names.

    Args:
        linear_optimizer, dnn_optimizer: A `tf.compat.v1.train` optimizer, a function that makes
            one, or a name.
        loss_reduction: A `tf.compat.v1.losses.Reduction`. By default, the sum over the batch.
        input_layer_partitioner: Splits the embeddings. By default, among the parameter servers.
        model_dir, linear_feature_columns, dnn_feature_columns, dnn_hidden_units, dnn_activation_fn:
            As in `compat.estimator`.
        dnn_dropout, n_classes, weight_column, label_vocabulary, config: As in `compat.estimator`.
        warm_start_from, batch_norm, linear_sparse_combiner: As in `compat.estimator`.
    """

    def __init__(
        self,
        model_dir: Path | None = None,
        linear_feature_columns: Iterable[FeatureColumn] | None = None,
        linear_optimizer: OptimizerLike = "Ftrl",
        dnn_feature_columns: Iterable[FeatureColumn] | None = None,
        dnn_optimizer: OptimizerLike = "Adagrad",
        dnn_hidden_units: Iterable[int] | None = None,
        dnn_activation_fn: Activation | str | None = tf.nn.relu,
        dnn_dropout: float | None = None,
        n_classes: int = 2,
        weight_column: WeightColumn | None = None,
        label_vocabulary: Vocabulary = None,
        input_layer_partitioner: Partitioner | None = None,
        config: RunConfig | None = None,
        warm_start_from: WarmStart | None = None,
        loss_reduction: str = v1.SUM,
        batch_norm: bool = False,
        linear_sparse_combiner: str = "sum",
    ) -> None:
        head = v1._binary_logistic_or_multi_class_head(
            n_classes, weight_column, label_vocabulary, loss_reduction
        )
        wide = linear_feature_columns, linear_optimizer, linear_sparse_combiner
        layers = dnn_hidden_units, dnn_feature_columns, dnn_activation_fn, dnn_dropout, batch_norm
        model_fn = _model_fn(head, wide, layers, dnn_optimizer, input_layer_partitioner, v1=True)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNLinearCombinedRegressor(Estimator):
    """The `DNNLinearCombinedRegressor` of 1.15, with its optimizers and variable names.

    Args:
        linear_optimizer, dnn_optimizer: A `tf.compat.v1.train` optimizer, a function that makes
            one, or a name.
        loss_reduction: A `tf.compat.v1.losses.Reduction`. By default, the sum over the batch.
        input_layer_partitioner: Splits the embeddings. By default, among the parameter servers.
        model_dir, linear_feature_columns, dnn_feature_columns, dnn_hidden_units, dnn_activation_fn:
            As in `compat.estimator`.
        dnn_dropout, label_dimension, weight_column, config, warm_start_from: As in
            `compat.estimator`.
        batch_norm, linear_sparse_combiner: As in `compat.estimator`.
    """

    def __init__(
        self,
        model_dir: Path | None = None,
        linear_feature_columns: Iterable[FeatureColumn] | None = None,
        linear_optimizer: OptimizerLike = "Ftrl",
        dnn_feature_columns: Iterable[FeatureColumn] | None = None,
        dnn_optimizer: OptimizerLike = "Adagrad",
        dnn_hidden_units: Iterable[int] | None = None,
        dnn_activation_fn: Activation | str | None = tf.nn.relu,
        dnn_dropout: float | None = None,
        label_dimension: int = 1,
        weight_column: WeightColumn | None = None,
        input_layer_partitioner: Partitioner | None = None,
        config: RunConfig | None = None,
        warm_start_from: WarmStart | None = None,
        loss_reduction: str = v1.SUM,
        batch_norm: bool = False,
        linear_sparse_combiner: str = "sum",
    ) -> None:
        head = v1._regression_head(weight_column, label_dimension, loss_reduction)
        wide = linear_feature_columns, linear_optimizer, linear_sparse_combiner
        layers = dnn_hidden_units, dnn_feature_columns, dnn_activation_fn, dnn_dropout, batch_norm
        model_fn = _model_fn(head, wide, layers, dnn_optimizer, input_layer_partitioner, v1=True)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNLinearCombinedEstimator(Estimator):
    """The `DNNLinearCombinedEstimator` of 1.15, with its optimizers and variable names.

    Args:
        head: A head of either flavour.
        linear_optimizer, dnn_optimizer: A `tf.compat.v1.train` optimizer, a function that makes
            one, or a name.
        input_layer_partitioner: Splits the embeddings. By default, among the parameter servers.
        model_dir, linear_feature_columns, dnn_feature_columns, dnn_hidden_units, dnn_activation_fn:
            As in `compat.estimator`.
        dnn_dropout, config, linear_sparse_combiner, batch_norm: As in `compat.estimator`.
    """

    def __init__(
        self,
        head: AnyHead,
        model_dir: Path | None = None,
        linear_feature_columns: Iterable[FeatureColumn] | None = None,
        linear_optimizer: OptimizerLike = "Ftrl",
        dnn_feature_columns: Iterable[FeatureColumn] | None = None,
        dnn_optimizer: OptimizerLike = "Adagrad",
        dnn_hidden_units: Iterable[int] | None = None,
        dnn_activation_fn: Activation | str | None = tf.nn.relu,
        dnn_dropout: float | None = None,
        input_layer_partitioner: Partitioner | None = None,
        config: RunConfig | None = None,
        linear_sparse_combiner: str = "sum",
        batch_norm: bool = False,
    ) -> None:
        wide = linear_feature_columns, linear_optimizer, linear_sparse_combiner
        layers = dnn_hidden_units, dnn_feature_columns, dnn_activation_fn, dnn_dropout, batch_norm
        model_fn = _model_fn(head, wide, layers, dnn_optimizer, input_layer_partitioner, v1=True)
        super().__init__(model_fn, model_dir, config)
