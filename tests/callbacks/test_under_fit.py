"""Hooks and Paddle-style callbacks under Keras's loops, and hooks under `Model`'s."""

import signal

import keras
import numpy as np
import pytest
import tensorflow as tf

from compat import callbacks, train
from compat.callbacks import as_keras_callback
from tests.callbacks.support import (
    HOSTS,
    HookRecorder,
    KerasRecorder,
    PaddleRecorder,
    X,
    Y,
    assert_same,
    by_hand,
    fit,
    keras_model,
    network,
    network_of,
    paddle_model,
)

stock = tf.compat.v1.train
FETCHES = {"loss": "loss:0", "hidden": "hidden", "gradient": "gradients/hidden/kernel"}


@HOSTS
@pytest.mark.parametrize("mode", [{"run_eagerly": True}, {}, {"jit_compile": True}], ids=str)
def test_hook_gets_the_values_of_its_own_step(make, adapt, mode):
    model, hook = make(**mode), HookRecorder(fetches=FETCHES)
    expected, weights = by_hand(6)

    history = fit(model, [adapt(hook)], epochs=2)

    for key in FETCHES:
        assert_same([each[key] for each in hook.results], [each[key] for each in expected])
    assert hook.steps == [1, 2, 3, 4, 5, 6]
    assert_same(network_of(model).get_weights(), weights)
    assert history is None or list(history.history) == ["loss"]


@HOSTS
def test_stock_hooks_run_and_the_global_step_carries_on(make, adapt, tmp_path):
    model, logged = make(keras.optimizers.Adam(), built=False), []
    hooks = [
        stock.StopAtStepHook(last_step=4),
        stock.LoggingTensorHook(
            ["loss"], every_n_iter=2, formatter=lambda v: logged.append(v) or ""
        ),
        stock.NanTensorHook("loss"),
        stock.StepCounterHook(every_n_steps=2),
        stock.CheckpointSaverHook(str(tmp_path), save_steps=2),
    ]
    fit(model, [adapt(hooks)], epochs=9)
    later = HookRecorder()
    fit(model, [adapt(later)])

    assert len(logged) == 2
    saved = dict(tf.train.list_variables(str(tmp_path / "model.ckpt-4")))
    assert sum("kernel" in name for name in saved) == 6  # two weights, each with two moments
    assert later.steps == [5, 6, 7]


@HOSTS
def test_hook_gets_variables_and_exposed_tensors(make, adapt):
    def loss(y_true, y_pred):
        return train.expose("error", y_pred - y_true) ** 2

    model = make()
    (getattr(model, "prepare", None) or model.compile)(keras.optimizers.SGD(0.1), loss)
    kernel = network_of(model).layers[0].kernel
    hook = HookRecorder(fetches=["error", "loss", kernel])

    fit(model, [adapt(hook)])

    error, value, last = hook.results[-1]
    assert_same([np.mean(error**2), last], [value, kernel.numpy()])


@HOSTS
def test_hooks_under_evaluate_and_predict(make, adapt):
    model = make(run_eagerly=True)
    judge, watcher = (
        HookRecorder(fetches="loss"),
        HookRecorder(nth=5, fetches=["hidden", "outputs"]),
    )
    data = [X, Y] if make is keras_model else [(X, Y)]

    model.evaluate(*data, batch_size=2, verbose=0, callbacks=[adapt(judge)])
    model.predict(X, batch_size=2, verbose=0, callbacks=[adapt(watcher)])

    outputs = network()(X).numpy()
    assert_same(judge.results, ((outputs - Y) ** 2).reshape(3, 2).mean(1))
    assert judge.steps == [0, 0, 0]
    assert len(watcher.results) == 2  # it asked to stop in its second after_run
    assert_same(watcher.results[1], [network().layers[0](X[2:4]), outputs[2:4]])


def test_hook_under_compiled_predict():
    model, hook = keras_model(), HookRecorder(fetches="hidden")

    outputs = model.predict(X, batch_size=4, verbose=0, callbacks=[as_keras_callback(hook)])

    assert_same([outputs, np.concatenate(hook.results)], [model(X), model.layers[0](X)])


@HOSTS
@pytest.mark.parametrize(
    ("hook", "message"),
    [
        (train.FeedFnHook(lambda: {"rate": 1.0}), "FeedFnHook feeds rate.*feedable"),
        (HookRecorder(fetches="hiden"), "'hiden'.*gradients/net/hidden/kernel.* hidden, "),
    ],
    ids=["feed", "unknown name"],
)
def test_what_cannot_be_translated_is_refused(make, adapt, hook, message):
    model = make(run_eagerly=True)

    with pytest.raises(ValueError, match=message):
        fit(model, [adapt(hook)])

    assert int(model.optimizer.iterations.numpy()) == (0 if "Feed" in message else 1)


@pytest.mark.parametrize("watcher", [HookRecorder, PaddleRecorder])
def test_fused_steps_are_refused(watcher):
    model = keras_model(steps_per_execution=2)

    with pytest.raises(ValueError, match="steps_per_execution=1"):
        fit(model, [as_keras_callback(watcher())])

    assert int(model.optimizer.iterations.numpy()) == 0


def test_fused_steps_are_counted_for_a_hook_that_does_not_watch_them():
    hook = train.FinalOpsHook("global_step")

    fit(keras_model(steps_per_execution=2), [as_keras_callback(hook)])

    assert hook.final_ops_values == 3


