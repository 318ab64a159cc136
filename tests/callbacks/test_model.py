"""`Model` and its built-in callbacks, beyond what the recorded traces cover."""

import re

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from compat import callbacks
from tests.callbacks.support import (
    HookRecorder,
    PaddleRecorder,
    X,
    Y,
    assert_same,
    by_hand,
    fit,
    network,
    paddle_model,
)

BATCHED = tf.data.Dataset.from_tensor_slices((X, Y)).batch(2)
DATA = {
    "arrays": (X.astype("float64"), Y.astype("float64")),
    "list of arrays": [X, Y],
    "examples": list(zip(X.tolist(), Y.tolist())),
    "tf.data": BATCHED,
    "unsized": BATCHED.filter(lambda x, y: True),
}


def eager(**options):
    return paddle_model(run_eagerly=True, **options)


def train(model, data, **options):
    model.fit(data, **{"batch_size": 2, "shuffle": False, "verbose": 0, **options})


@pytest.mark.parametrize("kind", DATA)
def test_each_kind_of_data_trains_alike(kind):
    model = eager(built=False)

    train(model, DATA[kind], epochs=2)

    assert_same(model.network.get_weights(), by_hand(6)[1])


def test_accumulation_over_unsized_data_flushes_the_last_batch():
    sized, unsized = eager(), eager()

    train(sized, DATA["arrays"], accumulate_grad_batches=2)
    train(unsized, DATA["unsized"], accumulate_grad_batches=2)

    assert int(unsized.optimizer.iterations.numpy()) == 2
    assert_same(unsized.network.get_weights(), sized.network.get_weights())


def test_module_with_two_inputs_and_control_flow_is_traced_once(tmp_path):
    traces = []

    class Net(tf.Module):
        def __init__(self):
            self.inner, self.gain = network(), tf.Variable(1.0)

        def __call__(self, left, right, training=False):
            traces.append(training)
            joined = tf.concat([left, right], 1)
            if tf.reduce_sum(joined) > 99:
                joined = joined * 0
            return self.inner(joined) * self.gain

    model, other = callbacks.Model(Net()), callbacks.Model(Net())
    model.prepare(keras.optimizers.SGD(0.1), lambda out, label: tf.reduce_mean((out - label) ** 2))
    recorder = PaddleRecorder()

    train(model, (X[:, :1], X[:, 1:], Y), epochs=3, callbacks=recorder)
    model.save(tmp_path / "m")
    other.load(tmp_path / "m")

    assert traces == [True] * len(traces) and len(traces) <= 2  # twice if it made variables
    assert recorder.logs_of("train_batch_end")[0]["loss"] == pytest.approx(
        [by_hand(1)[0][0]["loss"]]
    )
    assert float(other.network.gain) == float(model.network.gain) != 1
    assert_same(other.network.inner.get_weights(), model.network.inner.get_weights())
    assert not np.allclose(other.network.inner.get_weights()[0], network().get_weights()[0])


def test_losses_and_weights_are_those_of_keras_with_batch_norm_and_regularizers():
    def make():
        left, right = keras.Input((1,)), keras.Input((1,))
        dense = keras.layers.Dense(1, kernel_initializer="ones", kernel_regularizer="l2")
        hidden = keras.layers.BatchNormalization()(keras.layers.Concatenate()([left, right]))
        return keras.Model([left, right], [dense(hidden), hidden])

    theirs, ours = make(), callbacks.Model(make())
    theirs.compile("sgd", ["mse", "mse"])
    ours.prepare("sgd", "mse")

    theirs.fit([X[:, :1], X[:, 1:]], [Y, X], batch_size=3, shuffle=False, verbose=0)
    train(ours, (X[:, :1], X[:, 1:], Y, X), batch_size=3)

    assert_same(ours.network.get_weights(), theirs.get_weights())
    outputs = ours.predict((X[:, :1], X[:, 1:]), 4, stack_outputs=True, verbose=0)
    assert_same(outputs, theirs([X[:, :1], X[:, 1:]]))


def test_frozen_layer_stays_frozen_in_a_compiled_step():
    model = paddle_model()
    fit(model)
    model.network.layers[0].trainable = False
    before = model.network.get_weights()

    fit(model)

    same = [np.array_equal(a, b) for a, b in zip(before, model.network.get_weights())]
    assert same == [True, True, False, False]


def test_batch_methods_return_what_paddle_returns():
    model = eager(metrics=[keras.metrics.MeanAbsoluteError()])
    (outputs,) = model.predict_batch([X[:2]])

    evaluated = model.eval_batch([X[:2]], [Y[:2]])
    held = model.train_batch([X[:2]], [Y[:2]], update=False)
    model.train_batch(X[:2], Y[:2])

    errors = outputs - Y[:2]
    assert_same(evaluated, [[np.mean(errors**2)], [np.mean(abs(errors))]])
    assert_same(held, evaluated)
    assert_same(model.network.get_weights(), by_hand(1, rates=[0.2])[1])


