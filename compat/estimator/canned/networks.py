"""The three networks of the canned Estimators, each a function from features to logits."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import tensorflow as tf

from compat._types import Activation, FeatureColumn, Features, Initializer, Partitioner, ShapeLike
from compat.estimator.canned import columns
from compat.estimator.config.mode_keys import ModeKeys

_MOMENTUM = 0.999
_EPSILON = 1e-3


def linear(
    features: Features,
    feature_columns: Iterable[FeatureColumn],
    units: int,
    combiner: str,
    merge_repeats: bool = True,
) -> columns.LinearModel:
    """Builds a linear model, with summaries of its bias and its sparsity."""
    model = columns.LinearModel(features, feature_columns, units, combiner, merge_repeats)
    bias = tf.concat(columns.shards(model.bias), 0)
    if units == 1:
        tf.compat.v1.summary.scalar("bias", bias[0])
    else:
        tf.compat.v1.summary.histogram("bias", bias)
    size = sum(part.shape.num_elements() for part in model.weights)
    if size:
        used = tf.add_n([tf.math.count_nonzero(part) for part in model.weights])
        tf.compat.v1.summary.scalar("fraction_of_zero_weights", 1 - used / size)
    return model


def constant(features: Features, units: int) -> tf.Tensor:
    """Returns a learned bias, once for each example."""
    values = tf.nest.flatten(features)
    values = [value for value in values if tf.shape(value).shape != [0]]
    if not values:
        raise ValueError("A baseline needs at least one feature, to know the batch size from.")
    zeros = tf.compat.v1.zeros_initializer()
    bias = tf.compat.v1.get_variable("bias", [units], initializer=zeros, use_resource=True)
    return bias * tf.ones([tf.shape(values[0])[0], units])


@dataclasses.dataclass(frozen=True)
class Deep:
    """A stack of dense layers, each followed by any dropout and then any batch normalisation."""

    hidden_units: Sequence[int]
    feature_columns: list[FeatureColumn]
    activation_fn: Activation | str | None
    dropout: float | None
    batch_norm: bool

    def logits(
        self,
        features: Features,
        mode: str,
        units: int,
        input_partitioner: Partitioner | None,
        tag_prefix: str,
    ) -> tf.Tensor:
        """Builds the network. The updates of its moving averages go to `UPDATE_OPS`."""
        training = mode == ModeKeys.TRAIN
        activation = self.activation_fn
        if isinstance(activation, str):
            import tf_keras

            activation = tf_keras.activations.get(activation)
        with tf.compat.v1.variable_scope(
            "input_from_feature_columns", partitioner=input_partitioner
        ):
            net = columns.input_layer(features, self.feature_columns, training)
        for index, width in enumerate(self.hidden_units):
            name = f"hiddenlayer_{index}"
            with tf.compat.v1.variable_scope(name):
                net = _dense(net, int(width))
                if activation is not None:
                    net = activation(net)
                if training and self.dropout is not None:
                    net = tf.nn.dropout(net, self.dropout)
                if self.batch_norm:
                    with tf.compat.v1.variable_scope(f"batchnorm_{index}"):
                        net = _normalized(net, training)
            summarize_activations(net, tag_prefix + name)
        with tf.compat.v1.variable_scope("logits"):
            net = _dense(net, units)
        summarize_activations(net, tag_prefix + "logits")
        return net


def summarize_activations(values: tf.Tensor, tag: str) -> None:
    """Adds summaries of a layer's outputs, under the current name scope."""
    zeros = tf.reduce_mean(tf.cast(tf.equal(values, 0), tf.float32))
    tf.compat.v1.summary.scalar(f"{tag}/fraction_of_zero_values", zeros)
    tf.compat.v1.summary.histogram(f"{tag}/activation", values)


def _variable(
    name: str, shape: ShapeLike, initializer: Callable[[], Initializer], **options: Any
) -> tf.Variable:
    return tf.compat.v1.get_variable(
        name, shape, initializer=initializer(), use_resource=True, **options
    )


def _dense(inputs: tf.Tensor, units: int) -> tf.Tensor:
    kernel = _variable("kernel", [inputs.shape[-1], units], tf.compat.v1.glorot_uniform_initializer)
    bias = _variable("bias", [units], tf.compat.v1.zeros_initializer)
    return tf.nn.bias_add(tf.matmul(inputs, kernel), bias)


def _normalized(inputs: tf.Tensor, training: bool) -> tf.Tensor:
    shape = inputs.shape[-1:]
    ones, zeros = tf.compat.v1.ones_initializer, tf.compat.v1.zeros_initializer
    scale, offset = _variable("gamma", shape, ones), _variable("beta", shape, zeros)
    tf.compat.v1.get_variable_scope().set_partitioner(None)
    statistics = [
        _variable(
            name,
            shape,
            initializer,
            trainable=False,
            synchronization=tf.VariableSynchronization.ON_READ,
            aggregation=tf.VariableAggregation.MEAN,
        )
        for name, initializer in (("moving_mean", zeros), ("moving_variance", ones))
    ]
    if training:
        averages, statistics = statistics, tf.nn.moments(inputs, [0])
        for average, seen in zip(averages, statistics):
            update = average.assign_sub((average - seen) * (1 - _MOMENTUM), read_value=False)
            tf.compat.v1.add_to_collection(tf.compat.v1.GraphKeys.UPDATE_OPS, update)
    mean, variance = statistics
    return tf.nn.batch_normalization(inputs, mean, variance, offset, scale, _EPSILON)
