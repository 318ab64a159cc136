# api: 1
"""Gradients whose definitions have changed, and a sharded embedding that is fed other ids."""
import numpy as np
import tensorflow as tf

rows = tf.constant([1.0, 2.0, 3.0])
stitched = tf.dynamic_stitch([[0, 1, 2], [1]], [rows, rows[:1] * 5])
p = tf.constant([0.0, 0.25, 0.75])
ids = tf.constant([0, 1, 2, 4]) + 0
shards = [tf.constant(np.full([3, 1], value, "float32")) for value in (1, 2)]
slopes = tf.gradients(tf.nn.embedding_lookup(shards, ids) ** 2, shards)
with tf.GradientTape() as tape:
    tape.watch(p)
    entropy = tf.math.xlogy(p, tf.stop_gradient(p))

with tf.Session() as session:
    print("overwritten", session.run(tf.gradients(stitched**2, rows)[0]).tolist())
    print("picked", session.run(tf.gradients(tf.gather(stitched, [1]), rows)[0]).tolist())
    print("xlogy", session.run(tf.gradients(tf.math.xlogy(p, [[0.0, 2, 2], [3, 3, 3]]), p)[0]).tolist())
    print("on a tape", session.run(tape.gradient(entropy, p)).tolist())
    print("shards", [s.values.ravel().tolist() for s in session.run(slopes, {ids: [1, 3, 5, 0]})])
