"""A native step that goes straight to its trace must do what calling the `tf.function` does."""

import gc
import weakref

import numpy as np
import pytest
import tensorflow as tf

from compat import train
from compat.runtime.internals import callbacks as internals
from compat.train.native import traces
from tests.train.helpers import Asker


@pytest.fixture
def direct(monkeypatch):
    """Has an entry for each trace that is called directly."""
    calls, call = [], internals.call_trace
    monkeypatch.setattr(internals, "call_trace", lambda *args: calls.append(1) or call(*args))
    return calls


@pytest.fixture(params=["asleep", "awake"])
def session(request):
    hook = train.StopAtStepHook(last_step=99) if request.param == "asleep" else Asker(None)
    with train.MonitoredSession(hooks=[hook]) as opened:
        yield opened


def test_arguments_reach_their_parameters_in_any_order(session, direct):
    @tf.function
    def step(b, a):
        return b["y"] - 10 * b["x"] - 100 * a

    same, (x, y, a) = tf.constant(1), map(tf.constant, (1, 2, 3))
    feeds = [{"a": same, "b": {"x": same, "y": same}}]
    feeds += [{"a": a, "b": {"x": x, "y": y}}, {"b": {"y": y, "x": x}, "a": a}] * 2

    assert [int(session.run(step, feed)) for feed in feeds] == [-109, *[-308] * 4]
    assert len(direct) == 2
    assert step.experimental_get_tracing_count() == 1


def test_each_signature_gets_its_own_trace(session, direct):
    def describe(x):
        return str(tf.nest.map_structure(lambda t: tf.is_tensor(t) and (t.shape, t.dtype), x))

    step, one = tf.function(describe, autograph=False), tf.ones([2])
    plain = [one, tf.ones([3]), tf.ones([2], tf.int32), [one], (one,), {"a": one}, {"b": one}]
    plain += [None, [], {}, [one, None], [None, one]]

    for value in [*plain, "text", tf.sparse.from_dense(one)] * 2:
        assert session.run(step, {"x": value}).numpy().decode() == describe(value)
    assert len(direct) == len(plain)


def test_signatures_beyond_the_limit_go_the_ordinary_way(session, direct, monkeypatch):
    monkeypatch.setattr(traces, "MAX_SIGNATURES", 2)
    step = tf.function(lambda x: tf.size(x), reduce_retracing=True)

    assert [int(session.run(step, {"x": tf.ones([n])})) for n in [1, 2, 3] * 2] == [1, 2, 3] * 2
    assert len(direct) == 2


def test_a_default_value_that_changes_is_heeded(session, direct):
    factors = []
    step = tf.function(lambda factors=factors: tf.constant(sum(factors)), autograph=False)

    for count in (1, 2, 3):
        factors.append(1)
        assert session.run(step) == count
    assert not direct


def test_what_is_captured_by_reference_is_read_on_each_step(session, direct):
    box = [tf.constant(0)]

    @tf.function(autograph=False)
    def step():
        graph = tf.compat.v1.get_default_graph()
        return graph.capture_call_time_value(lambda: box[0], tf.TensorSpec([], tf.int32)) + 0

    for number in (1, 2, 3):
        box[0] = tf.constant(number)
        assert session.run(step) == number
    assert len(direct) == 2


def test_handles_conversions_and_odd_keywords_go_the_ordinary_way(session, direct):
    read = tf.function(lambda x: tf.raw_ops.ReadVariableOp(resource=x, dtype=tf.int32))
    odd = tf.function(lambda **named: sum(named.values()))
    typed = tf.function(lambda x: x + 1, input_signature=[tf.TensorSpec([], tf.int32)])
    variable = tf.Variable(4)

    for _ in range(2):
        assert session.run(read, {"x": variable.handle}) == 4
        assert session.run(odd, {"a/b": 5}) == 5
        assert session.run(typed, {"x": tf.constant(5)}) == 6
    assert not direct


def test_modes_that_are_entered_later_are_heeded(session, direct):
    @tf.function(autograph=False)
    def step():
        return tf.constant([tf.executing_eagerly(), tf.distribute.has_strategy()])

    seen = [session.run(step), session.run(step)]
    with tf.distribute.OneDeviceStrategy("/cpu:0").scope():
        seen.append(session.run(step))
    tf.config.run_functions_eagerly(True)
    try:
        seen.append(session.run(step))
    finally:
        tf.config.run_functions_eagerly(False)

    assert np.array(seen).tolist() == [[0, 0], [0, 0], [0, 1], [1, 0]]
    assert len(direct) == 1


def test_seeded_numbers_and_gradients_are_those_of_plain_calls(session, direct):
    weight = tf.Variable(2.0)

    def values(run):
        step = tf.function(lambda: weight * tf.random.uniform([], seed=1))
        tf.random.set_seed(0)
        seen = []
        for _ in range(3):
            with tf.GradientTape() as tape:
                result = run(step)
            seen += [float(result), float(tape.gradient(result, weight)), float(run(step))]
        return seen

    assert values(session.run) == values(lambda step: step())
    assert len(direct) == 5


def test_error_names_the_op_and_the_step_is_not_counted(session, direct):
    class Job:
        @tf.function
        def step(self, x):
            return tf.debugging.check_numerics(x, "bad", name="checked")

    job = Job()
    session.run(job.step, {"x": 1.0})
    with pytest.raises(tf.errors.InvalidArgumentError, match="at node checked defined at"):
        session.run(job.step, {"x": float("nan")})

    assert len(direct) == 1
    assert session.run("global_step") == 1


def test_rare_tracing_draws_no_warning(session, caplog):
    step = tf.function(lambda x: tf.size(x))
    for size in range(6):
        for _ in range(12):
            session.run(step, {"x": tf.ones([size])})
    assert "retracing" not in caplog.text


def test_session_does_not_keep_a_step_alive(session):
    step = tf.function(lambda: tf.constant(1))
    session.run(step)
    reference = weakref.ref(step)
    del step
    gc.collect()
    assert reference() is None
