# api: 1
"""A NaN in a layer's input is still a NaN after its activation, so that divergence is noticed."""
import numpy as np
import tensorflow as tf


def weight(*shape):
    return tf.Variable(np.full(shape, 0.25, "float32"))


def dense(x, units):
    return tf.nn.bias_add(tf.matmul(tf.reshape(x, [-1, 64]), weight(64, units)), weight(units))


def convolution(x):
    return tf.nn.conv2d(x, weight(3, 3, 4, 4), [1, 1, 1, 1], "SAME")


def norm(x):
    return tf.nn.fused_batch_norm(x, weight(4), weight(4), weight(4), weight(4), is_training=False)[0]


LAYERS = [
    ("no layer", lambda x: x),
    ("small dense", lambda x: dense(x, 8)),
    ("large dense", lambda x: dense(x, 20000)),
    ("convolution and bias", lambda x: tf.nn.bias_add(convolution(x), weight(4))),
    ("convolution and norm", lambda x: norm(convolution(x))),
    ("norm", norm),
]
images = np.ones([2, 4, 4, 4], "float32")
images[0, 0, 0, 0] = np.nan
for layer_name, layer in LAYERS:
    counts = []
    for activation in (tf.nn.relu, tf.nn.relu6, tf.nn.elu, tf.nn.leaky_relu):
        with tf.Graph().as_default(), tf.Session() as session:
            x = tf.placeholder(tf.float32, [None, 4, 4, 4])
            y = activation(layer(x)) * 0.5
            session.run(tf.global_variables_initializer())
            counts.append("%s %d" % (activation.__name__, np.isnan(session.run(y, {x: images})).sum()))
    print(layer_name + ", NaNs after:", ", ".join(counts))