def test_accuracy_takes_each_form_of_label():
    scores = np.array([[0.1, 0.7, 0.2], [0.5, 0.2, 0.3], [0.2, 0.3, 0.5]])
    for labels in (np.array([1, 2, 0]), np.array([[1], [2], [0]]), np.eye(3)[[1, 2, 0]]):
        metric = callbacks.Accuracy(topk=(1, 2))

        assert metric.update(metric.compute(scores, labels)) == [1 / 3, 2 / 3]


def test_error_leaves_no_metric_state_behind():
    model = eager(metrics="mae")
    with pytest.raises(KeyError):
        fit(model, PaddleRecorder(nth=3, error=KeyError()))

    scores = model.evaluate((X, Y), 4, verbose=0)

    assert scores["mae"] == pytest.approx(np.mean(abs(model.network(X) - Y)))


def test_scheduler_written_in_python_reaches_a_compiled_step():
    class Halving:
        rate = 0.2

        def __call__(self):
            return self.rate

        def step(self):
            self.rate /= 2

    model = paddle_model(keras.optimizers.SGD(Halving()))

    fit(model)

    assert_same(model.network.get_weights(), by_hand(3, rates=[0.2, 0.1, 0.05])[1])


def test_keras_schedule_follows_the_updates_outside_fit():
    model = eager(
        optimizer=keras.optimizers.SGD(keras.optimizers.schedules.ExponentialDecay(0.2, 1, 0.5))
    )

    fit(model, callbacks.LRScheduler(by_step=False, by_epoch=True))
    model.train_batch(X, Y)

    assert float(model.optimizer.learning_rate) == pytest.approx(0.05)


def test_plateau_with_cooldown_lowers_the_rate_when_paddle_does():
    model, rates = eager(optimizer=keras.optimizers.SGD(1.0)), []
    callback = callbacks.ReduceLROnPlateau(patience=2, cooldown=2, factor=0.5, verbose=0)
    callback.set_model(model)

    for loss in [5, 5, 4, 4, 4, 4, 4, 4, 4, 4, 3]:
        callback.on_eval_end({"loss": [loss]})
        rates.append(model._optimizer.get_lr())

    assert rates == [1] * 4 + [0.5] * 3 + [0.25] * 4


def test_no_epochs():
    recorder = PaddleRecorder()

    fit(eager(), recorder, epochs=0)

    assert recorder.names == ["train_begin", "train_end"]


def test_progress_at_each_verbosity(capsys):
    printed = []
    for verbose in range(3):
        fit(eager(), verbose=verbose, log_freq=2, validate=True)
        printed.append(capsys.readouterr().out)

    losses = [f"{each['loss']:.4f}" for each in by_hand(4)[0]]
    assert printed[0] == ""
    assert re.search(rf"100%.*3/3.*loss: {losses[2]}", printed[1])
    assert re.sub(r" - \d+ms/step", "", printed[2]).splitlines() == [
        "Epoch 1/1",
        f"step 2/3 - loss: {losses[1]}",
        f"step 3/3 - loss: {losses[2]}",
        "Eval begin...",
        f"step 1/1 - loss: {losses[3]}",
        "Eval samples: 2",
    ]


def test_tensorboard_logger(tmp_path):
    fit(eager(), callbacks.VisualDL(tmp_path), epochs=2, validate=True)

    events = EventAccumulator(str(tmp_path)).Reload()
    losses = [tf.make_ndarray(each.tensor_proto) for each in events.Tensors("train/loss")]
    assert_same(losses, [each["loss"] for each in by_hand(6)[0]])
    assert [each.step for each in events.Tensors("eval/loss")] == [0, 1]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ((X, Y[:5]), {}, "one row per example"),
        ((X, Y), {"batch_size": 7, "drop_last": True}, "drop_last leaves out all 6 rows"),
        ((X, Y), {"eval_freq": 0}, "eval_freq must be"),
        ((X, Y), {"callbacks": [HookRecorder()]}, "as_paddle_callback"),
        ((X, Y), {"callbacks": [callbacks.EarlyStopping]}, "Pass an instance"),
        (BATCHED.unbatch(), {}, r"dataset.batch\(2\)"),
        (iter([(X, Y)]), {"epochs": 2, "batch_size": 1}, "one pass only"),
        ([(X[0], Y[0]), (X[:2], Y[0])], {}, "do not stack"),
        (None, {}, "train_data must be"),
    ],
)
def test_bad_input_names_the_way_out(data, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        train(eager(), data, **options)


def test_loss_without_gradients_is_refused():
    model = eager()
    model.prepare("sgd", lambda outputs, labels: tf.stop_gradient(outputs))

    with pytest.raises(ValueError, match="no trainable weight"):
        fit(model)


def test_regularizers_of_layers_inside_a_module_count_once():
    class Net(tf.Module):
        def __init__(self):
            dense = keras.layers.Dense(1, kernel_initializer="ones", kernel_regularizer="l2")
            self.inner = keras.Sequential([dense])

        def __call__(self, x):
            return self.inner(x)

    model = callbacks.Model(Net())
    model.prepare(loss="mse")

    assert_same(model.eval_batch(X, Y), [np.mean((X.sum(1, keepdims=True) - Y) ** 2) + 0.02])
