"""Common ways of writing a TF1 program that the other suites lack. It is run like `models.py`."""

import json
import sys
import time
import warnings

import numpy as np
from models import RNG, start, tf


def training_flag():
    """A small network whose batch norms and dropouts are switched by a placeholder."""
    x, y = tf.placeholder(tf.float32, [None, 20]), tf.placeholder(tf.int32, [None])
    training, h = tf.placeholder(tf.bool), x
    for _ in range(3):
        h = tf.layers.batch_normalization(tf.layers.dense(h, 64, tf.nn.relu), training=training)
        h = tf.layers.dropout(h, 1e-7, training=training)  # so that the result needs no seed
    loss = tf.losses.sparse_softmax_cross_entropy(y, tf.layers.dense(h, 10))
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        step = tf.train.GradientDescentOptimizer(1e-5).minimize(loss)
    batch = {x: RNG.rand(32, 20).astype(np.float32), y: np.arange(32) % 10}
    with tf.Session() as sess:
        start(sess)
        for _ in range(5000):
            sess.run(step, {**batch, training: True})
        return sess.run(loss, {**batch, training: False})


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    began = time.perf_counter()
    result = {"training_flag": training_flag}[sys.argv[1]]()
    print(json.dumps({"seconds": time.perf_counter() - began, "result": float(result)}))
