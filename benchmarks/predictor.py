"""Times one request through `Estimator.predictor()` and through a new `predict` call.

Run it with `python benchmarks/predictor.py`. The two take turns, and the medians are compared.
"""

from __future__ import annotations

import statistics
import tempfile
import timeit
from typing import Any

import numpy as np
import tensorflow as tf

from compat import estimator

ROUNDS = 15
REQUESTS_PER_ROUND = 200
REQUEST = {"x": np.ones((1, 32), np.float32)}


def model_fn(features: Any, mode: str) -> estimator.EstimatorSpec:
    hidden = features["x"]
    for units in (128, 64, 10):
        kernel = tf.Variable(tf.random.normal([hidden.shape[1], units], stddev=0.1))
        hidden = tf.nn.relu(hidden @ kernel + tf.Variable(tf.zeros([units])))
    loss = tf.reduce_mean(hidden)
    if mode == estimator.ModeKeys.PREDICT:
        return estimator.EstimatorSpec(mode, {"y": hidden})
    step = tf.compat.v1.train.get_global_step()
    train_op = tf.compat.v1.train.GradientDescentOptimizer(0.01).minimize(loss, step)
    return estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


def input_fn() -> Any:
    return tf.data.Dataset.from_tensors(REQUEST)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        model = estimator.Estimator(model_fn, directory).train(input_fn)
        with model.predictor() as predictor:
            np.testing.assert_allclose(
                predictor(REQUEST)["y"][0], next(model.predict(input_fn))["y"]
            )
            anew, resident = [], []
            for _ in range(ROUNDS):
                anew.append(timeit.timeit(lambda: list(model.predict(input_fn)), number=1))
                total = timeit.timeit(lambda: predictor(REQUEST), number=REQUESTS_PER_ROUND)
                resident.append(total / REQUESTS_PER_ROUND)
    slow, fast = statistics.median(anew), statistics.median(resident)
    print(f"predict    {slow * 1e3:8.3f} ms a request")
    print(f"predictor  {fast * 1e3:8.3f} ms a request, {slow / fast:.0f} times as fast")


if __name__ == "__main__":
    main()
