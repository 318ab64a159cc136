"""A steady training step copies its batch to the GPU, what was fetched back, and nothing else."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from compat import callbacks, estimator, train
from compat.runtime import Session
from tests.gpu import simulator
from tests.gpu.support import needs_counters

v1 = tf.compat.v1
pytestmark = [pytest.mark.gpu, needs_counters]

X = np.linspace(0, 1, 16 * 8, dtype=np.float32).reshape(16, 8)
Y = X[:, :1].copy()
BATCH, LOSS = X.nbytes + Y.nbytes, 4
STEP = 8  # the global step, which the built-in hooks fetch
WARM, STEPS = 5, 20
TOTAL = WARM + STEPS + 1


class Meter:
    """`tick` is called once in each step."""

    def __init__(self):
        self.readings = []

    def tick(self, *_, **__):
        self.readings.append([simulator.counter(f"to_{to}_bytes") for to in ("device", "host")])

    def check(self, fetched, ahead=0):
        """A pipeline may be up to `ahead` batches further on at the end than at the start."""
        to_device, to_host = np.subtract(self.readings[WARM + STEPS], self.readings[WARM])
        batches, rest = divmod(int(to_device), BATCH)
        if ahead and rest in (X.nbytes, Y.nbytes):
            rest = 0
        assert abs(batches - STEPS) <= ahead and rest == 0
        assert to_host <= fetched * STEPS + (2 * STEP if ahead else 0)  # hooks also look it up


class MeterHook(train.SessionRunHook):
    def __init__(self):
        self.meter = Meter()

    def after_run(self, run_context, run_values):
        self.meter.tick()


def batches():
    return tf.data.Dataset.from_tensors((X, Y)).repeat()


def legacy_model(x, y, resource=None):
    first = v1.get_variable("first", [8, 32], use_resource=resource)
    second = v1.get_variable("second", [32, 1], use_resource=resource)
    hidden = tf.nn.dropout(tf.nn.relu(x @ first), 0.5, seed=1)
    loss = tf.reduce_mean(tf.square(hidden @ second - y))
    step = v1.train.AdamOptimizer().minimize(loss, v1.train.get_or_create_global_step())
    return loss, step


@pytest.mark.parametrize("resource", [False, True], ids=["reference", "resource"])
def test_session(graph, resource):
    x, y = v1.placeholder(tf.float32, [None, 8]), v1.placeholder(tf.float32, Y.shape)
    loss, step = legacy_model(x, y, resource)
    with Session() as session:
        session.run(v1.global_variables_initializer())
        for fetches, fetched in ([step], 0), ([step, loss], LOSS):
            meter = Meter()
            for _ in range(TOTAL):
                meter.tick(session.run(fetches, {x: X, y: Y}))
            meter.check(fetched)


def test_monitored_session(graph, tmp_path):
    loss, step = legacy_model(*v1.data.make_one_shot_iterator(batches()).get_next())
    v1.summary.scalar("loss", loss)
    meter, hooks = Meter(), [train.StopAtStepHook(TOTAL)]
    with train.MonitoredTrainingSession(checkpoint_dir=str(tmp_path), hooks=hooks) as session:
        while not session.should_stop():
            meter.tick(session.run([step, loss]))
    meter.check(LOSS + STEP, ahead=2)


def legacy_model_fn(features, labels, mode):
    loss, step = legacy_model(features, labels)
    return estimator.EstimatorSpec(mode, loss=loss, train_op=step)


def network():
    return keras.Sequential([keras.Input([8]), keras.layers.Dense(32), keras.layers.Dense(1)])


def update(model, optimizer, x, y):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(model(x) - y))
    optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
    return loss


def keras_model_fn(features, labels, mode):
    loss = update(network(), keras.optimizers.SGD(), features, labels)
    return estimator.EstimatorSpec(mode, loss=loss)


@pytest.mark.parametrize("model_fn", [legacy_model_fn, keras_model_fn])
def test_estimator(tmp_path, model_fn):
    hook = MeterHook()
    estimator.Estimator(model_fn, tmp_path).train(batches, steps=TOTAL, hooks=[hook])
    hook.meter.check(LOSS + STEP, ahead=2)


def test_native_step():
    model, optimizer, hook = network(), keras.optimizers.SGD(), MeterHook()

    @tf.function
    def step(x, y):
        train.expose("unasked", model(x))
        return {"loss": update(model, optimizer, x, y)}

    with train.MonitoredTrainingSession(hooks=[hook, train.StopAtStepHook(TOTAL)]) as session:
        while not session.should_stop():
            session.run(step, {"x": X, "y": Y})
    hook.meter.check(LOSS)


class PaddleMeter(callbacks.Callback):
    def __init__(self):
        super().__init__()
        self.meter = Meter()

    def on_train_batch_end(self, step, logs=None):
        self.meter.tick()


def test_callbacks_as_hooks(tmp_path):
    meter, paddle = Meter(), PaddleMeter()
    guests = [paddle, keras.callbacks.LambdaCallback(on_train_batch_end=meter.tick)]
    hooks = [callbacks.as_hook(guest, steps_per_epoch=TOTAL) for guest in guests]
    estimator.Estimator(legacy_model_fn, tmp_path).train(batches, steps=TOTAL, hooks=hooks)
    meter.check(LOSS + STEP, ahead=2)
    paddle.meter.check(LOSS + STEP, ahead=2)


@pytest.mark.parametrize(("guest", "fetched"), [(MeterHook, 0), (PaddleMeter, LOSS)])
def test_hooks_and_callbacks_under_keras_fit(guest, fetched):
    model, guest = network(), guest()
    model.compile("sgd", "mse", jit_compile=False)
    adapted = [callbacks.as_keras_callback(guest)]
    model.fit(batches(), steps_per_epoch=TOTAL, callbacks=adapted, verbose=0, shuffle=False)
    guest.meter.check(fetched + LOSS)  # Keras reads its own running mean


def test_paddle_model():
    model, guest = callbacks.Model(network()), PaddleMeter()
    model.prepare(keras.optimizers.SGD(), keras.losses.MeanSquaredError())
    model.fit(batches().take(TOTAL), callbacks=[guest], verbose=0)
    guest.meter.check(LOSS)


def test_steps_that_no_hook_watches_copy_only_their_batch(tmp_path):
    def copied(steps):
        meter = Meter()
        meter.tick()
        estimator.Estimator(legacy_model_fn, tmp_path / str(steps), quiet).train(
            batches, steps=steps
        )
        meter.tick()
        return np.subtract(*reversed(meter.readings))

    quiet = estimator.RunConfig(save_summary_steps=0, log_step_count_steps=None)
    to_device, to_host = copied(5 + 64) - copied(5)
    assert to_device == pytest.approx(64 * BATCH, abs=3 * BATCH)
    assert to_host <= 64 * (LOSS + STEP)  # for `NanTensorHook` and `StopAtStepHook`
