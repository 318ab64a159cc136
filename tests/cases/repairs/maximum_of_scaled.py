# api: 1
"""`maximum(x, a * x)` is the larger of the two, for every slope, in small and large models."""
import numpy as np
import tensorflow as tf


def weight(value):
    return tf.Variable(np.asarray(value, "float32"))


def convolution(x):
    images = tf.reshape(x, [-1, 1, 1, 2])
    return tf.nn.bias_add(tf.nn.conv2d(images, weight([[np.eye(2)]]), [1, 1, 1, 1], "SAME"), weight([0, 0]))


LAYERS = [
    ("no layer", lambda x: x),
    ("small dense", lambda x: tf.nn.bias_add(tf.matmul(x, weight(np.eye(2))), weight([0, 0]))),
    ("large dense", lambda x: tf.matmul(x, weight(np.eye(2, 600000)))[:, :2]),
    ("convolution", convolution),
]
for name, layer in LAYERS:
    for slope in (0.2, 1.5, -0.5):
        with tf.Graph().as_default(), tf.Session() as session:
            x = tf.placeholder(tf.float32, [None, 2])
            h = layer(x)
            y = tf.maximum(h, slope * h) * 10
            session.run(tf.global_variables_initializer())
            print(name, "slope", slope, "gives %.2f %.2f" % tuple(session.run(y, {x: [[-2, 4]]}).ravel()))
