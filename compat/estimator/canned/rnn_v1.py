"""The recurrent Estimators of `tf.contrib.estimator`, from `tf.nn.rnn_cell` and `dynamic_rnn`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

from compat._types import FeatureColumn, Features, Labels, OptimizerLike, Partitioner
from compat.estimator.canned import model, rnn
from compat.estimator.config.arguments import Path
from compat.estimator.config.run_config import RunConfig
from compat.estimator.config.spec import EstimatorSpec
from compat.estimator.estimator import Estimator
from compat.estimator.extenders import clip_gradients_by_norm
from compat.estimator.heads import contrib, optimizers, v1
from compat.estimator.heads.checks import WeightColumn
from compat.estimator.heads.classification import Vocabulary
from compat.runtime.internals.canned import keras_legacy, old_sequence_tensor

__all__ = ["RNNClassifier", "RNNEstimator"]

_CELLS = {"basic_rnn": "BasicRNNCell", "lstm": "BasicLSTMCell", "gru": "GRUCell"}


class RNNEstimator(Estimator):
    """A recurrent network under a 1.15 head.

    The cell comes either from `rnn_cell_fn(mode)`, or from `num_units` and `cell_type`:
    `"basic_rnn"`, `"lstm"`, `"gru"` or a cell class.
    """

    def __init__(
        self,
        head: Any,
        sequence_feature_columns: Iterable[FeatureColumn],
        context_feature_columns: Iterable[FeatureColumn] | None = None,
        num_units: Iterable[int] | None = None,
        cell_type: Any = rnn.USE_DEFAULT,
        rnn_cell_fn: Callable[[str], Any] | None = None,
        return_sequences: bool = False,
        model_dir: Path | None = None,
        optimizer: OptimizerLike = "Adagrad",
        input_layer_partitioner: Partitioner | None = None,
        config: RunConfig | None = None,
    ) -> None:
        rnn.check_arguments(head, num_units, cell_type, rnn_cell_fn, return_sequences, _CELLS)
        sequences = model.column_list(sequence_feature_columns)
        context = model.column_list(context_feature_columns)

        def minimize(loss: tf.Tensor) -> tf.Operation:
            made = optimizers.get_optimizer_instance(optimizer, rnn.LEARNING_RATE)
            if made is not optimizer:
                made = clip_gradients_by_norm(made, rnn.CLIP_NORM)
            return made.minimize(loss, tf.compat.v1.train.get_global_step())

        def model_fn(
            features: Features, labels: Labels, mode: str, config: RunConfig
        ) -> EstimatorSpec:
            scope = tf.compat.v1.variable_scope
            split = input_layer_partitioner or model.partitioner(config, big=True)
            with scope("rnn", partitioner=model.partitioner(config, big=False)):
                with scope("sequence_input_layer", partitioner=split):
                    inputs, lengths = _inputs(features, sequences, context)
                cell = rnn_cell_fn(mode) if rnn_cell_fn else _cell(num_units, cell_type)
                outputs, _ = tf.compat.v1.nn.dynamic_rnn(cell, inputs, lengths, dtype=tf.float32)
                if return_sequences:
                    features = {head.input_sequence_mask_key: tf.sequence_mask(lengths), **features}
                else:
                    outputs = tf.gather(outputs, tf.maximum(lengths - 1, 0), batch_dims=1)
                with scope("logits"):
                    logits = keras_legacy().layers.dense(outputs, head.logits_dimension)
                return head.create_estimator_spec(
                    features, mode, logits, labels, train_op_fn=minimize
                )

        super().__init__(model_fn, model_dir, config)


class RNNClassifier(RNNEstimator):
    """Classifies each sequence by the network's output at its last step."""

    def __init__(
        self,
        sequence_feature_columns: Iterable[FeatureColumn],
        context_feature_columns: Iterable[FeatureColumn] | None = None,
        num_units: Iterable[int] | None = None,
        cell_type: Any = rnn.USE_DEFAULT,
        rnn_cell_fn: Callable[[str], Any] | None = None,
        model_dir: Path | None = None,
        n_classes: int = 2,
        weight_column: WeightColumn | None = None,
        label_vocabulary: Vocabulary = None,
        optimizer: OptimizerLike = "Adagrad",
        loss_reduction: str = contrib.MEAN,
        input_layer_partitioner: Partitioner | None = None,
        config: RunConfig | None = None,
    ) -> None:
        head = v1._binary_logistic_or_multi_class_head(
            n_classes, weight_column, label_vocabulary, loss_reduction
        )
        super().__init__(
            head,
            sequence_feature_columns,
            context_feature_columns,
            num_units,
            cell_type,
            rnn_cell_fn,
            model_dir=model_dir,
            optimizer=optimizer,
            input_layer_partitioner=input_layer_partitioner,
            config=config,
        )


def _cell(sizes: Any, cell_type: Any) -> Any:
    library = keras_legacy().rnn_cell
    if not callable(cell_type):
        cell_type = getattr(library, _CELLS.get(cell_type, "BasicRNNCell"))
    cells = [cell_type(num_units=size) for size in sizes]
    return library.MultiRNNCell(cells) if len(cells) > 1 else cells[0]


def _inputs(
    features: Features, sequences: list[FeatureColumn], context: list[FeatureColumn]
) -> tuple[tf.Tensor, tf.Tensor]:
    parts = []
    with tf.compat.v1.variable_scope(None, "sequence_input_layer"):
        for column in sorted(sequences, key=lambda column: column.name):
            with tf.compat.v1.variable_scope(None, column.name):
                values, lengths = old_sequence_tensor(column, features)
            batch, steps = tf.shape(values)[0], tf.shape(values)[1]
            parts.append(tf.reshape(values, [batch, steps, values.shape[2:].num_elements()]))
    tf.compat.v1.summary.histogram("sequence_length", lengths)
    inputs = tf.concat(parts, -1)
    if context:
        inputs = rnn.with_context(
            inputs, tf.compat.v1.feature_column.input_layer(features, context)
        )
    return inputs, lengths
