# api: 1
"""A convolution or a matrix product, then an inference batch norm or a bias, then any activation."""
import numpy as np
import tensorflow as tf


def weight(*shape):
    return tf.Variable(np.random.RandomState(len(shape)).uniform(0.1, 0.6, shape).astype("float32"))


def norm(h):
    return tf.nn.fused_batch_norm(h, weight(4), weight(4), weight(4), weight(4), is_training=False)[0]


def bias(h):
    return tf.nn.bias_add(h, weight(4))


def convolution(x):
    return tf.nn.conv2d(x, weight(3, 3, 4, 4), [1, 1, 1, 1], "SAME")


def depthwise(x):
    return tf.nn.depthwise_conv2d(x, weight(3, 3, 4, 1), [1, 1, 1, 1], "SAME")


def product(x):
    return tf.matmul(tf.reshape(x, [-1, 4]), weight(4, 4))


LAYERS = [
    ("convolution, norm", lambda x: norm(convolution(x))),
    ("convolution, bias", lambda x: bias(convolution(x))),
    ("convolution, bias, norm", lambda x: norm(bias(convolution(x)))),
    ("convolution, bias, skip", lambda x: bias(convolution(x)) + x),
    ("depthwise, norm", lambda x: norm(depthwise(x))),
    ("depthwise, bias", lambda x: bias(depthwise(x))),
    ("matmul, norm", lambda x: norm(tf.reshape(product(x), [-1, 3, 3, 4]))),
    ("norm, matmul, bias", lambda x: bias(product(norm(x)))),
]
ACTIVATIONS = [tf.tanh, tf.sigmoid, tf.nn.relu, tf.nn.relu6, tf.nn.elu, tf.nn.leaky_relu, tf.nn.softplus]
images = np.random.RandomState(0).uniform(-1, 1, [2, 3, 3, 4])
for name, layer in LAYERS:
    for activation in ACTIVATIONS:
        with tf.Graph().as_default(), tf.Session() as session:
            x = tf.placeholder(tf.float32, [2, 3, 3, 4])
            y = activation(layer(x)) * 0.5
            session.run(tf.global_variables_initializer())
            try:
                result = "%.3f" % np.square(session.run(y, {x: images})).sum()
            except tf.errors.OpError as error:
                result = type(error).__name__
            print("%s, %s: %s" % (name, activation.__name__, result))
