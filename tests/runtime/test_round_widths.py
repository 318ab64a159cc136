"""Giving a layer of a round width another kernel changes no result."""

import numpy as np
import pytest
import tensorflow as tf

from compat.runtime.internals import execution, onednn_kernels
from compat.runtime.speedups.cpu import onednn, round_widths
from tests.runtime.products import comparing, looped, numbers

v1 = tf.compat.v1
LAYER, GRADIENT = "layer", "gradient"
# TensorFlow's own oneDNN fuses a layer, and so it is left alone.
BOTH = {GRADIENT} if execution.uses_onednn() else {LAYER, GRADIENT}
pytestmark = pytest.mark.skipif(not onednn_kernels.exists("MatMul"), reason="not an x86 build")


@pytest.fixture
def taken(monkeypatch, graph):
    """Runs some work with the pass and without. Returns the products that the pass took."""
    monkeypatch.setattr(onednn, "is_left_off", lambda: not execution.uses_onednn())
    monkeypatch.setattr(onednn_kernels, "has_avx512", lambda: False)

    def signs(nodes):
        batched = (node for node in nodes if node.op == "_MklBatchMatMulV2")
        return {GRADIENT if node.attr["adj_x"].b else LAYER for node in batched}

    with comparing("round_widths", monkeypatch, signs) as compare:
        yield compare


@pytest.fixture
def small(monkeypatch):
    """Makes 4 a round width."""
    for name, value in {"ROUND": 4, "MIN_WEIGHTS": 1, "MIN_ROWS": 0}.items():
        monkeypatch.setattr(round_widths, name, value)


def weight(rows, columns):
    return v1.Variable(numbers(rows, columns) / rows**0.5, use_resource=False)


@pytest.mark.parametrize(
    ("rows", "inputs", "units", "expected"),
    [
        (None, 256, 1024, BOTH),
        (64, 256, 1024, BOTH),
        (512, 256, 1024, {GRADIENT}),
        (None, 1024, 256, {GRADIENT}),
        (None, 512, 512, {GRADIENT}),
        (None, 1024, 1024, BOTH - {GRADIENT}),
        (None, 256, 1000, set()),
        (None, 64, 512, set()),
        (8, 256, 1024, set()),
    ],
)
def test_which_layers_are_taken(taken, rows, inputs, units, expected):
    x, w = v1.placeholder(tf.float32, [rows, inputs]), weight(inputs, units)
    y, given = tf.tanh(x @ w), numbers(rows or 40, inputs)
    fetches = [y, tf.gradients(tf.reduce_sum(y) / 100, w)]
    assert taken(lambda s: s.run(fetches, {x: given})) == expected


def test_inference_keeps_the_kernel_that_is_quick_for_one_row(taken):
    x, given = v1.placeholder(tf.float32, [None, 256]), numbers(1, 256)
    y = x @ weight(256, 1024)
    assert taken(lambda s: s.run(y, {x: given})) == set()


def test_empty_batch_and_numbers_that_are_not_finite(taken, small):
    x, w = v1.placeholder(tf.float32, [None, 3]), weight(3, 8)
    y = tf.nn.bias_add(x @ w, numbers(8))
    fetches = [y, tf.gradients(tf.sin(y), [w, x])]
    odd = np.float32([[np.nan, 0, 1], [2, 3, 4], [0, np.inf, 1]])
    batches = [*(numbers(rows, 3) for rows in (5, 0, 1)), odd]
    assert taken(lambda s: [s.run(fetches, {x: batch}) for batch in batches]) == BOTH


def test_transposes_that_the_program_spells_out(taken, small):
    x, y = tf.constant(numbers(5, 8)), weight(5, 8)
    fetches = [tf.transpose(x) @ y, tf.matmul(x, tf.transpose(weight(8, 8)), transpose_b=True)]
    assert taken(lambda s: s.run(fetches)) == (BOTH if LAYER in BOTH else set())


def test_layer_in_a_loop_in_a_branch(taken, small):
    x, w, flag = tf.constant(numbers(5, 8)), weight(8, 8), v1.placeholder(tf.bool, [])
    h = v1.cond(flag, lambda: looped(lambda h: tf.tanh(h @ w), x, 3), lambda: x * w[0])
    fetches = [h, tf.gradients(tf.sin(h), [w, x])]
    assert taken(lambda s: [s.run(fetches, {flag: f}) for f in (True, False)]) == BOTH


def test_sequences_of_any_length_do_not_fill_the_cache_of_kernels(taken, small):
    x, w, given = v1.placeholder(tf.float32, [None, None, 8]), weight(8, 8), numbers(2, 3, 8)
    gradient = tf.gradients(tf.sin(tf.reshape(x, [-1, 8]) @ w), w)
    assert taken(lambda s: s.run(gradient, {x: given})) == set()
