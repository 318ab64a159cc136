# api: 1
"""A penalty on a sparse lookup's gradient, and fractional pooling whose regions are fixed."""
import numpy as np
import tensorflow as tf

table = tf.constant(np.arange(8, dtype="float32").reshape(4, 2) / 8)
ids = tf.SparseTensor([[0, 0], [0, 1], [2, 0]], tf.constant([3, 1, 3], tf.int64), [3, 2])
sums = [
    tf.nn.embedding_lookup_sparse(table, ids, None, combiner="sum"),
    tf.sparse_segment_sum(table, [0, 2, 2], [0, 0, 1], num_segments=4),
]
with tf.Session() as session:
    for found in sums:
        slope = tf.convert_to_tensor(tf.gradients(found**3, table)[0])
        penalty = tf.convert_to_tensor(tf.gradients(slope**2, table)[0])
        print("penalty", *["%.3f" % value for value in session.run(penalty).ravel()])

x = tf.placeholder(tf.float32, [1, 12, 12, 1])
image = {x: np.random.RandomState(0).rand(1, 12, 12, 1)}
for pool in (tf.nn.fractional_max_pool, tf.nn.fractional_avg_pool):
    y, rows, columns = pool(x, [1, 1.4, 1.7, 1], deterministic=True, seed=3, seed2=4)
    with tf.Session() as session:
        for others in ([], [y], tf.gradients(y, x), []):
            print("regions", *[cuts.tolist() for cuts in session.run([rows, columns, others], image)[:2]])
