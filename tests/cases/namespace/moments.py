"""`tf.nn.moments` builds the same ops and gives the same numbers, and later seeds are unchanged."""
# api: 1
import numpy as np
import tensorflow as tf

data = np.random.RandomState(0).randn(4, 3) * 2 + 100
for dtype in (tf.float32, tf.float16):
    for keep in (False, True):
        with tf.Graph().as_default() as graph:
            tf.set_random_seed(1)
            x = tf.constant(data, dtype)
            mean, variance = tf.nn.moments(x, [0], keep_dims=keep)
            print([op.name for op in graph.get_operations()], mean.name, variance.name)
            later = tf.random_normal([2])
            slope = tf.gradients(variance, x)[0]
            with tf.Session() as sess:
                for value in sess.run([mean, variance, slope, later]):
                    print(value.dtype, np.round(value.astype(float), 3).tolist())

with tf.Session() as sess:
    axes = tf.placeholder(tf.int32, [1])
    weight = tf.Variable([1.0, 3.0])
    sess.run(weight.initializer)
    print([float(v) for v in sess.run(tf.nn.moments(weight, [0]))])
    print([v.tolist() for v in sess.run(tf.nn.moments(weight, axes, keepdims=True), {axes: [0]})])
try:
    tf.nn.moments(weight, [0], keep_dims=True, keepdims=True)
except ValueError:
    print("both spellings are refused")

with tf.Graph().as_default(), tf.Session() as sess:
    tf.set_random_seed(1)
    _, variance = tf.nn.moments(tf.constant(data), tf.constant([0]), keep_dims=True)
    values = sess.run([variance, tf.random_normal([2])])
    print("tensor axes", [np.round(value.astype(float), 3).tolist() for value in values])
