"""Stacking the steps of a shared weight's gradient changes no result."""

import numpy as np
import pytest
import tensorflow as tf

from compat.runtime.internals import onednn_kernels
from compat.runtime.speedups.cpu import onednn, shared_weights
from tests.runtime.products import comparing, looped, numbers

v1 = tf.compat.v1
WIDTH = 4


@pytest.fixture(params=[False, True], ids=["default_kernels", "onednn_kernels"])
def stacked(request, monkeypatch, graph):
    """Runs some work with the pass and without. Returns how many products of stacks it made."""
    if request.param and not onednn_kernels.exists("MatMul"):
        pytest.skip("not an x86 build")
    monkeypatch.setattr(onednn, "is_left_off", lambda: request.param)
    monkeypatch.setattr(shared_weights, "STEPS", 3)
    monkeypatch.setattr(shared_weights, "MIN_RATIO", 0)

    def count(nodes):
        return len({node.name for node in nodes if "MatMul" in node.op and "/compat_" in node.name})

    with comparing("shared_weights", monkeypatch, count) as compare:
        yield compare


def weight(rows=WIDTH, columns=WIDTH, resource=False):
    return v1.Variable(numbers(rows, columns), use_resource=resource)


def unrolled(step, state, count):
    for _ in range(count):
        state = step(state)
    return state


def loss_of(h):
    return tf.reduce_sum(tf.sin(h))


@pytest.mark.parametrize("resource", [False, True])
@pytest.mark.parametrize("options", [{}, {"parallel_iterations": 1, "swap_memory": True}])
def test_loop_of_any_length_and_batch(stacked, resource, options):
    x, count = v1.placeholder(tf.float32, [None, WIDTH]), v1.placeholder(tf.int32, [])
    out, back = weight(WIDTH, 7, resource), weight(WIDTH, 7, resource)
    h = looped(lambda h: tf.matmul(tf.tanh(h @ out), back, transpose_b=True), x, count, **options)
    gradients = tf.gradients(loss_of(h), [out, back, x])
    batches = [numbers(rows, WIDTH) for rows in (0, 1, 5)] + [np.float32([[np.nan, 0, 1, 2]])]
    feeds = [{x: batch, count: n} for batch in batches for n in (0, 1, 2, 3, 4, 6, 20)]
    assert stacked(lambda s: [s.run(gradients, feed) for feed in feeds]) == 4


def test_loop_in_a_loop_and_in_a_branch(stacked):
    x, w, flag = tf.constant(numbers(2, WIDTH)), weight(), v1.placeholder(tf.bool, [])
    inner = lambda h: looped(lambda h: tf.tanh(h @ w), h, 4)  # noqa: E731
    h = v1.cond(flag, lambda: looped(inner, x, 3), lambda: x * w[0])
    gradient = tf.gradients(loss_of(h), w)
    assert stacked(lambda s: [s.run(gradient, {flag: on}) for on in (True, False, True)]) == 2


@pytest.mark.parametrize(("count", "products"), [(3, 0), (4, 2), (7, 3)])
def test_unrolled_steps_with_a_penalty(stacked, count, products):
    x, w = v1.placeholder(tf.float32, [None, WIDTH]), weight()
    loss = loss_of(unrolled(lambda h: tf.tanh(h @ w), x, count)) + tf.nn.l2_loss(w)
    gradient = tf.gradients(loss, w, gate_gradients=True)
    feeds = [{x: numbers(rows, WIDTH)} for rows in (0, 1, 5)]
    assert stacked(lambda s: [s.run(gradient, feed) for feed in feeds]) == products


@pytest.mark.parametrize("resource", [False, True])
@pytest.mark.parametrize("repeat", [looped, unrolled])
def test_learnt_first_state_is_read_before_it_is_updated(stacked, repeat, resource):
    first, w = weight(2, resource=resource), weight(resource=resource)
    loss = loss_of(repeat(lambda h: tf.tanh(h @ w), tf.identity(first), 5))
    step = v1.train.GradientDescentOptimizer(0.1).minimize(loss)
    start = v1.global_variables_initializer()

    def work(session):
        return [[session.run(part) for part in (start, step, [first, w])][2] for _ in range(50)]

    assert stacked(work) == 2


def test_operands_that_are_updated_between_the_terms(stacked):
    x, dy, terms = weight(2), weight(2), []
    for _ in range(5):
        with tf.control_dependencies(terms):
            updates = [v1.assign_add(variable, tf.ones([2, WIDTH])) for variable in (x, dy)]
        with tf.control_dependencies(updates):
            terms.append(tf.matmul(x, dy, transpose_a=True))
    total = tf.add_n(terms)
    assert stacked(lambda s: s.run(total)) == 2


def test_operand_that_is_updated_before_the_other_is_ready(stacked):
    x, slow = weight(2, WIDTH), weight(300, 300)
    update = x.assign_add(tf.ones_like(x) + 0 * tf.reduce_sum(slow @ slow @ slow))
    with tf.control_dependencies([update]):
        slopes = [tf.identity(numbers(2, 3)) for _ in range(4)]
    total = tf.add_n([tf.matmul(x, dy, transpose_a=True) for dy in slopes])
    assert stacked(lambda s: [s.run(total) for _ in range(3)]) == 2


def test_product_that_a_sum_only_waits_for_is_no_term(stacked):
    other, *terms = (tf.matmul(numbers(2, 2), numbers(2, 3), transpose_a=True) for _ in range(5))
    with tf.control_dependencies([other]):
        total = tf.add_n(terms)
    assert stacked(lambda s: s.run(total)) == 2


def test_term_that_is_fetched_or_fed_stays_a_term(stacked):
    terms = [tf.matmul(numbers(n, 2), numbers(n, 3), transpose_a=True) for n in range(1, 7)]
    total, fed = tf.add_n([*terms, terms[5]]), numbers(2, 3)
    assert stacked(lambda s: [s.run([total, terms[0]]), s.run(total, {terms[1]: fed})]) > 0


@pytest.mark.parametrize("kind", ["watched", "broadcast"])
def test_sum_that_is_watched_or_grows_is_left_alone(stacked, kind):
    x, count = tf.constant(numbers(2, WIDTH)), v1.placeholder(tf.int32, [])

    def body(i, total, seen):
        rows = x + tf.cast(i, tf.float32)
        seen += tf.reduce_sum(total) if kind == "watched" else 1.0
        return i + 1, total + tf.matmul(rows, rows, transpose_a=True), seen

    start = (0, tf.zeros([WIDTH if kind == "watched" else 1, WIDTH]), 0.0)
    shapes = ([], [WIDTH if kind == "watched" else None, WIDTH], [])
    ends = v1.while_loop(lambda i, *_: i < count, body, start, tuple(map(tf.TensorShape, shapes)))
    assert stacked(lambda s: [s.run(ends, {count: n}) for n in (0, 5)]) == 0


@pytest.mark.parametrize(("batch", "products"), [(2, 2), (200, 0)])
def test_large_batch_is_not_worth_stacking(stacked, monkeypatch, batch, products):
    monkeypatch.setattr(shared_weights, "MIN_RATIO", 3.0)
    w = v1.Variable(numbers(32, 32) / 4, use_resource=False)
    h = looped(lambda h: tf.tanh(h @ w), tf.constant(numbers(batch, 32)), 4)
    gradient = tf.gradients(loss_of(h), w)
    assert stacked(lambda s: s.run(gradient)) == products
