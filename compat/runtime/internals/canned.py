"""What canned Estimators need from TensorFlow and Keras 2 under private names."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

import tensorflow as tf
from tensorflow.python.checkpoint.checkpoint import frozen_saver
from tensorflow.python.feature_column import feature_column as old_columns
from tensorflow.python.feature_column import feature_column_v2 as columns
from tensorflow.python.feature_column.feature_column_v2 import (
    BucketizedColumn,
    CategoricalColumn,
    DenseColumn,
    EmbeddingColumn,
    FeatureTransformationCache,
    HashedCategoricalColumn,
    SharedEmbeddingColumn,
    is_feature_column_v2,
)
from tensorflow.python.ops import clustering_ops

if TYPE_CHECKING:
    import keras
    import tf_keras

__all__ = [
    "ELEMENTWISE_COLUMNS",
    "NUMERIC_COLUMNS",
    "BucketizedColumn",
    "CategoricalColumn",
    "DenseColumn",
    "EmbeddingColumn",
    "FeatureTransformationCache",
    "HashedCategoricalColumn",
    "OrderedKMeans",
    "SharedEmbeddingColumn",
    "clustering_ops",
    "is_feature_column_v2",
    "keras_3_rate",
    "keras_clone",
    "keras_compile_arguments",
    "keras_dense_features",
    "keras_is_graph_network",
    "keras_legacy",
    "keras_metrics",
    "keras_reset_classes",
    "keras_set_sample_weights",
    "keras_step",
    "keras_weights_are_set",
    "looks_up_on_tensor_cores",
    "object_saver",
    "old_sequence_tensor",
    "scoped_column_name",
    "sorted_columns",
]

NUMERIC_COLUMNS = (columns.NumericColumn, old_columns._NumericColumn)
# The categorical columns that map each value of one feature to one id.
ELEMENTWISE_COLUMNS = (
    HashedCategoricalColumn,
    columns.IdentityCategoricalColumn,
    columns.VocabularyFileCategoricalColumn,
    columns.VocabularyListCategoricalColumn,
)

sorted_columns = columns._normalize_feature_columns
scoped_column_name = columns._sanitize_column_name_for_variable_scope


class OrderedKMeans(clustering_ops.KMeans):
    """TensorFlow's k-means graph, with mini-batch steps that give the same result on every run.

    The base class leaves its reads of the centres and counts unordered with its writes to them.
    """

    def _infer_graph(
        self, inputs: list[tf.Tensor], clusters: tf.Variable
    ) -> list[Sequence[tf.Tensor]]:
        self._inferred = list(super()._infer_graph(inputs, clusters))
        return self._inferred

    def _mini_batch_sync_updates_op(self, *variables: Any) -> tf.Operation:
        with tf.control_dependencies(self._inferred[-1]):
            return super()._mini_batch_sync_updates_op(*variables)

    def _mini_batch_training_op(
        self,
        inputs: list[tf.Tensor],
        nearest: list[tf.Tensor],
        centres: tf.Variable,
        counts: tf.Variable,
    ) -> tf.Operation:
        points, owners = tf.concat(inputs, 0), tf.reshape(tf.concat(nearest, 0), [-1])
        size = tf.size(counts)
        arrivals = tf.math.unsorted_segment_sum(tf.ones_like(owners, counts.dtype), owners, size)
        totals = tf.cast(counts.assign_add(arrivals), points.dtype)
        pull = points - tf.gather(centres.read_value(), owners)
        moves = tf.math.unsorted_segment_sum(pull, owners, size)
        return centres.assign_add(tf.math.divide_no_nan(moves, totals[:, None])).op


def old_sequence_tensor(
    column: columns.SequenceDenseColumn, features: Mapping[str, tf.Tensor | tf.SparseTensor]
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns a sequence column's values and lengths, with its variables in the current scope."""
    return column._get_sequence_dense_tensor(old_columns._LazyBuilder(features), trainable=True)


def looks_up_on_tensor_cores(column: object) -> bool:
    """Tells whether a TPU embedding column asks for that device."""
    return "TENSOR_CORE" in str(getattr(column, "_embedding_lookup_device", ""))


