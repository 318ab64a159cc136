"""Common ways of writing a TF1 program that the other suites lack. It is run like `models.py`."""

import json
import sys
import tempfile
import time
import warnings

import numpy as np
from models import RNG, fit, start, tf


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


def word_language_model():
    """An unrolled LSTM with large weights and a small batch."""
    text = tf.placeholder(tf.int32, [20, 36])
    inputs = tf.nn.embedding_lookup(tf.get_variable("words", [2000, 400]), text[:, :-1])
    cell = tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.BasicLSTMCell(400) for _ in range(2)])
    outputs, _ = tf.nn.static_rnn(cell, tf.unstack(inputs, axis=1), dtype=tf.float32)
    logits = tf.layers.dense(tf.stack(outputs, 1), 2000)
    loss = tf.losses.sparse_softmax_cross_entropy(text[:, 1:], logits)
    xs = RNG.randint(2000, size=(8, 20, 36))
    return fit(loss, tf.train.GradientDescentOptimizer(0.1), 40, lambda i: {text: xs[i % 8]})


def bag_of_words():
    """A text classifier whose weights are nearly all in its embedding, under Adam."""
    words, y = tf.placeholder(tf.int32, [None, 100]), tf.placeholder(tf.int32, [None])
    h = tf.reduce_mean(tf.nn.embedding_lookup(tf.get_variable("words", [30000, 300]), words), 1)
    logits = tf.layers.dense(tf.layers.dense(h, 256, tf.nn.relu), 5)
    loss = tf.losses.sparse_softmax_cross_entropy(y, logits)
    xs, ys = RNG.randint(30000, size=(8, 64, 100)), RNG.randint(5, size=(8, 64))
    return fit(loss, tf.train.AdamOptimizer(1e-4), 150, lambda i: {words: xs[i % 8], y: ys[i % 8]})


def sentence_cnn():
    """Windows of three to five words, each as wide as the embedding."""
    words, y = tf.placeholder(tf.int32, [None, 56]), tf.placeholder(tf.int32, [None])
    image = tf.nn.embedding_lookup(tf.get_variable("words", [18000, 128]), words)[..., None]
    found = [tf.layers.conv2d(image, 128, [n, 128], activation=tf.nn.relu) for n in (3, 4, 5)]
    h = tf.concat([tf.reduce_max(h, [1, 2]) for h in found], 1)
    loss = tf.losses.sparse_softmax_cross_entropy(y, tf.layers.dense(h, 2))
    xs, ys = RNG.randint(18000, size=(8, 64, 56)), RNG.randint(2, size=(8, 64))
    return fit(loss, tf.train.AdamOptimizer(1e-5), 20, lambda i: {words: xs[i % 8], y: ys[i % 8]})


def wide_layers():
    """A plain network whose widths are powers of two."""
    x, y = tf.placeholder(tf.float32, [None, 784]), tf.placeholder(tf.int32, [None])
    h = x
    for units in (1024, 1024, 256):
        h = tf.layers.dense(h, units, tf.nn.relu)
    loss = tf.losses.sparse_softmax_cross_entropy(y, tf.layers.dense(h, 10))
    data = {x: RNG.rand(128, 784).astype(np.float32), y: RNG.randint(10, size=128)}
    return fit(loss, tf.train.GradientDescentOptimizer(1e-4), 400, lambda _: data)


def whole_batch():
    """Softmax regression that is fed all of its data at each step."""
    x, y = tf.placeholder(tf.float32, [None, 784]), tf.placeholder(tf.int32, [None])
    loss = tf.losses.sparse_softmax_cross_entropy(y, tf.layers.dense(x, 10))
    data = {x: RNG.rand(5000, 784).astype(np.float32), y: RNG.randint(10, size=5000)}
    return fit(loss, tf.train.GradientDescentOptimizer(1e-3), 600, lambda _: data)


def linear_regression():
    """An Estimator whose step is next to nothing."""

    def model_fn(features, labels, mode):
        slopes = tf.get_variable("slopes", [8], initializer=tf.zeros_initializer())
        loss = tf.reduce_mean(tf.square(tf.reduce_sum(features * slopes, 1) - labels))
        step = tf.train.GradientDescentOptimizer(1e-5).minimize(loss, tf.train.get_global_step())
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=step)

    def input_fn():
        return tf.data.Dataset.from_tensor_slices((xs, xs.sum(1))).batch(32).cache().repeat()

    xs = RNG.rand(512, 8).astype(np.float32)
    with tempfile.TemporaryDirectory() as folder:
        estimator = tf.estimator.Estimator(model_fn, folder)
        return estimator.train(input_fn, steps=40000).evaluate(input_fn, steps=4)["loss"]


WORKLOADS = {
    job.__name__: job
    for job in (
        training_flag,
        word_language_model,
        bag_of_words,
        sentence_cnn,
        wide_layers,
        whole_batch,
        linear_regression,
    )
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    tf.logging.set_verbosity(tf.logging.ERROR)
    began = time.perf_counter()
    result = WORKLOADS[sys.argv[1]]()
    print(json.dumps({"seconds": time.perf_counter() - began, "result": float(result)}))
