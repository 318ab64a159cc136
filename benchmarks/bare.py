"""Each workload's computation as a bare `tf.function` loop: `bare.py NAME` prints one JSON line.

There are no hooks, checkpoints or summaries, and nothing is built twice.
"""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
import workloads

v1 = tf.compat.v1


def trainer(network: Any, optimizer: Any, example: Any, loss_fn: Any = None) -> tuple[Any, Any]:
    model = v1.make_template("model", network)
    model(example)
    loss_fn = loss_fn or v1.losses.sparse_softmax_cross_entropy

    def step(features: Any, labels: Any) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = loss_fn(labels, model(features))
        weights = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
        return loss

    return model, step


def loop(step: Any, dataset: tf.data.Dataset, steps: int) -> float:
    batches = iter(dataset)
    compiled = tf.function(lambda: step(*next(batches)))
    for _ in range(steps):
        loss = compiled()
    return float(loss)


def classify(network: Any, batch: int, steps: int) -> float:
    data = workloads.images(512)
    _, step = trainer(network, v1.train.AdamOptimizer(1e-5), data[0][:1])
    return loop(step, workloads.batches(data, batch)(), steps)


def session_run() -> float:
    total, value = tf.function(lambda x: tf.reduce_sum(x * x)), np.ones(4, np.float32)
    return sum(total(value).numpy() for _ in range(50000))


def monitored_mlp() -> float:
    xs, ys = workloads.images()
    step = tf.function(trainer(workloads.mlp, v1.train.GradientDescentOptimizer(1e-3), xs[:1])[1])
    for index in range(15000):
        rows = slice(start := index * 32 % len(xs), start + 32)
        loss = step(xs[rows], ys[rows]).numpy()
    return loss


def estimator_wide() -> float:
    features = {f"c{i}": workloads.RNG.randint(1000, size=2048).astype(str) for i in range(8)}
    dataset = workloads.batches((features, workloads.RNG.randint(2, size=2048)), 64)()

    def linear(columns: dict[str, Any]) -> tf.Tensor:
        zeros = v1.zeros_initializer()
        logits = v1.get_variable("bias", [], initializer=zeros)
        for name, words in columns.items():
            table = v1.get_variable(name, [5000], initializer=zeros)
            logits = logits + tf.gather(table, tf.strings.to_hash_bucket_fast(words, 5000))
        return logits

    optimizer, loss_fn = v1.train.FtrlOptimizer(0.2), v1.losses.sigmoid_cross_entropy
    return loop(trainer(linear, optimizer, features, loss_fn)[1], dataset, 6000)


def repeated_predict() -> float:
    xs, _ = workloads.images(256)
    model, _ = trainer(workloads.mlp, None, xs[:1])
    predict = tf.function(lambda x: tf.nn.softmax(model(x)))
    return sum(predict(xs[i : i + 1]).numpy()[0, 0] for i in range(100))


JOBS: dict[str, Callable[[], float]] = {
    "session_run": session_run,
    "monitored_mlp": monitored_mlp,
    "estimator_mlp": lambda: classify(workloads.mlp, 32, 15000),
    "estimator_wide": estimator_wide,
    "estimator_transformer": lambda: classify(workloads.transformer, 16, 2000),
    "estimator_cnn": lambda: classify(workloads.cnn, 32, 600),
    "train_evaluate_cycles": lambda: classify(workloads.mlp, 32, 1500),
    "repeated_predict": repeated_predict,
}

if __name__ == "__main__":
    began = time.perf_counter()
    result = JOBS[sys.argv[1]]()
    print(json.dumps({"seconds": time.perf_counter() - began, "result": float(result)}))
