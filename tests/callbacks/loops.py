"""The five loops behind one interface. Each trains `support.network`'s weights on the same batches.

`run(listed, epochs, validate)` takes hooks and callbacks of any style, runs three steps an epoch,
and returns how many were taken. `weights()` gives what the latest run has left.
"""

import functools
import tempfile

import pytest
import tensorflow as tf

from compat import estimator, train
from compat.callbacks import as_hook, as_keras_callback, as_paddle_callback
from tests.callbacks import support

v1 = tf.compat.v1
NAMES = ["hidden/kernel", "hidden/bias", "out/kernel", "out/bias"]


@functools.cache
def first_weights():
    return support.network().get_weights()


def graph_model(x, y):
    weights = [v1.get_variable(n, initializer=w) for n, w in zip(NAMES, first_weights())]
    loss = tf.reduce_mean(((x @ weights[0] + weights[1]) @ weights[2] + weights[3] - y) ** 2)
    rate = v1.get_variable("rate", initializer=0.1, trainable=False)
    optimizer = v1.train.GradientDescentOptimizer(
        v1.placeholder_with_default(rate, (), name="learning_rate")
    )
    step = v1.train.get_or_create_global_step()
    return tf.identity(loss, name="loss"), optimizer.minimize(loss, step)


def hook_of(listed, validate, **options):
    scores = (lambda: {"loss": 1.0}) if validate else None
    return as_hook(listed, steps_per_epoch=3, validate=scores, **options)


class Last(train.SessionRunHook):
    def begin(self):
        self.variables = v1.train.get_global_step(), v1.trainable_variables()

    def end(self, session):
        self.step, self.weights = session.run(self.variables)


class InGraph:
    style = "hook"

    def __init__(self):
        first_weights()

    def run(self, listed, epochs, validate=False):
        self.last = Last()
        self.train([hook_of(listed, validate, learning_rate="rate"), self.last], 3 * epochs)
        return self.last.step

    def weights(self):
        return self.last.weights


class GraphSession(InGraph):
    def train(self, hooks, steps):
        with tf.Graph().as_default():
            x, y = v1.placeholder(tf.float32, (2, 2)), v1.placeholder(tf.float32, (2, 1))
            _, update = graph_model(x, y)
            with train.MonitoredSession(hooks=hooks) as session:
                for step in range(steps):
                    if not session.should_stop():
                        rows = slice(step % 3 * 2, step % 3 * 2 + 2)
                        session.run(update, {x: support.X[rows], y: support.Y[rows]})


class Estimator(InGraph):
    def train(self, hooks, steps):
        def model_fn(features, labels, mode):
            loss, update = graph_model(features, labels)
            return estimator.EstimatorSpec(mode, loss=loss, train_op=update)

        with tempfile.TemporaryDirectory() as folder:
            quiet = {"save_summary_steps": 0, "log_step_count_steps": None}
            config = estimator.RunConfig(folder, save_checkpoints_secs=None, **quiet)
            estimator.Estimator(model_fn, config=config).train(support.batches, hooks, steps)


class Live:
    def run(self, listed, epochs, validate=False):
        before = int(self.loop.optimizer.iterations.numpy())
        self.train(listed, epochs, validate)
        return int(self.loop.optimizer.iterations.numpy()) - before

    def weights(self):
        return support.network_of(self.loop).get_weights()


class NativeSession(Live):
    style = "hook"

    def __init__(self):
        self.loop = support.NativeLoop()

    def train(self, listed, epochs, validate):
        self.loop.run([hook_of(listed, validate)], limit=3 * epochs)


class KerasFit(Live):
    style = "keras"

    def __init__(self):
        self.loop = support.keras_model()

    def train(self, listed, epochs, validate):
        support.fit(self.loop, [as_keras_callback(listed)], epochs, validate)


class ModelFit(Live):
    style = "paddle"

    def __init__(self):
        self.loop = support.paddle_model()

    def train(self, listed, epochs, validate):
        support.fit(self.loop, [as_paddle_callback(listed)], epochs, validate)


LOOPS = pytest.mark.parametrize(
    "kind", [GraphSession, NativeSession, Estimator, KerasFit, ModelFit]
)
EACH_STYLE = pytest.mark.parametrize("style", ["hook", "keras", "paddle"])
