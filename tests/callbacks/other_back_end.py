"""Hooks under `fit` on the back end that `KERAS_BACKEND` names. Its argument is a folder."""

import sys

import keras
import numpy as np
import pytest
import tensorflow as tf

from compat import callbacks, train
from compat.callbacks import as_keras_callback
from tests.callbacks.support import (
    HookRecorder,
    PaddleRecorder,
    X,
    Y,
    assert_same,
    fit,
    keras_model,
    network,
)

v1 = tf.compat.v1
folder = sys.argv[1]


def by_hand(rates):
    """Each step's loss, and the weights after it."""
    weights, losses, history = network().get_weights(), [], []
    for step, rate in enumerate(rates):
        x, y = (each[step % 3 * 2 :][:2] for each in (X, Y))
        hidden = x @ weights[0] + weights[1]
        error = hidden @ weights[2] + weights[3] - y
        back = error @ weights[2].T
        slopes = [x.T @ back, back.sum(0), hidden.T @ error, error.sum(0)]
        weights = [weight - rate * slope for weight, slope in zip(weights, slopes)]
        losses.append(np.mean(error**2))
        history.append(weights)
    return losses, history


losses, history = by_hand([0.1] * 6)

# The batch's own loss, a metric, a weight and the step; and a stop.
model, hook = keras_model(metrics=["mse"]), HookRecorder(fetches=["loss", "mse", "hidden/kernel"])
paddle = PaddleRecorder()
fit(model, [as_keras_callback([hook, paddle, train.StopAtStepHook(5)])], 9, validate=True)
assert hook.steps == [1, 2, 3, 4, 5]
assert_same([r[0] for r in hook.results], losses[:5])
assert_same([logs["loss"][0] for logs in paddle.logs_of("train_batch_end")], losses[:5])
assert_same([hook.results[2][1], hook.results[3][2]], [np.mean(losses[:3]), history[3][0]])
assert_same(model.get_weights(), history[4])

# Evaluation and prediction.
scores, outputs = HookRecorder(fetches="loss"), HookRecorder(fetches="outputs")
mean = model.evaluate(X, Y, 2, verbose=0, callbacks=[as_keras_callback(scores)])[0]
predicted = model.predict(X, 2, verbose=0, callbacks=[as_keras_callback(outputs)])
assert_same([np.mean(scores.results), np.concatenate(outputs.results)], [mean, predicted])

# Saving and resuming.
for _ in range(2):
    model = keras_model()
    listed = [train.CheckpointSaverHook(f"{folder}/hook", save_steps=2)]
    listed.append(callbacks.ModelCheckpoint(save_dir=f"{folder}/paddle"))
    fit(model, [as_keras_callback(listed)])
assert_same(model.get_weights(), history[5])
assert_same([tf.train.load_variable(f"{folder}/paddle/final", "network/0/kernel")], history[5][:1])

# A feed of the rate.
model, rates = keras_model(), iter([0.3, 0.0, 0.2])
fit(model, [as_keras_callback(train.FeedFnHook(lambda: {"learning_rate": next(rates)}))])
assert_same(model.get_weights(), by_hand([0.3, 0.0, 0.2])[1][-1])
assert_same([model.optimizer.learning_rate.numpy()], [0.1])


# An assignment between steps is what the next step starts from.
class Reset(HookRecorder):
    def begin(self):
        super().begin()
        self.reset = [v.assign(w) for v, w in zip(v1.trainable_variables(), first)]

    def after_run(self, run_context, run_values):
        super().after_run(run_context, run_values)
        if len(self.steps) == 3:
            run_context.session.run(self.reset)


model, hook, first = keras_model(), Reset(fetches="loss"), network().get_weights()
fit(model, [as_keras_callback(hook)], 2)
assert_same([hook.results, *model.get_weights()], [losses[:3] * 2, *history[2]])

# A network that is built by its first batch.
model, hook = keras_model(built=False), HookRecorder(fetches=["loss", "out/bias"])
fit(model, [as_keras_callback(hook)])
assert_same(hook.results[2], [losses[2], history[2][3]])

# The rest is refused by name, and the model stays usable.
model, name = keras_model(), keras.backend.backend()
for fetch in ["hidden", "labels", "gradients/hidden/kernel"]:
    with pytest.raises(ValueError, match=f"fetches '{fetch}'.*{name}"):
        fit(model, [as_keras_callback(HookRecorder(fetches=fetch))])
with pytest.raises(ValueError, match=name):
    callbacks.Model(model)
weight = train.feedable("weight", 1.0)
with pytest.raises(ValueError, match=f"feeds 'weight'.*{name}"):
    fit(model, [as_keras_callback(train.FeedFnHook(lambda: {"weight": 2.0}))])
with pytest.raises(KeyError):
    fit(model, [as_keras_callback(HookRecorder(nth=3, error=KeyError()))])
assert_same(model.get_weights(), history[0])

# Fused steps.
model = keras_model(steps_per_execution=3)
with pytest.raises(ValueError, match="steps_per_execution"):
    fit(model, [as_keras_callback(HookRecorder())])
