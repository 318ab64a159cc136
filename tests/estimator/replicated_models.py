"""A model whose every variable comes out the same however a batch is spread over replicas."""

import keras
import numpy as np
import tensorflow as tf

from compat import estimator

v1 = tf.compat.v1
X = np.random.RandomState(0).uniform(-1, 1, (24, 2)).astype(np.float32)
Y = (X @ [[2.0], [-1.0]]).astype(np.float32)


def batches(size=8):
    return tf.data.Dataset.from_tensor_slices((X, Y)).batch(size)


def model_fn(features, labels, mode, config):
    # Only the chief's first values may count.
    first = tf.fill([2, 1], 0.1 if config.is_chief else 9.0)
    output = features @ v1.get_variable("kernel", initializer=first, use_resource=True)
    average = tf.Variable(
        0.0,
        name="average",
        trainable=False,
        synchronization=tf.VariableSynchronization.ON_READ,
        aggregation=tf.VariableAggregation.MEAN,
    )
    if mode == "infer":
        return estimator.EstimatorSpec(mode, output)
    loss = v1.losses.mean_squared_error(labels, output)
    if mode == "eval":
        return estimator.EstimatorSpec(mode, loss=loss)
    seen, see = v1.metrics.mean(output)
    v1.summary.scalar("seen", seen)  # A reduction that the step itself does not need.
    step = v1.train.MomentumOptimizer(0.05, 0.5).minimize(loss, v1.train.get_global_step())
    follow = average.assign_add((tf.reduce_mean(labels) - average) / 2)
    return estimator.EstimatorSpec(mode, loss=loss, train_op=tf.group(step, see, follow))


def keras_model_fn(features, labels, mode, config):
    first = keras.initializers.Constant(0.1 if config.is_chief else 9.0)
    layer = keras.layers.Dense(1, kernel_initializer=first, name="line")
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(layer(features) - labels))
        loss /= tf.distribute.get_strategy().num_replicas_in_sync
    keras.optimizers.Adam(0.1).apply(tape.gradient(loss, layer.weights), layer.weights)
    return estimator.EstimatorSpec(mode, loss=loss)


def assert_same_variables(model_dir, other):
    for name in ("global_step", "kernel", "kernel/Momentum", "average"):
        found = tf.train.load_variable(str(model_dir), name)
        np.testing.assert_allclose(found, other.get_variable_value(name), rtol=1e-5, atol=1e-6)