@pytest.mark.parametrize("nth", [None, 0, 1, 2, 3, 5, 8, 9, 10])
@pytest.mark.parametrize("place", [0, 1], ids=["before", "after"])
def test_model_is_left_as_it_was_when_another_callback_fails(nth, place, tmp_path):
    model = keras_model(run_eagerly=True)
    fit(model, validate=True)
    parts = [model, *model.layers, model.optimizer, *model.metrics]
    before = [dict(vars(part)) for part in parts]
    handler = signal.getsignal(signal.SIGTERM)
    listed = [as_keras_callback([HookRecorder(fetches=FETCHES), PaddleRecorder()])]
    listed.append(as_keras_callback(train.CheckpointSaverHook(tmp_path, save_steps=99)))
    listed.insert(2 * place, KerasRecorder(nth=nth, error=KeyError()))

    if nth is None:
        fit(model, listed, validate=True)
    else:
        with pytest.raises(KeyError):
            fit(model, listed, validate=True)

    for part, fields in zip(parts, before):
        functions = {name: value for name, value in vars(part).items() if callable(value)}
        assert functions.keys() == {name for name, value in fields.items() if callable(value)}
        assert all(value is fields[name] for name, value in functions.items())
    assert signal.getsignal(signal.SIGTERM) is handler


def test_unknown_length_adds_no_unmatched_event():
    data = tf.data.Dataset.from_tensor_slices((X, Y)).batch(4).filter(lambda x, y: True)
    hook, callback = HookRecorder(), PaddleRecorder()

    keras_model().fit(
        data, epochs=2, shuffle=False, verbose=0, callbacks=[as_keras_callback([hook, callback])]
    )

    assert hook.names[2:-1] == ["before_run", "after_run"] * 4
    assert callback.names.count("train_batch_begin") == 4
    assert [logs["batch_size"] for logs in callback.logs_of("train_batch_end")] == [4, 2, 4, 2]


def test_custom_train_step_gives_its_own_loss_and_is_traced_once_for_many_fits():
    traces = []

    class Custom(keras.Model):
        def __init__(self):
            super().__init__()
            self.net, self.total = network(), keras.metrics.Mean(name="total")

        def call(self, x):
            return self.net(x)

        def train_step(self, data):
            traces.append(1)
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean((self(data[0]) - data[1]) ** 2)
            self.optimizer.apply_gradients(
                zip(tape.gradient(loss, self.net.weights), self.net.weights)
            )
            self.total.update_state(loss)
            return {"loss": self.total.result()}

    model, hook = Custom(), HookRecorder(fetches="loss")
    model.compile(keras.optimizers.SGD(0.1))

    fit(model, [as_keras_callback(hook)])
    traced = len(traces)
    fit(model, [as_keras_callback(hook)])

    assert_same(hook.results, [each["loss"] for each in by_hand(6)[0]])
    assert len(traces) == traced


@HOSTS
def test_gradients_are_not_those_of_the_scaled_loss(make, adapt):
    optimizer = keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(0.1))
    hook = HookRecorder(fetches="gradients/hidden/kernel")

    fit(make(optimizer, run_eagerly=True), [adapt(hook)])

    assert_same(hook.results, [each["gradient"] for each in by_hand(3)[0]])


def test_paddle_callback_sees_under_keras_what_it_sees_under_model():
    native, adapted = PaddleRecorder(), PaddleRecorder()

    fit(paddle_model(metrics=["mae"]), [native], epochs=2, validate=True)
    fit(keras_model(metrics=["mae"]), [as_keras_callback(adapted)], epochs=2, validate=True)

    assert adapted.events == native.events
    assert adapted.params == native.params
    for name in ("train_batch_end", "epoch_end", "eval_end", "train_end"):
        for ours, theirs in zip(adapted.logs_of(name), native.logs_of(name)):
            assert list(ours) == list(theirs)
            assert_same(list(ours.values()), list(theirs.values()))


def test_paddle_built_ins_under_keras(tmp_path):
    model = keras_model(run_eagerly=True)
    listed = [
        callbacks.ModelCheckpoint(save_dir=tmp_path),
        callbacks.ReduceLROnPlateau(factor=0.5, patience=1, min_delta=9, verbose=0),
        callbacks.EarlyStopping(patience=2, min_delta=9, verbose=0, save_dir=tmp_path),
        callbacks.LRScheduler(),
    ]

    history = fit(model, [as_keras_callback(listed)], epochs=9, validate=True)

    assert history.epoch == [0, 1, 2]
    assert float(model.optimizer.learning_rate.numpy()) == pytest.approx(0.025)
    assert {p.stem for p in tmp_path.glob("*.index")} == {"0", "1", "2", "best_model", "final"}
    restored = paddle_model()
    restored.load(tmp_path / "final")
    assert_same(restored.network.get_weights(), model.get_weights())


def test_schedule_by_epoch_is_refused_under_keras():
    model = keras_model(keras.optimizers.SGD(keras.optimizers.schedules.CosineDecay(0.1, 9)))

    with pytest.raises(ValueError, match="LearningRateScheduler"):
        fit(model, [as_keras_callback(callbacks.LRScheduler(False, True))])
