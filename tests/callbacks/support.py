"""Tiny models, and recorders of each style."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from compat import callbacks, estimator, train

X = np.random.RandomState(0).uniform(-1, 1, (6, 2)).astype("float32")
Y = np.random.RandomState(1).uniform(-1, 1, (6, 1)).astype("float32")


def network(built=True):
    """The same weights each time."""
    layers = [
        keras.layers.Dense(units, kernel_initializer=keras.initializers.GlorotUniform(1), name=name)
        for units, name in [(3, "hidden"), (1, "out")]
    ]
    return keras.Sequential([keras.Input((2,))] * built + layers, name="net")


def keras_model(optimizer=None, built=True, **options):
    model = network(built)
    model.compile(optimizer or keras.optimizers.SGD(0.1), "mse", **options)
    return model


def paddle_model(optimizer=None, built=True, metrics=None, **options):
    model = callbacks.Model(network(built))
    model.prepare(optimizer or keras.optimizers.SGD(0.1), "mse", metrics, **options)
    return model


HOSTS = pytest.mark.parametrize(
    ("make", "adapt"),
    [(keras_model, callbacks.as_keras_callback), (paddle_model, callbacks.as_paddle_callback)],
    ids=["keras", "model"],
)


def network_of(model):
    return getattr(model, "network", model)


def batches():
    return tf.data.Dataset.from_tensor_slices((X, Y)).batch(2, drop_remainder=True).repeat()


def fit(model, listed=(), epochs=1, validate=False, **options):
    """Three batches an epoch, under either kind of model."""
    held_out = {
        "eval_data" if isinstance(model, callbacks.Model) else "validation_data": (X[:2], Y[:2])
    }
    data = [(X, Y)] if isinstance(model, callbacks.Model) else [X, Y]
    options = {"batch_size": 2, "verbose": 0, "shuffle": False, **options}
    return model.fit(
        *data, epochs=epochs, callbacks=listed, **options, **held_out if validate else {}
    )


def by_hand(steps, rates=None):
    """The values of each step of plain SGD over `X` and `Y`, and the final weights."""
    net, seen = network(), []
    for step in range(steps):
        rows = slice(step % 3 * 2, step % 3 * 2 + 2)
        with tf.GradientTape() as tape:
            hidden = net.layers[0](X[rows])
            loss = tf.reduce_mean((net.layers[1](hidden) - Y[rows]) ** 2)
        gradients = tape.gradient(loss, net.weights)
        for weight, gradient in zip(net.weights, gradients):
            weight.assign_sub((rates[step] if rates else 0.1) * gradient)
        seen.append(
            {"loss": float(loss), "hidden": hidden.numpy(), "gradient": gradients[0].numpy()}
        )
    return seen, net.get_weights()


def assert_same(actual, expected):
    assert len(actual) == len(expected)
    for one, other in zip(actual, expected):
        np.testing.assert_allclose(one, other, rtol=1e-4, atol=1e-6)


class NativeLoop:
    """A monitored session over native steps on the same batches."""

    def __init__(self):
        self.network, self.optimizer = network(), keras.optimizers.SGD(0.1)

        @tf.function
        def step(x, y):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean((self.network(x) - y) ** 2)
            self.optimizer.apply(tape.gradient(loss, self.network.weights), self.network.weights)
            return {"loss": loss}

        self.step = step

    def run(self, hooks, limit=60, **options):
        """Returns the number of steps taken."""
        checkpoint = tf.train.Checkpoint(model=self.network, optimizer=self.optimizer)
        steps = 0
        with train.MonitoredTrainingSession(
            hooks=hooks, checkpoint=checkpoint, **options
        ) as session:
            while not session.should_stop() and steps < limit:
                rows = slice(steps % 3 * 2, steps % 3 * 2 + 2)
                session.run(self.step, feed_dict={"x": X[rows], "y": Y[rows]})
                steps += 1
        return steps


class EstimatorLoop:
    """An Estimator on the same batches, whose `model_fn` uses Keras objects from outside."""

    def __init__(self, folder, **options):
        self.network, self.optimizer = network(), keras.optimizers.SGD(0.1)
        self.objects = {"model": self.network, "optimizer": self.optimizer}
        config = estimator.RunConfig(folder, save_summary_steps=0, **options)
        self.estimator = estimator.Estimator(self.model_fn, config=config)

    def model_fn(self, features, labels, mode):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((self.network(features) - labels) ** 2)
        self.optimizer.apply(tape.gradient(loss, self.network.weights), self.network.weights)
        return estimator.EstimatorSpec(mode, loss=loss)

    def run(self, hooks, limit=60):
        self.estimator.train(batches, hooks, steps=limit)


class Recorder:
    """Notes events as `(name, index)`. At its `nth` event, from 0, it stops or raises `error`."""

    def __init__(self, journal=None, nth=None, error=None):
        super().__init__()
        self.events, self.logs = [], []
        self.journal = [] if journal is None else journal
        self.nth, self.error = nth, error

    def note(self, name, index=None, logs=None, stop=None):
        self.events.append((name, index))
        self.logs.append(None if logs is None else dict(logs))
        self.journal.append((self, name))
        if len(self.events) - 1 == self.nth:
            if self.error is not None:
                raise self.error
            if stop is not None:
                stop()

    @property
    def names(self):
        return [name for name, _ in self.events]

    def logs_of(self, name):
        return [logs for (event, _), logs in zip(self.events, self.logs) if event == name]


def _recorder_of(base):
    def handler(event):
        def handle(self, *args, logs=None):
            index, logs = (
                (*args, logs)[:2]
                if "batch" in event or "epoch" in event
                else (None, *args, logs)[:2]
            )
            self.note(event[3:], index, logs, lambda: setattr(self.model, "stop_training", True))

        return handle

    events = [e for e in vars(base) if e.startswith("on_") and not e.startswith("on_batch")]
    return type("Recorder", (Recorder, base), {event: handler(event) for event in events})


KerasRecorder = _recorder_of(keras.callbacks.Callback)
PaddleRecorder = _recorder_of(callbacks.Callback)


class HookRecorder(Recorder, train.SessionRunHook):
    def __init__(self, journal=None, nth=None, error=None, fetches=None):
        super().__init__(journal, nth, error)
        self.fetches, self.results, self.steps = fetches, [], []

    def begin(self):
        self.global_step = tf.compat.v1.train.get_global_step()
        self.note("begin")

    def after_create_session(self, session, coord):
        self.note("after_create_session")

    def before_run(self, run_context):
        self.note("before_run", stop=run_context.request_stop)
        return train.SessionRunArgs([self.global_step, self.fetches or []])

    def after_run(self, run_context, run_values):
        self.steps.append(int(run_values.results[0]))
        self.results.append(run_values.results[1])
        self.note("after_run", stop=run_context.request_stop)

    def end(self, session):
        self.note("end")
