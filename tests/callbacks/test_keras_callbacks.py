"""Keras callbacks under `Model` and as hooks, and Paddle-style ones as hooks."""

import csv

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from compat import callbacks, estimator, train
from compat.callbacks import as_hook, as_paddle_callback
from tests.callbacks.support import (
    HookRecorder,
    KerasRecorder,
    NativeLoop,
    PaddleRecorder,
    X,
    Y,
    assert_same,
    by_hand,
    fit,
    keras_model,
    network,
    paddle_model,
)

v1 = tf.compat.v1


def built_ins(folder):
    folder.mkdir()
    return [
        keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate * 0.9),
        keras.callbacks.ReduceLROnPlateau(factor=0.5, patience=1, min_delta=9),
        keras.callbacks.EarlyStopping(patience=2, min_delta=9, restore_best_weights=True),
        keras.callbacks.ModelCheckpoint(folder / "{epoch}.weights.h5", save_weights_only=True),
        keras.callbacks.ModelCheckpoint(folder / "best.keras", save_best_only=True),
        keras.callbacks.CSVLogger(folder / "log.csv"),
        keras.callbacks.TensorBoard(folder / "board", histogram_freq=1),
    ]


def traces_in(folder, trained):
    with open(folder / "log.csv") as file:
        header, *rows = csv.reader(file)
    last = network()
    last.load_weights(folder / "3.weights.h5")
    board = EventAccumulator(str(folder / "board/train")).Reload()
    names = sorted(path.name for path in folder.iterdir())
    best = keras.saving.load_model(folder / "best.keras")
    numbers = [np.array(rows, float), *last.get_weights(), *best.get_weights()]
    return (header, names, len(board.Tensors("epoch_loss"))), numbers + trained.get_weights()


