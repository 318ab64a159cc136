"""Recurrent models over sequence feature columns, from the layers of Keras 2."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import tensorflow as tf

from compat._types import FeatureColumn, Features, Labels, Optimizer, OptimizerLike
from compat.estimator.canned.model import column_list
from compat.estimator.config.arguments import Path
from compat.estimator.config.mode_keys import ModeKeys
from compat.estimator.config.run_config import RunConfig
from compat.estimator.config.spec import EstimatorSpec
from compat.estimator.estimator import Estimator
from compat.estimator.heads import optimizers, single
from compat.estimator.heads.base import SUM_OVER_BATCH_SIZE
from compat.estimator.heads.checks import WeightColumn
from compat.estimator.heads.classification import Vocabulary
from compat.estimator.heads.sequential import SequentialHeadWrapper
from compat.estimator.heads.v1 import AnyHead
from compat.runtime.internals.canned import keras_dense_features

__all__ = ["USE_DEFAULT", "RNNClassifier", "RNNEstimator"]

USE_DEFAULT = object()
LEARNING_RATE = 0.05
CLIP_NORM = 5.0

_LAYERS = {"simple_rnn": "SimpleRNN", "lstm": "LSTM", "gru": "GRU"}


class RNNEstimator(Estimator):
    """A recurrent network under any `Head`.

    Args:
        head: Gives the width of the logits, the loss, the predictions and the metrics.
        sequence_feature_columns: The inputs at each step.
        context_feature_columns: Inputs that join every step of their sequence.
        units: The size of the cell, or of each in a stack.
        cell_type: `simple_rnn`, `lstm`, `gru` or a cell class.
        rnn_cell_fn: Returns the cell, in place of `units` and `cell_type`.
        return_sequences: Whether to predict at every step, which needs a sequential head.
        optimizer: As for `DNNClassifier`. A name gets the learning rate 0.05, and clips each
            gradient to a norm of 5.
        model_dir, config: As for `Estimator`.

    Raises:
        ValueError: The cell is described in both ways or in neither.
    """

    def __init__(
        self,
        head: Any,
        sequence_feature_columns: Iterable[FeatureColumn],
        context_feature_columns: Iterable[FeatureColumn] | None = None,
        units: int | Sequence[int] | None = None,
        cell_type: Any = USE_DEFAULT,
        rnn_cell_fn: Callable[[], Any] | None = None,
        return_sequences: bool = False,
        model_dir: Path | None = None,
        optimizer: OptimizerLike = "Adagrad",
        config: RunConfig | None = None,
    ) -> None:
        check_arguments(head, units, cell_type, rnn_cell_fn, return_sequences, _LAYERS)
        sequences = column_list(sequence_feature_columns)
        context = column_list(context_feature_columns)
        optimizer = optimizers.portable(optimizer)

        def model_fn(features: Features, labels: Labels, mode: str) -> EstimatorSpec:
            import tf_keras

            training = mode == ModeKeys.TRAIN
            layers = [
                tf_keras.experimental.SequenceFeatures(sequences),
                *([keras_dense_features(context)] if context else []),
                _recurrent_layer(units, cell_type, rnn_cell_fn, return_sequences),
                tf_keras.layers.Dense(head.logits_dimension, name="logits"),
            ]
            with tf.compat.v1.name_scope("rnn_model"):
                with tf.compat.v1.name_scope("sequence_input_layer"):
                    inputs, lengths = layers[0](features, training=training)
                    tf.compat.v1.summary.histogram("sequence_length", lengths)
                    if context:
                        inputs = with_context(inputs, layers[1](features, training=training))
                mask = tf.sequence_mask(lengths, tf.shape(inputs)[1])
                logits = layers[-1](layers[-2](inputs, mask=mask, training=training))
            if return_sequences:
                features = {head.input_sequence_mask_key: mask, **features}
            return head.create_estimator_spec(
                features=features,
                mode=mode,
                logits=logits,
                labels=labels,
                optimizer=_optimizer(optimizer) if training else None,
                trainable_variables=[v for layer in layers for v in layer.trainable_variables],
                update_ops=layers[-2].updates,
            )

        super().__init__(model_fn, model_dir, config)


class RNNClassifier(RNNEstimator):
    """Classifies each sequence, or with `return_sequences` each step.

    Args:
        sequence_feature_columns, context_feature_columns, units, cell_type, rnn_cell_fn: As for
            `RNNEstimator`.
        return_sequences: Whether to classify each step.
        sequence_mask: In that case, the name of the feature and the prediction that mark the real
            steps.
        n_classes, weight_column, label_vocabulary, loss_reduction: As for `DNNClassifier`.
        optimizer, model_dir, config: As for `RNNEstimator`.
    """

    def __init__(
        self,
        sequence_feature_columns: Iterable[FeatureColumn],
        context_feature_columns: Iterable[FeatureColumn] | None = None,
        units: int | Sequence[int] | None = None,
        cell_type: Any = USE_DEFAULT,
        rnn_cell_fn: Callable[[], Any] | None = None,
        return_sequences: bool = False,
        model_dir: Path | None = None,
        n_classes: int = 2,
        weight_column: WeightColumn | None = None,
        label_vocabulary: Vocabulary = None,
        optimizer: OptimizerLike = "Adagrad",
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        sequence_mask: str = "sequence_mask",
        config: RunConfig | None = None,
    ) -> None:
        head = single.binary_or_multi_class_head(
            n_classes, weight_column, label_vocabulary, loss_reduction
        )
        if return_sequences:
            per_step: Any = getattr(weight_column, "key", weight_column)
            head = SequentialHeadWrapper(head, sequence_mask, per_step)
        network = sequence_feature_columns, context_feature_columns, units, cell_type, rnn_cell_fn
        super().__init__(head, *network, return_sequences, model_dir, optimizer, config)


def check_arguments(
    head: AnyHead,
    units: int | Iterable[int] | None,
    cell_type: Any,
    cell_fn: Callable[..., Any] | None,
    per_step: bool,
    names: Iterable[str],
) -> None:
    """Raises `ValueError` unless the arguments describe one network that fits the head."""
    if per_step and not hasattr(head, "input_sequence_mask_key"):
        raise ValueError("return_sequences needs a sequential head. Use SequentialHeadWrapper.")
    if bool(cell_fn) == bool(units) or (cell_fn and cell_type is not USE_DEFAULT):
        raise ValueError("Give either rnn_cell_fn, or the units and optionally a cell_type.")
    if not (cell_type is USE_DEFAULT or callable(cell_type) or cell_type in names):
        raise ValueError(f"cell_type must be a class or in {list(names)}, given: {cell_type!r}.")


def with_context(sequences: tf.Tensor, context: tf.Tensor) -> tf.Tensor:
    """Appends each example's context to every step of its sequence."""
    repeated = tf.tile(context[:, None], [1, tf.shape(sequences)[1], 1])
    return tf.concat([sequences, repeated], 2)


def _recurrent_layer(
    units: Any,
    cell_type: Any,
    cell_fn: Callable[..., Any] | None,
    per_step: bool,
) -> Any:
    from tf_keras import layers

    if cell_fn:
        return layers.RNN(cell_fn(), return_sequences=per_step)
    if isinstance(units, int) and cell_type in _LAYERS:
        return getattr(layers, _LAYERS[cell_type])(units, return_sequences=per_step)
    if not callable(cell_type):
        cell_type = getattr(layers, f"{_LAYERS.get(cell_type, 'SimpleRNN')}Cell")
    cells = [cell_type(units=size) for size in ([units] if isinstance(units, int) else units)]
    return layers.RNN(cells if len(cells) > 1 else cells[0], return_sequences=per_step)


def _optimizer(given: OptimizerLike) -> Optimizer:
    optimizer = optimizers.get_optimizer_instance_v2(given, LEARNING_RATE)
    if isinstance(given, str):
        optimizer.clipnorm = CLIP_NORM
    optimizer.iterations = tf.compat.v1.train.get_or_create_global_step()
    return optimizer
