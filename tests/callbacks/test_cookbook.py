"""The cookbook's hooks do under both loops what a loop written by hand does."""

import runpy
import sys

import numpy as np
import pytest
import tensorflow as tf

from tests.callbacks.support import assert_same
from tests.programs import ROOT


@pytest.fixture(scope="module")
def cookbook():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "examples/cookbook")
        yield runpy.run_path(str(ROOT / "examples/cookbook/train.py"))
    del sys.modules["hooks"]


def score(weights, x, y):
    logits = tf.nn.relu(x @ weights[0] + weights[1]) @ weights[2] + weights[3]
    return logits, tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(y, logits))


@pytest.fixture(scope="module")
def by_hand(cookbook):
    x, y = tf.constant(cookbook["x"]), cookbook["y"]
    weights = averages = list(cookbook["FIRST"].values())
    norms, history = [], []
    for step in range(1, 25):
        rows, live = slice((step - 1) % 6 * 16, (step - 1) % 6 * 16 + 16), map(tf.Variable, weights)
        with tf.GradientTape() as tape:
            loss = score(live := list(live), x[rows], y[rows])[1]
        gradients = tape.gradient(loss, live)
        norms.append(tf.linalg.global_norm(gradients).numpy())
        weights = [w - 0.5 * min(step / 6, 1) * g.numpy() for w, g in zip(weights, gradients)]
        count = int(np.float32(min(step / 12, 1)) * 16)
        weights[0].flat[np.argsort(np.abs(weights[0]), None)[:count]] = 0
        averages = [0.8 * average + 0.2 * weight for average, weight in zip(averages, weights)]
        history.append((float(loss), step, weights))
    logits, loss = score(averages, x, y)
    return loss, weights, norms, min(history)[1:], tf.math.confusion_matrix(y, tf.argmax(logits, 1))


@pytest.mark.parametrize("loop", ["under_estimator", "under_fit"])
def test_hooks_have_their_effects(loop, cookbook, by_hand, tmp_path):
    loss, weights, norms, path, matrix = cookbook["run"](cookbook[loop], str(tmp_path))

    step, best = by_hand[3]
    assert_same([loss, *weights, norms, matrix], [by_hand[0], *by_hand[1], by_hand[2], by_hand[4]])
    assert np.mean(weights[0] == 0) == 0.5
    assert [p.stem for p in tmp_path.glob("best*.index")] == [f"best-{step}"]
    assert_same([tf.train.load_variable(path, name) for name in cookbook["FIRST"]], best)