@pytest.fixture(scope="module")
def under_keras(tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("keras") / "run", keras_model()
    fit(model, built_ins(folder), epochs=9, validate=True)
    return traces_in(folder, model)


@pytest.mark.filterwarnings("ignore:Skipping variable loading")
@pytest.mark.parametrize("host", ["model", "session"])
def test_built_ins_do_what_they_do_under_keras(host, under_keras, tmp_path):
    listed = built_ins(tmp_path / "run")
    if host == "model":
        loop = paddle_model()
        fit(loop, as_paddle_callback(listed), epochs=9, validate=True)
    else:
        loop = NativeLoop()

        def validate():
            return {"loss": np.mean((loop.network(X[:2]) - Y[:2]) ** 2)}

        assert loop.run([as_hook(listed, steps_per_epoch=3, validate=validate)]) == 9

    facts, numbers = traces_in(tmp_path / "run", loop.network)
    assert facts == under_keras[0]
    assert_same(numbers, under_keras[1])


def test_keras_callback_sees_under_model_what_it_sees_under_keras():
    native, adapted = KerasRecorder(), KerasRecorder()
    options = {"epochs": 2, "validate": True, "batch_size": 4}

    fit(keras_model(metrics=["mae"], run_eagerly=True), [native], **options)
    fit(paddle_model(metrics=["mae"], run_eagerly=True), as_paddle_callback(adapted), **options)

    assert adapted.events == native.events
    assert adapted.params == native.params
    for ours, theirs in zip(adapted.logs, native.logs):
        assert ours == pytest.approx(theirs, rel=1e-4)


def test_automatic_mode_knows_the_metrics():
    stopper = keras.callbacks.EarlyStopping("val_acc", patience=1)
    model = paddle_model(metrics=callbacks.Accuracy(), run_eagerly=True)

    fit(model, as_paddle_callback(stopper), epochs=9, validate=True)

    assert stopper.stopped_epoch == 1
    assert stopper.monitor_op is keras.ops.greater


def test_backup_and_restore_resumes_with_the_optimizer(tmp_path):
    def run(*listed):
        model = paddle_model(keras.optimizers.Adam(0.1), run_eagerly=True)
        fit(model, as_paddle_callback(listed), epochs=3)
        return model.network.get_weights()

    with pytest.raises(KeyError):
        run(keras.callbacks.BackupAndRestore(tmp_path), KerasRecorder(nth=11, error=KeyError()))
    recorder = KerasRecorder()

    assert_same(run(keras.callbacks.BackupAndRestore(tmp_path), recorder), run())
    assert recorder.events[1] == ("epoch_begin", 1)


def test_paddle_callback_as_a_hook_and_epochs_carry_on_after_a_restart(tmp_path):
    first, second, third = PaddleRecorder(), PaddleRecorder(), PaddleRecorder()

    NativeLoop().run([as_hook(first, steps_per_epoch=3, epochs=1)], checkpoint_dir=tmp_path)
    NativeLoop().run([as_hook(second, steps_per_epoch=3, epochs=2)], checkpoint_dir=tmp_path)
    NativeLoop().run([as_hook(third, steps_per_epoch=3, epochs=2)], checkpoint_dir=tmp_path)

    batches = [(f"train_batch_{edge}", n) for n in range(3) for edge in ("begin", "end")]
    assert second.events[1:-1] == [("epoch_begin", 1), *batches, ("epoch_end", 1)]
    assert third.names == ["train_begin", "train_end"]
    logs = first.logs_of("train_batch_end") + second.logs_of("train_batch_end")
    assert_same([each["loss"] for each in logs], [[each["loss"]] for each in by_hand(6)[0]])
    assert logs[-1]["batch_size"] == 2


def model_fn(features, labels, mode):
    kernel = v1.get_variable("kernel", initializer=tf.zeros((2, 1)))
    rate = v1.get_variable("rate", initializer=0.1, trainable=False)
    loss = tf.reduce_mean((tf.matmul(features, kernel) - labels) ** 2)
    if mode == estimator.ModeKeys.EVAL:
        loss = tf.identity(loss, name="loss")
    train_op = v1.train.GradientDescentOptimizer(rate).minimize(loss, v1.train.get_global_step())
    return estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


def test_callbacks_as_hooks_of_an_estimator(tmp_path):
    model, history = estimator.Estimator(model_fn, tmp_path / "model"), keras.callbacks.History()
    listed = [
        keras.callbacks.LearningRateScheduler(lambda epoch: 0.2 / (epoch + 1)),
        keras.callbacks.EarlyStopping("loss", 9, patience=2, restore_best_weights=True),
        keras.callbacks.ModelCheckpoint(tmp_path / "last.weights.h5", save_weights_only=True),
        keras.callbacks.TensorBoard(tmp_path / "board"),
        history,
        callbacks.ModelCheckpoint(save_dir=tmp_path / "paddle"),
    ]

    def input_fn():
        return tf.data.Dataset.from_tensors((X, Y)).repeat()

    model.train(input_fn, [as_hook(listed, steps_per_epoch=1, learning_rate="rate")], steps=50)
    judge = PaddleRecorder()
    scores = model.evaluate(input_fn, steps=2, hooks=[as_hook(judge, mode="eval")])

    kernels, losses = [np.zeros((2, 1))], []
    for epoch in range(3):
        error = X @ kernels[-1] - Y
        losses.append(np.mean(error**2))
        kernels.append(kernels[-1] - 0.2 / (epoch + 1) * 2 * X.T @ error / 6)
    assert_same(history.history["loss"], losses)
    saved = tf.train.load_checkpoint(str(tmp_path / "paddle/2"))
    assert_same([saved.get_tensor("network/by_name/kernel")], [kernels[3]])
    assert_same([model.get_variable_value("kernel")], [kernels[1]])  # the best came back
    assert judge.names[0] == "eval_begin"
    assert judge.logs_of("eval_end")[0]["loss"] == pytest.approx([scores["loss"]])


def test_list_may_hold_hooks_too():
    hook, callback = HookRecorder(fetches="loss"), KerasRecorder()

    steps = NativeLoop().run([as_hook([hook, callback, v1.train.StopAtStepHook(last_step=2)])])

    assert steps == callback.names.count("train_batch_end") == 2
    assert_same(hook.results, [each["loss"] for each in by_hand(2)[0]])


@pytest.mark.parametrize(
    ("callback", "options", "message"),
    [
        (keras.callbacks.EarlyStopping(), {}, "steps_per_epoch"),
        (keras.callbacks.ReduceLROnPlateau(), {"steps_per_epoch": 1}, "learning_rate="),
        (keras.callbacks.ModelCheckpoint("a.keras"), {}, "save_weights_only"),
        (keras.callbacks.History(), {"loss": "auto"}, "loss=tensor"),
    ],
)
def test_missing_parts_are_named_before_the_first_step(callback, options, message, graph):
    with pytest.raises(ValueError, match=message):
        train.MonitoredSession(hooks=[as_hook(callback, **{"loss": None, **options})])
