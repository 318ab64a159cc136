"""Trains one classifier with the hooks of `hooks.py`, under an Estimator and under `fit`."""

import os
import tempfile

import hooks
import keras
import numpy as np
import tensorflow as tf

from compat import estimator, train
from compat.callbacks import as_keras_callback

v1 = tf.compat.v1
EPOCHS = 4

rng = np.random.default_rng(0)
x = rng.normal(size=(96, 4)).astype("float32")
y = x[:, :3].argmax(axis=1)
SHAPES = {"hidden/kernel": (4, 8), "hidden/bias": (8,), "out/kernel": (8, 3), "out/bias": (3,)}
FIRST = {name: rng.normal(0, 0.5, shape).astype("float32") for name, shape in SHAPES.items()}


def batches():
    return tf.data.Dataset.from_tensor_slices((x, y)).batch(16)


def model_fn(features, labels, mode):
    """A graph has only the names that its author gives it. Under `fit`, these come for free."""
    w = {name: v1.get_variable(name, initializer=value) for name, value in FIRST.items()}
    hidden = tf.nn.relu(features @ w["hidden/kernel"] + w["hidden/bias"])
    logits = train.expose("outputs", hidden @ w["out/kernel"] + w["out/bias"])
    loss = v1.losses.sparse_softmax_cross_entropy(train.expose("labels", labels), logits)
    optimizer = v1.train.GradientDescentOptimizer(train.feedable("learning_rate", 0.1))
    pairs = optimizer.compute_gradients(train.expose("loss", loss))
    for gradient, weight in pairs:
        train.expose(f"gradients/{weight.op.name}", gradient)
    update = optimizer.apply_gradients(pairs, v1.train.get_global_step())
    return estimator.EstimatorSpec(mode, loss=loss, train_op=update)


def under_estimator(folder, training, evaluation):
    model = estimator.Estimator(model_fn, os.path.join(folder, "model"))
    model.train(lambda: batches().repeat(EPOCHS), hooks=training)
    loss = model.evaluate(batches, hooks=evaluation)["loss"]
    return loss, [model.get_variable_value(name) for name in FIRST]


def under_fit(folder, training, evaluation):
    layers = [keras.layers.Dense(8, "relu", name="hidden"), keras.layers.Dense(3, name="out")]
    model = keras.Sequential([keras.Input((4,)), *layers])
    model.set_weights(list(FIRST.values()))
    model.compile(keras.optimizers.SGD(0.1), keras.losses.SparseCategoricalCrossentropy(True))
    model.fit(x, y, 16, EPOCHS, verbose=0, shuffle=False, callbacks=[as_keras_callback(training)])
    loss = model.evaluate(batches(), verbose=0, callbacks=[as_keras_callback(evaluation)])
    return loss, model.get_weights()


def run(loop, folder):
    """Returns what the hooks have brought about."""
    average, norms = hooks.AverageWeights(0.8), hooks.GradientNorms(list(FIRST))
    best, confusion = hooks.KeepBest(os.path.join(folder, "best")), hooks.ConfusionMatrix(3)
    training = [hooks.WarmUp(0.5, 6), hooks.Prune("hidden", 0.5, 12), average, norms, best]
    loss, weights = loop(folder, training, [hooks.SwapInAverages(average), confusion])
    print(f"{loop.__name__}: loss {loss:.3f} with averaged weights")
    print(f"  {np.mean(weights[0] == 0):.0%} of the hidden kernel is pruned")
    print(f"  gradient norm from {norms.norms[0]:.3f} to {norms.norms[-1]:.3f}")
    print(f"  kept {os.path.basename(best.path)}, at a loss of {best.best:.3f}")
    print(f"  confusion matrix {confusion.matrix.tolist()}")
    return loss, weights, norms.norms, best.path, confusion.matrix


if __name__ == "__main__":
    for each in (under_estimator, under_fit):
        with tempfile.TemporaryDirectory() as scratch:
            run(each, scratch)
