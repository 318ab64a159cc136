"""`Model`'s summary, its binary metrics, and its steps on several replicas."""

import contextlib
import json
import pathlib

import keras
import numpy as np
import pytest
import tensorflow as tf

from compat import callbacks
from tests.callbacks.support import HookRecorder, X, Y, assert_same, network

PADDLE = json.loads(pathlib.Path(__file__).with_name("paddle_metrics.json").read_text())


@pytest.mark.parametrize("entry", PADDLE["metrics"], ids=lambda entry: entry["kind"])
def test_metric_has_the_values_of_paddle(entry):
    metric = getattr(callbacks, entry["kind"])(**entry["options"])
    values, returned = [metric.accumulate()], []
    for scores, labels in zip(PADDLE["scores"], PADDLE["labels"]):
        column = np.array(scores, "float32")[:, None]
        preds = np.hstack([1 - column, column]) if entry["kind"] == "Auc" else column
        returned.append(metric.update(preds, np.array(labels)[:, None]))
        values.append(metric.accumulate())
    metric.reset()

    assert (metric.name(), returned, metric.accumulate()) == (entry["name"], entry["returned"], 0)
    assert values == pytest.approx(entry["values"])


@pytest.mark.parametrize("kind", [callbacks.Precision, callbacks.Recall, callbacks.Auc])
def test_binary_metric_is_logged_and_refuses_what_is_no_probability(kind):
    model = callbacks.Model(keras.layers.Identity())
    model.prepare(metrics=kind(name="score"), run_eagerly=True)

    def score(values):
        return model.evaluate((np.array(values), np.array([[1], [0]])), 2, verbose=0)["score"]

    assert (score([[0.9], [0.1]]), score([[0.1], [0.9]])) == (1, 0)
    with pytest.raises(ValueError, match="sigmoid"):
        score([[3.0], [-1.0]])
    with pytest.raises(ValueError, match="one probability for each label"):
        score([[0.1] * 3] * 2)


def test_summary_counts_as_paddle_does_and_changes_nothing(capsys):
    norm = keras.layers.BatchNormalization(name="norm")
    model = callbacks.Model(keras.Sequential([keras.layers.Dense(3), norm, keras.layers.Dense(1)]))
    with pytest.raises(ValueError, match="input_size"):
        model.summary()
    with pytest.raises(TypeError, match="input_size"):
        model.summary("4x2")

    assert model.summary((4, 2)) == PADDLE["summary"]

    row = capsys.readouterr().out.splitlines()[4].split()
    assert row == ["norm", "(BatchNormalization)", "[4,", "3]", "[4,", "3]", "12"]
    assert_same([norm.moving_variance.numpy()], [[1, 1, 1]])
    assert model.summary([tf.TensorSpec([None, 2])]) == model.summary([(-1, 2)], "float32")
    assert callbacks.Model(network()).summary()["total_params"] == 13


def on_one_and_on_two(mirrored, run):
    results = [run(contextlib.nullcontext), run(mirrored.scope)]
    assert_same(*(tf.nest.flatten(each) for each in results))


def assert_mirrored_alike(model):
    for weight in model.parameters():
        first, second = weight.value.values
        assert_same([first.numpy()], [second.numpy()])


@pytest.mark.parametrize("eagerly", [False, True])
def test_replicas_give_the_numbers_of_one_device(mirrored, eagerly, tmp_path):
    """The last batch has a single row, the loss is a sum, and the gradients are clipped."""

    def run(scope):
        with scope():
            seeded = keras.initializers.GlorotUniform(1)
            hidden = keras.layers.Dense(3, kernel_initializer=seeded, kernel_regularizer="l2")
            net = keras.Sequential([hidden, keras.layers.Dense(1, kernel_initializer=seeded)])
            model = callbacks.Model(net)
            loss = keras.losses.MeanSquaredError(reduction="sum")
            falling = keras.optimizers.schedules.CosineDecay(0.1, 4)
            optimizer = keras.optimizers.Adam(falling, global_clipnorm=0.5, epsilon=0.1)
            model.prepare(optimizer, loss, "mae", run_eagerly=eagerly)
        hook = HookRecorder(fetches=["loss", hidden.name, f"gradients/{hidden.name}/kernel", "mae"])
        listed = [callbacks.as_paddle_callback(hook)]
        model.fit((X, Y), batch_size=5, shuffle=False, verbose=0, callbacks=listed)
        model.save(tmp_path / "saved")
        with scope():
            model.fit((X, Y), batch_size=3, shuffle=False, verbose=0, accumulate_grad_batches=2)
        scores, trained = model.evaluate((X, Y), 3, verbose=0), net.get_weights()
        model.load(tmp_path / "saved")
        if scope is not contextlib.nullcontext:
            assert_mirrored_alike(model)
        return [hook.results, scores, trained, model.predict_batch(X)]

    on_one_and_on_two(mirrored, run)


def test_sparse_gradients_added_losses_and_moving_averages_cover_all_replicas(mirrored):
    class Penalty(keras.layers.Layer):
        def call(self, x):
            self.add_loss(tf.reduce_mean(x**2))
            return x

    def run(scope):
        with scope():
            first = keras.initializers.GlorotUniform(1)
            table = keras.layers.Embedding(4, 1, embeddings_initializer=first)
            norm = keras.layers.BatchNormalization(synchronized=True, momentum=0.5)
            net = keras.Sequential([keras.Input((), dtype="int32"), table, Penalty(), norm])
        model = callbacks.Model(net)
        model.prepare("sgd", "mse")
        losses = [model.train_batch(np.array([0, 1, 2, 0, 3, 3], "int32"), Y) for _ in range(2)]
        if scope is not contextlib.nullcontext:
            assert_mirrored_alike(model)
        return [losses, net.get_weights()]

    on_one_and_on_two(mirrored, run)


def test_every_replica_predicts_with_the_moving_averages_that_are_saved(mirrored):
    with mirrored.scope():
        norm = keras.layers.BatchNormalization(momentum=0.1)
        model = callbacks.Model(norm)
        model.prepare("sgd", "mse", run_eagerly=True)
    model.train_batch(X, X)

    assert_same(model.predict_batch(X), [norm(X)])


def test_what_cannot_be_spread_is_refused(mirrored):
    outside = network()
    with mirrored.scope():
        with pytest.raises(ValueError, match="hidden/kernel was made outside"):
            callbacks.Model(outside)
        model = callbacks.Model(keras.layers.Lambda(tf.transpose))

    with pytest.raises(ValueError, match="jit_compile"):
        model.prepare(jit_compile=True)
    with pytest.raises(tf.errors.InvalidArgumentError, match="a row per example"):
        model.predict_batch(X)
