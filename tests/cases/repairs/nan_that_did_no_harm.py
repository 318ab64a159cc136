# api: 1
"""Reductions that skip a NaN wherever it stands, and gradients that stay finite past a masked one."""
import numpy as np
import tensorflow as tf

x = tf.placeholder(tf.float32, [None, None])
masked = lambda y: tf.where(tf.is_nan(x), tf.zeros_like(x), y)
fetches = [
    ("max", tf.reduce_max(x, 1)),
    ("min", tf.reduce_min(x, 0)),
    ("whole", tf.reduce_max(x)),
    ("doubles", tf.reduce_min(tf.cast(x, tf.float64), 1)),
    ("max's gradient", tf.gradients(tf.reduce_max(x, 1), x)[0]),
    ("elu's gradient", tf.gradients(masked(tf.nn.elu(x)), x)[0]),
    ("selu's gradient", tf.gradients(masked(tf.nn.selu(x)), x)[0]),
]
with tf.Session() as session:
    for size in (4, 37):
        values = np.random.RandomState(size).uniform(-1, 1, [size, size])
        np.fill_diagonal(values, np.nan)
        for name, value in zip(dict(fetches), session.run([t for _, t in fetches], {x: values})):
            print("%d, %s: %.4f" % (size, name, np.abs(value).sum()))
    print("only NaN", session.run(fetches[0][1], {x: [[np.nan] * 3]}))
