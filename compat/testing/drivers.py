"""One small training job, written for each loop that can call a hook.

The job fits `dense/kernel`, a 1x1 matrix that starts at zero, to one target in each step. Its
arithmetic is so plain that every loop gives the same numbers.
"""

from __future__ import annotations

import functools
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from compat import callbacks, estimator, train
from compat._types import Fetch

v1 = tf.compat.v1

KERNEL = "dense/kernel"
_RATE = 0.25


@dataclass(frozen=True)
class Job:
    """`epochs` passes over `targets`. Another hook asks to stop after step `stop_after`, if set."""

    targets: tuple[int, ...]
    epochs: int = 1
    stop_after: int | None = None

    def labels(self, epochs: int | None = None) -> np.ndarray:
        """A batch of one for each step."""
        return np.array(self.targets * (epochs or self.epochs), "float32").reshape(-1, 1, 1)


Hooks = Callable[[], list[Any]]


def _graph_model(label: tf.Tensor) -> tuple[tf.Tensor, tf.Operation]:
    kernel = v1.get_variable(KERNEL, initializer=tf.zeros((1, 1)), use_resource=True)
    loss = tf.reduce_mean(tf.square(kernel - label), name="loss")
    step = v1.train.get_or_create_global_step()
    # A hook's fetch of a variable races with its update. Here the fetch always wins, so that a hook
    # that depends on the outcome differs from the other loops on every run.
    fetched = [loss.graph.as_graph_element(variable) for variable in (kernel, step)]
    with tf.control_dependencies([loss, *fetched]):
        return loss, v1.train.GradientDescentOptimizer(_RATE).minimize(loss, step)


def _network() -> keras.Model:
    inputs = keras.Input((1,))
    dense = keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros", name="dense")
    return keras.Model(inputs, dense(inputs))


def _loop(session: train.MonitoredSession, step: Fetch, key: tf.Tensor | str, job: Job) -> None:
    with session:
        for label in job.labels():
            if session.should_stop():
                break
            session.run(step, {key: label})


def _graph(job: Job, hooks: Hooks) -> None:
    with tf.Graph().as_default():
        v1.train.get_or_create_global_step()
        label = v1.placeholder(tf.float32, (1, 1))
        _, train_op = _graph_model(label)
        _loop(train.MonitoredTrainingSession(hooks=hooks()), train_op, label, job)


def _native(wrap: Callable[[Any], Any], job: Job, hooks: Hooks) -> None:
    network = _network()
    (kernel,) = network.weights

    def step(label: tf.Tensor) -> dict[str, Any]:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(network(tf.ones((1, 1))) - label))
        kernel.assign_sub(_RATE * tape.gradient(loss, kernel))
        return {"loss": loss}

    state = tf.train.Checkpoint(model=network)
    _loop(train.MonitoredTrainingSession(hooks=hooks(), checkpoint=state), wrap(step), "label", job)


def _estimator(job: Job, hooks: Hooks) -> None:
    def model_fn(features: tf.Tensor, mode: str) -> estimator.EstimatorSpec:
        loss, train_op = _graph_model(features)
        return estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)

    def input_fn() -> tf.data.Dataset:
        return tf.data.Dataset.from_tensor_slices(job.labels())

    config = estimator.RunConfig(
        save_checkpoints_secs=None,
        save_summary_steps=None,
        log_step_count_steps=None,
        progress_bar=False,
    )
    with tempfile.TemporaryDirectory() as folder:
        model = estimator.Estimator(model_fn, folder, config)
        model.train(input_fn, hooks(), steps=len(job.labels()))


def _batches(job: Job) -> tf.data.Dataset:
    labels = job.labels(epochs=1)
    return tf.data.Dataset.from_tensor_slices((np.ones_like(labels), labels))


def _model(job: Job, hooks: Hooks) -> None:
    model = callbacks.Model(_network())
    model.prepare(keras.optimizers.SGD(_RATE), "mse")
    adapted = callbacks.as_paddle_callback(hooks())
    model.fit(_batches(job), epochs=job.epochs, verbose=0, callbacks=adapted)


def _keras(job: Job, hooks: Hooks) -> None:
    model = _network()
    model.compile(keras.optimizers.SGD(_RATE), "mse", jit_compile=False)
    adapted = [callbacks.as_keras_callback(hooks())]
    model.fit(_batches(job), epochs=job.epochs, shuffle=False, verbose=0, callbacks=adapted)


RUNNERS: dict[str, Callable[[Job, Hooks], None]] = {
    "graph": _graph,
    "eager": functools.partial(_native, lambda step: step),
    "function": functools.partial(_native, functools.partial(tf.function, autograph=False)),
    "estimator": _estimator,
    "model": _model,
    "keras": _keras,
}
DRIVERS = tuple(RUNNERS)
