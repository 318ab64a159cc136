"""Legacy TF1 programs that time themselves: `workloads.py NAME` prints one JSON line.

`seconds` covers the whole job as its user waits for it, from building the graph to the last
checkpoint, compilation included and `import tensorflow` left out. `result` shows that two
runtimes did the same work.
"""

import json
import sys
import tempfile
import time

import numpy as np
import tensorflow as tf

if tf.__version__.startswith("2.") and not hasattr(tf, "placeholder"):
    tf = tf.compat.v1  # TensorFlow 2 on its own
    tf.disable_v2_behavior()

RNG = np.random.RandomState(0)


def weights(name, *shape):
    value = np.random.RandomState(sum(map(ord, name))).randn(*shape) / np.sqrt(np.prod(shape[:-1]))
    return tf.get_variable(name, shape, initializer=tf.constant_initializer(value))


def dense(x, units, name):
    bias = tf.get_variable(name + "_b", [units], initializer=tf.zeros_initializer())
    return tf.tensordot(x, weights(name + "_w", int(x.shape[-1]), units), 1) + bias


def mlp(x):
    return dense(tf.nn.relu(dense(tf.nn.relu(dense(x, 64, "h1")), 64, "h2")), 10, "out")


def cnn(x):
    x = tf.reshape(x, [-1, 28, 28, 1])
    for name, channels in (("c1", 32), ("c2", 64)):
        kernel = weights(name, 3, 3, int(x.shape[-1]), channels)
        x = tf.nn.max_pool(tf.nn.relu(tf.nn.conv2d(x, kernel, 1, "SAME")), 2, 2, "SAME")
    return dense(tf.reshape(x, [-1, 7 * 7 * 64]), 10, "out")


def transformer(x):
    def norm(h):
        mean, variance = tf.nn.moments(h, [-1], keep_dims=True)
        return (h - mean) * tf.rsqrt(variance + 1e-6)

    x = dense(tf.reshape(x, [-1, 28, 28]), 64, "embed")
    for block in ("b0", "b1"):
        q, k, v = (dense(x, 64, block + part) for part in "qkv")
        x = norm(x + tf.matmul(tf.nn.softmax(tf.matmul(q, k, transpose_b=True) / 8.0), v))
        x = norm(x + dense(tf.nn.relu(dense(x, 128, block + "up")), 64, block + "down"))
    return dense(tf.reduce_mean(x, 1), 10, "out")


def images(count=4096):
    return RNG.rand(count, 784).astype(np.float32), RNG.randint(10, size=count).astype(np.int32)


def batches(data, size):
    return lambda: tf.data.Dataset.from_tensor_slices(data).batch(size).cache().repeat()


def classifier(network, model_dir):
    def model_fn(features, labels, mode):
        logits = network(features)
        if mode == tf.estimator.ModeKeys.PREDICT:
            return tf.estimator.EstimatorSpec(mode, predictions=tf.nn.softmax(logits))
        loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
        step = tf.train.AdamOptimizer(1e-5).minimize(loss, tf.train.get_global_step())
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=step)

    return tf.estimator.Estimator(model_fn, model_dir)


def train_then_evaluate(network, batch, steps, model_dir):
    input_fn = batches(images(512), batch)
    estimator = classifier(network, model_dir)
    return estimator.train(input_fn, steps=steps).evaluate(input_fn, steps=4)["loss"]


def session_run(model_dir):
    x = tf.placeholder(tf.float32, [4])
    total = tf.reduce_sum(x * x)
    value = np.ones(4, np.float32)
    with tf.Session() as sess:
        return sum(sess.run(total, {x: value}) for _ in range(50000))


def monitored_mlp(model_dir):
    class LossHook(tf.train.SessionRunHook):
        def before_run(self, run_context):
            return tf.train.SessionRunArgs(loss)

        def after_run(self, run_context, run_values):
            self.last = run_values.results

    xs, ys = images()
    x, y = tf.placeholder(tf.float32, [None, 784]), tf.placeholder(tf.int32, [None])
    loss = tf.losses.sparse_softmax_cross_entropy(y, mlp(x))
    step = tf.train.GradientDescentOptimizer(1e-3).minimize(loss, tf.train.create_global_step())
    hook, start = LossHook(), 0
    hooks = [hook, tf.train.StopAtStepHook(last_step=15000)]
    with tf.train.MonitoredTrainingSession(checkpoint_dir=model_dir, hooks=hooks) as sess:
        while not sess.should_stop():
            sess.run(step, {x: xs[start : start + 32], y: ys[start : start + 32]})
            start = (start + 32) % len(xs)
    return hook.last


def estimator_mlp(model_dir):
    return train_then_evaluate(mlp, 32, 15000, model_dir)


def estimator_cnn(model_dir):
    return train_then_evaluate(cnn, 32, 600, model_dir)


def estimator_transformer(model_dir):
    return train_then_evaluate(transformer, 16, 2000, model_dir)


def estimator_wide(model_dir):
    features = {f"c{i}": RNG.randint(1000, size=2048).astype(str) for i in range(8)}
    columns = [tf.feature_column.categorical_column_with_hash_bucket(k, 5000) for k in features]
    input_fn = batches((features, RNG.randint(2, size=2048)), 64)
    estimator = tf.estimator.LinearClassifier(columns, model_dir)
    return estimator.train(input_fn, steps=6000).evaluate(input_fn, steps=4)["average_loss"]


def train_evaluate_cycles(model_dir):
    input_fn = batches(images(512), 32)
    estimator = classifier(mlp, model_dir)
    for _ in range(15):
        metrics = estimator.train(input_fn, steps=100).evaluate(input_fn, steps=10)
    return metrics["loss"]


def repeated_predict(model_dir):
    xs, ys = images(256)
    estimator = classifier(mlp, model_dir).train(batches((xs, ys), 32), steps=10)
    total = 0.0
    for i in range(100):
        row = xs[i : i + 1]
        total += list(estimator.predict(lambda: tf.data.Dataset.from_tensors(row)))[0][0]
    return total


WORKLOADS = {
    job.__name__: job
    for job in (
        session_run,
        monitored_mlp,
        estimator_mlp,
        estimator_wide,
        estimator_transformer,
        estimator_cnn,
        train_evaluate_cycles,
        repeated_predict,
    )
}

if __name__ == "__main__":
    tf.logging.set_verbosity(tf.logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        result = WORKLOADS[sys.argv[1]](folder)
        print(json.dumps({"seconds": time.perf_counter() - began, "result": float(result)}))
