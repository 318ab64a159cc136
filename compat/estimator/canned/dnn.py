"""Feed-forward networks over feature columns."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

from compat._types import Activation, FeatureColumn, Features, OptimizerLike, Partitioner
from compat.estimator.canned import model, networks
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
    "DNNClassifier",
    "DNNClassifierV2",
    "DNNEstimator",
    "DNNEstimatorV2",
    "DNNRegressor",
    "DNNRegressorV2",
    "dnn_logit_fn_builder",
]

_V1_LEARNING_RATE = 0.05


def dnn_logit_fn_builder(
    units: int,
    hidden_units: Iterable[int],
    feature_columns: Iterable[FeatureColumn],
    activation_fn: Activation | str | None,
    dropout: float | None,
    input_layer_partitioner: Partitioner | None,
    batch_norm: bool,
) -> Callable[..., Any]:
    """Returns a function from features and mode to the logits of a feed-forward network.

    Args:
        units: The width of the logits.
        hidden_units, feature_columns, activation_fn, dropout: As for `DNNClassifier`.
        input_layer_partitioner, batch_norm: As for `DNNClassifier`.

    Raises:
        ValueError: `units` is no integer.
    """
    if not isinstance(units, numbers.Integral):
        raise ValueError(f"units must be an int, given: {units!r}.")
    network = deep(hidden_units, feature_columns, activation_fn, dropout, batch_norm)
    return lambda features, mode: _v1_logits(
        network, features, mode, units, input_layer_partitioner
    )


def deep(
    hidden_units: Iterable[int],
    feature_columns: Iterable[FeatureColumn] | None,
    activation_fn: Activation | str | None,
    dropout: float | None,
    batch_norm: bool,
) -> networks.Deep:
    """Reads the arguments that describe a network."""
    if not isinstance(hidden_units, Iterable):
        raise ValueError(f"hidden_units must be a list of layer sizes, given: {hidden_units!r}.")
    columns = model.column_list(feature_columns)
    return networks.Deep(list(hidden_units), columns, activation_fn, dropout, batch_norm)


def _v1_logits(
    network: networks.Deep,
    features: Features,
    mode: str,
    units: int,
    partitioner: Partitioner | None,
) -> tf.Tensor:
    # 1.15 tagged each summary with the variable scope, on top of the name scope.
    scope = tf.compat.v1.get_variable_scope().name or "dnn"
    return network.logits(features, mode, units, partitioner, f"{scope}/")


class DeepTower(model.Tower):
    """A feed-forward network. In 2.15 an optimizer's name stands for its own default rate."""

    scope = "dnn"

    def __init__(
        self,
        network: networks.Deep,
        optimizer: OptimizerLike,
        input_partitioner: Partitioner | None = None,
        *,
        v1: bool,
    ) -> None:
        super().__init__(v1, network.feature_columns, optimizer, _V1_LEARNING_RATE if v1 else None)
        self._network = network
        self._input_partitioner = input_partitioner

    def partitioner(self, config: RunConfig) -> Partitioner | None:
        return model.partitioner(config, big=False)

    def logits(self, features: Features, mode: str, units: int, config: RunConfig) -> tf.Tensor:
        if not self.v1:
            return self._network.logits(features, mode, units, None, "")
        partitioner = self._input_partitioner or model.partitioner(config, big=True)
        return _v1_logits(self._network, features, mode, units, partitioner)


