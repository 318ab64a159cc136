"""Multiplying by a transposed weight in another way changes no result."""

import numpy as np
import pytest
import tensorflow as tf

from compat.runtime.internals import onednn_kernels
from compat.runtime.speedups.cpu import onednn, transposed_weights
from tests.runtime.products import comparing, looped, numbers

v1 = tf.compat.v1
SMALL, LARGE = 4, 6
pytestmark = pytest.mark.skipif(not onednn_kernels.exists("MatMul"), reason="not an x86 build")


@pytest.fixture
def ways(monkeypatch, graph):
    """Runs some work with the pass and without. Returns the ways that the pass took."""
    monkeypatch.setattr(onednn, "is_left_off", lambda: False)
    monkeypatch.setattr(transposed_weights, "is_of_use", lambda: True)
    monkeypatch.setattr(transposed_weights, "SMALL", SMALL**2)
    monkeypatch.setattr(transposed_weights, "LARGE", LARGE**2)
    monkeypatch.setattr(transposed_weights, "MIN_ROWS", 2)

    def taken(nodes):
        return {node.op for node in nodes} & {"Transpose", "_MklBatchMatMulV2"}

    with comparing("transposed_weights", monkeypatch, taken) as compare:
        yield compare


def weight(rows, columns):
    return v1.Variable(numbers(rows, columns), use_resource=False)


def batches(width):
    odd = np.resize(np.float32([np.nan, 0, 1, 2, 3, 4, np.inf]), [3, width])
    return [*(numbers(rows, width) for rows in (0, 1, 5)), odd]


@pytest.mark.parametrize(("width", "way"), [(SMALL, "Transpose"), (LARGE, "_MklBatchMatMulV2")])
def test_gradient_of_a_loop_of_any_length_and_batch(ways, width, way):
    x, count = v1.placeholder(tf.float32, [None, width]), v1.placeholder(tf.int32, [])
    out, back = weight(width, width + 1), weight(width + 1, width)
    h = looped(lambda h: tf.tanh(h @ out) @ back, x, count)
    gradients = tf.gradients(tf.sin(h), [out, back, x])
    feeds = [{x: batch, count: n} for batch in batches(width) for n in (0, 1, 3)]
    assert ways(lambda s: [s.run(gradients, feed) for feed in feeds]) == {way}


def test_loop_in_a_loop_and_in_a_branch(ways):
    x, w, flag = tf.constant(numbers(2, SMALL)), weight(SMALL, SMALL), v1.placeholder(tf.bool, [])
    inner = lambda h: looped(lambda h: tf.tanh(h @ w), h, 4)  # noqa: E731
    h = v1.cond(flag, lambda: looped(inner, x, 3), lambda: x * w[0])
    gradients = tf.gradients(tf.sin(h), [w, x])
    assert ways(lambda s: [s.run(gradients, {flag: f}) for f in (True, False)]) == {"Transpose"}


def test_weight_that_the_loop_updates_is_read_at_each_turn(ways):
    w = weight(SMALL, SMALL)

    def step(h):
        with tf.control_dependencies([h]):
            update = v1.assign_add(w, tf.eye(SMALL))
        with tf.control_dependencies([update]):
            return tf.matmul(h, w, transpose_b=True)

    h = looped(step, tf.constant(numbers(2, SMALL)), 3)
    assert ways(lambda s: s.run(h)) == set()


def test_fed_weight(ways):
    x, w = tf.constant(numbers(2, SMALL)), v1.placeholder(tf.float32, [SMALL + 1, SMALL])
    h = looped(lambda h: tf.matmul(h, w, transpose_b=True)[:, 1:], x, 3)
    given = numbers(SMALL + 1, SMALL)
    assert ways(lambda s: s.run(h, {w: given})) == {"Transpose"}


def test_large_layer_that_is_fetched_and_has_a_bias(ways):
    x = v1.placeholder(tf.float32, [None, LARGE])
    product = tf.matmul(x, weight(LARGE + 1, LARGE), transpose_b=True)
    layer = tf.nn.relu(tf.nn.bias_add(product, numbers(LARGE + 1)))
    feeds = [{x: batch} for batch in batches(LARGE)]
    work = lambda s: [s.run(fetch, feed) for fetch in (product, layer) for feed in feeds]  # noqa: E731
    assert ways(work) == {"_MklBatchMatMulV2"}


def test_sequences_of_any_length_do_not_fill_the_cache_of_kernels(ways):
    x, given = v1.placeholder(tf.float32, [None, None, LARGE]), numbers(2, 3, LARGE)
    product = tf.matmul(tf.reshape(x, [-1, LARGE]), weight(LARGE, LARGE), transpose_b=True)
    assert ways(lambda s: s.run(product, {x: given})) == set()