def keras_dense_features(feature_columns: Sequence[Any]) -> tf_keras.layers.Layer:
    """Returns the `DenseFeatures` of `tf.compat.v1`, which names variables as checkpoints do."""
    from tf_keras.api._v1.keras.layers import DenseFeatures

    return DenseFeatures(feature_columns)


def keras_legacy() -> ModuleType:
    """Returns the module whose `layers` and `rnn_cell` are `tf.layers` and `tf.nn.rnn_cell`."""
    from tf_keras.api._v1.keras.__internal__ import legacy

    return legacy


def keras_3_rate(optimizer: keras.Optimizer) -> keras.Variable | Callable[..., Any]:
    """Returns the variable, schedule or function behind the optimizer's `learning_rate`."""
    return optimizer._learning_rate


def keras_is_graph_network(model: tf_keras.Model) -> bool:
    """Tells a functional or built sequential Keras 2 model from one that is only code."""
    return bool(model._is_graph_network)


def keras_weights_are_set(model: tf_keras.Model) -> bool:
    """Tells whether a Keras 2 model's weights have values, which in a graph they get late."""
    eager = tf.compat.v1.executing_eagerly_outside_functions()
    return eager or any(hasattr(weight, "_keras_initialized") for weight in model.weights)


def keras_reset_classes(model: tf_keras.Model) -> None:
    """Gives a model's classes back the bases that suit the mode in which it was made.

    Keras 2 rebases a class, for all its instances, whenever it makes one in the other mode.
    """
    from tf_keras.src.engine import base_layer, base_layer_v1, training, training_v1
    from tf_keras.src.utils.version_utils import swap_class

    eager = "_v1_compile_was_called" not in vars(model)
    for kind in {type(layer) for layer in model._flatten_layers()}:
        swap_class(kind, training.Model, training_v1.Model, eager)
        swap_class(kind, base_layer.Layer, base_layer_v1.Layer, eager)


def keras_compile_arguments(model: tf_keras.Model) -> dict[str, Any]:
    """Returns what a Keras 2 model was compiled with."""
    return model._get_compile_args()


def keras_clone(
    model: tf_keras.Model,
    inputs: Any,
    targets: Any,
    training: bool,
    compiled_with: Mapping[str, Any],
    **options: Any,
) -> tf_keras.Model:
    """Rebuilds a Keras 2 model on tensors of the default graph, leaving `model` as it was."""
    from tf_keras.src import backend
    from tf_keras.src.models import cloning

    backend.deprecated_internal_set_learning_phase(training)  # For this graph only.
    if options.get("optimizer_iterations") is not None:
        backend.track_variable(options["optimizer_iterations"])
    vars(model)["_get_compile_args"] = lambda: dict(compiled_with)
    try:
        return cloning.clone_and_build_model(model, inputs, targets, **options)
    finally:
        del vars(model)["_get_compile_args"]


def keras_set_sample_weights(clone: tf_keras.Model, weights: list[Any]) -> None:
    """Weights the losses and weighted metrics of a compiled clone, one entry for each output."""
    clone._compile_weights_loss_and_weighted_metrics(weights)


def keras_step(clone: tf_keras.Model) -> tf.Operation:
    """Returns the op that trains a compiled clone for one batch."""
    clone._make_train_function()
    return clone.train_function.updates_op


def keras_metrics(clone: tf_keras.Model) -> list[Any]:
    """Returns the metrics that a clone was compiled with."""
    return list(clone._compile_metric_functions)


def object_saver(model: tf_keras.Model, global_step: tf.Variable) -> tf.compat.v1.train.Saver:
    """Returns a `Saver` whose keys are the object paths of `tf.train.Checkpoint`."""
    model._track_trackable(global_step, "estimator_global_step")
    view = tf.__internal__.tracking.ObjectGraphView(model)
    saver = tf.compat.v1.train.Saver(view.frozen_saveable_objects(), sharded=True)
    saver._object_restore_saver = frozen_saver(model)
    return saver
