"""The model functions and metrics of 1.15's canned estimators, for use inside a `model_fn`."""

from __future__ import annotations

from collections.abc import Iterable

import tensorflow as tf

from compat._types import (
    Activation,
    FeatureColumn,
    Features,
    Labels,
    OptimizerLike,
    Partitioner,
    TensorLike,
)
from compat.estimator import EstimatorSpec, RunConfig
from compat.estimator.canned import combined, dnn, linear, model
from compat.estimator.heads import measures
from compat.estimator.heads.v1 import _Head

_Metric = tuple[tf.Tensor, tf.Tensor]


def _dnn_model_fn(
    features: Features,
    labels: Labels,
    mode: str,
    head: _Head,
    hidden_units: Iterable[int],
    feature_columns: Iterable[FeatureColumn],
    optimizer: OptimizerLike = "Adagrad",
    activation_fn: Activation | None = tf.nn.relu,
    dropout: float | None = None,
    input_layer_partitioner: Partitioner | None = None,
    config: RunConfig | None = None,
    use_tpu: bool = False,
    batch_norm: bool = False,
) -> EstimatorSpec:
    """`use_tpu` chose the class of the result, and TPUEstimator takes either."""
    network = dnn.deep(hidden_units, feature_columns, activation_fn, dropout, batch_norm)
    tower = dnn.DeepTower(network, optimizer, input_layer_partitioner, v1=True)
    return model.model_fn(head, tower, alone=True)(features, labels, mode, config or RunConfig())


def _linear_model_fn(
    features: Features,
    labels: Labels,
    mode: str,
    head: _Head,
    feature_columns: Iterable[FeatureColumn],
    optimizer: OptimizerLike | None,
    partitioner: Partitioner | None,
    config: RunConfig | None,
    sparse_combiner: str = "sum",
) -> EstimatorSpec:
    tower = linear.LinearTower(feature_columns, optimizer, sparse_combiner, partitioner, v1=True)
    return linear._model_fn(head, tower)(features, labels, mode, config or RunConfig())


def _dnn_linear_combined_model_fn(
    features: Features,
    labels: Labels,
    mode: str,
    head: _Head,
    linear_feature_columns: Iterable[FeatureColumn] | None = None,
    linear_optimizer: OptimizerLike = "Ftrl",
    dnn_feature_columns: Iterable[FeatureColumn] | None = None,
    dnn_optimizer: OptimizerLike = "Adagrad",
    dnn_hidden_units: Iterable[int] | None = None,
    dnn_activation_fn: Activation | None = tf.nn.relu,
    dnn_dropout: float | None = None,
    input_layer_partitioner: Partitioner | None = None,
    config: RunConfig | None = None,
    batch_norm: bool = False,
    linear_sparse_combiner: str = "sum",
) -> EstimatorSpec:
    wide = linear_feature_columns, linear_optimizer, linear_sparse_combiner
    deep = dnn_hidden_units, dnn_feature_columns, dnn_activation_fn, dnn_dropout, batch_norm
    model_fn = combined._model_fn(head, wide, deep, dnn_optimizer, input_layer_partitioner, v1=True)
    return model_fn(features, labels, mode, config or RunConfig())


def _measured(
    measure: measures.Measure,
    labels: TensorLike,
    values: TensorLike,
    weights: TensorLike | None,
    name: str | None,
) -> _Metric:
    with tf.compat.v1.name_scope(name, measure.kind):
        tensors = {
            measures.LABELS: labels,
            measure.source: tf.cast(values, tf.float32),
            measures.WEIGHTS: None if weights is None else tf.cast(weights, tf.float32),
        }
        return measures.streaming(measure, tensors)


def _indicator_labels_mean(
    labels: TensorLike, weights: TensorLike | None = None, name: str | None = None
) -> _Metric:
    return _predictions_mean(labels, weights, name)


def _predictions_mean(
    predictions: TensorLike, weights: TensorLike | None = None, name: str | None = None
) -> _Metric:
    return _measured(measures.Measure("mean", "values"), predictions, predictions, weights, name)


def _accuracy_baseline(labels_mean: _Metric) -> _Metric:
    value, update = (tf.maximum(share, 1 - share) for share in labels_mean)
    return value, update


def _auc(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike | None = None,
    curve: str = "ROC",
    name: str | None = None,
) -> _Metric:
    return tf.compat.v1.metrics.auc(
        labels, tf.cast(predictions, tf.float32), weights, curve=curve, name=name
    )


def _accuracy_at_threshold(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike | None,
    threshold: float,
    name: str | None = None,
) -> _Metric:
    measure = measures.Measure("accuracy", "values", threshold)
    return _measured(measure, labels, predictions, weights, name)


def _precision_at_threshold(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike | None,
    threshold: float,
    name: str | None = None,
) -> _Metric:
    measure = measures.Measure("precision", "values", threshold)
    return _measured(measure, labels, predictions, weights, name)


def _recall_at_threshold(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike | None,
    threshold: float,
    name: str | None = None,
) -> _Metric:
    measure = measures.Measure("recall", "values", threshold)
    return _measured(measure, labels, predictions, weights, name)
