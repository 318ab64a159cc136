"""A line fitted by gradient descent, small enough to check by hand."""

import numpy as np
import tensorflow as tf

from compat.estimator import EstimatorSpec, ModeKeys, export

X = np.array([[1.0], [2.0], [3.0], [4.0]], np.float32)


def one_epoch():
    return tf.data.Dataset.from_tensor_slices(({"x": X}, 2 * X)).batch(2)


def model_fn(features, labels, mode):
    output = tf.Variable(0.0, name="slope") * features["x"]
    if mode == ModeKeys.PREDICT:
        return EstimatorSpec(mode, {"y": output[:, 0]})
    loss = tf.reduce_mean(tf.square(output - labels))
    optimizer = tf.compat.v1.train.GradientDescentOptimizer(0.02)
    train_op = optimizer.minimize(loss, tf.compat.v1.train.get_global_step())
    return EstimatorSpec(mode, loss=loss, train_op=train_op)


# 0 + 0.02 * 2 * 2.5 * 2 = 0.2 after the first batch, 0.2 + 0.02 * 2 * 12.5 * 1.8 after the second.
SLOPE_AFTER_ONE_EPOCH = 1.1

receiver_fn = export.build_raw_serving_input_receiver_fn({"x": tf.TensorSpec([1, 1])})
