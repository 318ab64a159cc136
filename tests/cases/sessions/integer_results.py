# api: 1
"""Shapes and other int32 results, however they reach the fetch."""
import numpy as np
import tensorflow as tf

x = tf.placeholder(tf.float32, [None, None])
kept = tf.Variable([0, 0], use_resource=True)
shape = tf.shape(x)
FETCHES = [
    tf.identity(tf.identity(shape)),
    tf.identity_n([shape, x])[0],
    tf.stop_gradient(shape),
    [shape, shape, tf.shape(shape)],
    tf.shape(tf.boolean_mask(x, x > 1)),
    tf.shape(tf.where(x > 0)),
    tf.broadcast_dynamic_shape(shape, [1]),
    kept.assign(shape),
    tf.cond(shape[0] > 1, lambda: shape, lambda: -shape),
    tf.placeholder_with_default(shape, [2]),
    tf.shape(tf.data.Dataset.range(5).batch(2).make_one_shot_iterator().get_next()),
]
with tf.Session() as session:
    for fetch in FETCHES:
        results = [session.run(fetch, {x: np.arange(rows * 2).reshape(rows, 2)}) for rows in (3, 1)]
        print([[part.tolist() for part in tf.nest.flatten(result)] for result in results])