class DNNClassifierV2(Estimator):
    """A classifier with a dense layer for each of `hidden_units`, over dense feature columns.

    Args:
        hidden_units: The width of each layer, from the input on.
        feature_columns: Wrap a categorical one in an `embedding_column` or `indicator_column`.
        n_classes: 2 gives a `BinaryClassHead`, and more a `MultiClassHead`.
        weight_column, label_vocabulary, loss_reduction: As for that head.
        optimizer: A Keras optimizer, a function that makes one, or one of `Adagrad`, `Adam`,
            `Ftrl`, `RMSProp` and `SGD`, which keep their default learning rates.
        activation_fn: Follows each hidden layer. A function, a Keras name, or None.
        dropout: The share of each hidden layer's outputs that training drops.
        batch_norm: Whether each hidden layer is normalised, after any dropout.
        model_dir, config, warm_start_from: As for `Estimator`.

    Raises:
        ValueError: `hidden_units` or `feature_columns` is not a list.

    Examples:
        >>> import tempfile
        >>> import tensorflow as tf
        >>> from compat import estimator
        >>> def input_fn():
        ...     return tf.data.Dataset.from_tensors(({"x": [-1.0, 1.0]}, [0, 1]))
        >>> columns = [tf.feature_column.numeric_column("x")]
        >>> adam = tf.keras.optimizers.Adam(0.05)
        >>> model = estimator.DNNClassifier([32], columns, tempfile.mkdtemp(), optimizer=adam)
        >>> model = model.train(lambda: input_fn().repeat(), steps=50)
        >>> float(model.evaluate(input_fn)["accuracy"])
        1.0
    """

    def __init__(
        self,
        hidden_units: Iterable[int],
        feature_columns: Iterable[FeatureColumn],
        model_dir: Path | None = None,
        n_classes: int = 2,
        weight_column: WeightColumn | None = None,
        label_vocabulary: Vocabulary = None,
        optimizer: OptimizerLike = "Adagrad",
        activation_fn: Activation | str | None = tf.nn.relu,
        dropout: float | None = None,
        config: RunConfig | None = None,
        warm_start_from: WarmStart | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        batch_norm: bool = False,
    ) -> None:
        head = single.binary_or_multi_class_head(
            n_classes, weight_column, label_vocabulary, loss_reduction
        )
        network = deep(hidden_units, feature_columns, activation_fn, dropout, batch_norm)
        tower = DeepTower(network, optimizer, v1=False)
        model_fn = model.model_fn(head, tower, alone=True)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNRegressorV2(Estimator):
    """A regressor with a dense layer for each of `hidden_units`, over dense feature columns.

    Args:
        hidden_units, feature_columns, optimizer, activation_fn, dropout, batch_norm: As for
            `DNNClassifier`.
        label_dimension, weight_column, loss_reduction: As for `RegressionHead`.
        model_dir, config, warm_start_from: As for `Estimator`.
    """

    def __init__(
        self,
        hidden_units: Iterable[int],
        feature_columns: Iterable[FeatureColumn],
        model_dir: Path | None = None,
        label_dimension: int = 1,
        weight_column: WeightColumn | None = None,
        optimizer: OptimizerLike = "Adagrad",
        activation_fn: Activation | str | None = tf.nn.relu,
        dropout: float | None = None,
        config: RunConfig | None = None,
        warm_start_from: WarmStart | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        batch_norm: bool = False,
    ) -> None:
        head = single.RegressionHead(label_dimension, weight_column, loss_reduction)
        network = deep(hidden_units, feature_columns, activation_fn, dropout, batch_norm)
        tower = DeepTower(network, optimizer, v1=False)
        model_fn = model.model_fn(head, tower, alone=True)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNEstimatorV2(Estimator):
    """A feed-forward network under any `Head`.

    Args:
        head: Gives the width of the logits, the loss, the predictions and the metrics.
        hidden_units, feature_columns, optimizer, activation_fn, dropout, batch_norm: As for
            `DNNClassifier`.
        model_dir, config, warm_start_from: As for `Estimator`.
    """

    def __init__(
        self,
        head: AnyHead,
        hidden_units: Iterable[int],
        feature_columns: Iterable[FeatureColumn],
        model_dir: Path | None = None,
        optimizer: OptimizerLike = "Adagrad",
        activation_fn: Activation | str | None = tf.nn.relu,
        dropout: float | None = None,
        config: RunConfig | None = None,
        warm_start_from: WarmStart | None = None,
        batch_norm: bool = False,
    ) -> None:
        network = deep(hidden_units, feature_columns, activation_fn, dropout, batch_norm)
        tower = DeepTower(network, optimizer, v1=False)
        model_fn = model.model_fn(head, tower, alone=True)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNClassifier(Estimator):
    """The `DNNClassifier` of 1.15, with its optimizers and variable names.

    Args:
        optimizer: A `tf.compat.v1.train` optimizer, a function that makes one, or a name.
        loss_reduction: A `tf.compat.v1.losses.Reduction`. By default, the sum over the batch.
        input_layer_partitioner: Splits the embeddings. By default, among the parameter servers.
        hidden_units, feature_columns, model_dir, n_classes, weight_column: As in
            `compat.estimator`.
        label_vocabulary, activation_fn, dropout: As in `compat.estimator`.
        config, warm_start_from, batch_norm: As in `compat.estimator`.
    """

    def __init__(
        self,
        hidden_units: Iterable[int],
        feature_columns: Iterable[FeatureColumn],
        model_dir: Path | None = None,
        n_classes: int = 2,
        weight_column: WeightColumn | None = None,
        label_vocabulary: Vocabulary = None,
        optimizer: OptimizerLike = "Adagrad",
        activation_fn: Activation | str | None = tf.nn.relu,
        dropout: float | None = None,
        input_layer_partitioner: Partitioner | None = None,
        config: RunConfig | None = None,
        warm_start_from: WarmStart | None = None,
        loss_reduction: str = v1.SUM,
        batch_norm: bool = False,
    ) -> None:
        head = v1._binary_logistic_or_multi_class_head(
            n_classes, weight_column, label_vocabulary, loss_reduction
        )
        network = deep(hidden_units, feature_columns, activation_fn, dropout, batch_norm)
        tower = DeepTower(network, optimizer, input_layer_partitioner, v1=True)
        model_fn = model.model_fn(head, tower, alone=True)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNRegressor(Estimator):
    """The `DNNRegressor` of 1.15, with its optimizers and variable names.

    Args:
        optimizer: A `tf.compat.v1.train` optimizer, a function that makes one, or a name.
        loss_reduction: A `tf.compat.v1.losses.Reduction`. By default, the sum over the batch.
        input_layer_partitioner: Splits the embeddings. By default, among the parameter servers.
        hidden_units, feature_columns, model_dir, label_dimension, weight_column: As in
            `compat.estimator`.
        activation_fn, dropout, config, warm_start_from, batch_norm: As in `compat.estimator`.
    """

    def __init__(
        self,
        hidden_units: Iterable[int],
        feature_columns: Iterable[FeatureColumn],
        model_dir: Path | None = None,
        label_dimension: int = 1,
        weight_column: WeightColumn | None = None,
        optimizer: OptimizerLike = "Adagrad",
        activation_fn: Activation | str | None = tf.nn.relu,
        dropout: float | None = None,
        input_layer_partitioner: Partitioner | None = None,
        config: RunConfig | None = None,
        warm_start_from: WarmStart | None = None,
        loss_reduction: str = v1.SUM,
        batch_norm: bool = False,
    ) -> None:
        head = v1._regression_head(weight_column, label_dimension, loss_reduction)
        network = deep(hidden_units, feature_columns, activation_fn, dropout, batch_norm)
        tower = DeepTower(network, optimizer, input_layer_partitioner, v1=True)
        model_fn = model.model_fn(head, tower, alone=True)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNEstimator(Estimator):
    """The `DNNEstimator` of 1.15, with its optimizers and variable names.

    Args:
        head: A head of either flavour.
        optimizer: A `tf.compat.v1.train` optimizer, a function that makes one, or a name.
        input_layer_partitioner: Splits the embeddings. By default, among the parameter servers.
        hidden_units, feature_columns, model_dir, activation_fn, dropout: As in `compat.estimator`.
        config, warm_start_from, batch_norm: As in `compat.estimator`.
    """

    def __init__(
        self,
        head: AnyHead,
        hidden_units: Iterable[int],
        feature_columns: Iterable[FeatureColumn],
        model_dir: Path | None = None,
        optimizer: OptimizerLike = "Adagrad",
        activation_fn: Activation | str | None = tf.nn.relu,
        dropout: float | None = None,
        input_layer_partitioner: Partitioner | None = None,
        config: RunConfig | None = None,
        warm_start_from: WarmStart | None = None,
        batch_norm: bool = False,
    ) -> None:
        network = deep(hidden_units, feature_columns, activation_fn, dropout, batch_norm)
        tower = DeepTower(network, optimizer, input_layer_partitioner, v1=True)
        model_fn = model.model_fn(head, tower, alone=True)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)
