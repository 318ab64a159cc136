import contextlib
import gc
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from compat import train
from compat.runtime import Session, configuration, engine, plans
from compat.runtime.internals import execution
from compat.runtime.speedups import registry

v1 = tf.compat.v1
pytestmark = pytest.mark.usefixtures("graph")
both_variables = pytest.mark.parametrize("resource", [False, True], ids=["reference", "resource"])


def our_functions():
    registry.forget()
    gc.collect()
    return {name for name in execution.function_names() if name.startswith("compat_")}


def test_tensorflows_local_session_is_never_used(monkeypatch, tmp_path):
    def refuse(*args, **kwargs):
        raise AssertionError("TensorFlow's own Session was created")

    monkeypatch.setattr(execution.RemoteSession.__mro__[1], "__init__", refuse)
    monkeypatch.setattr(execution.RemoteSession.__mro__[1], "__del__", lambda self: None)
    with pytest.raises(AssertionError):
        v1.Session()
    advance = v1.train.get_or_create_global_step().assign_add(1)
    with train.MonitoredTrainingSession(checkpoint_dir=tmp_path) as session:
        assert session.run(advance) == 1


@pytest.mark.parametrize(
    "draw",
    [
        lambda: tf.random.uniform([5], seed=3),
        lambda: tf.random.uniform([3], dtype=tf.float64, seed=3),
        lambda: tf.random.uniform([5], 2, 900, tf.int32, seed=3),
        lambda: tf.random.normal([7], seed=3),
        lambda: tf.random.truncated_normal([300], seed=3),
        lambda: tf.while_loop(
            lambda i, _: i < 3,
            lambda i, x: (i + 1, x * 2 + tf.random.uniform([], seed=3)),
            [0, 0.0],
            parallel_iterations=1,
        )[1],
    ],
)
def test_seeded_stream_is_tensorflows_across_fetch_sets(draw):
    value, other = draw(), tf.constant(1)
    runs = [[value], [value, other], [value], [other, value]]
    with v1.Session() as original, Session() as session:
        np.testing.assert_equal([session.run(r) for r in runs], [original.run(r) for r in runs])


def test_seeded_stream_inside_a_function_continues_across_fetch_sets():
    value, other = tf.function(tf.random.normal)([4], seed=3), tf.constant(1)
    with v1.Session() as original, Session() as session:
        expected = [original.run(value), original.run(value)]
        np.testing.assert_equal([session.run(value), session.run([value, other])[0]], expected)


def test_other_seeded_ops_start_alike_and_do_not_repeat_across_fetch_sets():
    order, other = tf.random.shuffle(tf.range(50), seed=1), tf.constant(1)
    with v1.Session() as original, Session() as session:
        first = session.run(order)
        np.testing.assert_array_equal(first, original.run(order))
        assert list(session.run([order, other])[0]) != list(first)


@both_variables
def test_running_out_of_input_changes_no_variable(resource):
    count = v1.Variable(0, use_resource=resource)
    slow = tf.data.Dataset.range(20000).filter(lambda n: n < 1)
    step = [count.assign_add(1), v1.data.make_one_shot_iterator(slow).get_next()]
    with Session() as session:
        session.run(count.initializer)
        session.run(step)
        with pytest.raises(tf.errors.OutOfRangeError):
            session.run(step)
        assert session.run(count) == 1


def test_large_constant_is_shared_and_cannot_be_changed_through_a_result():
    data = np.arange(100_000, dtype=np.float32)
    constant = tf.constant(data)
    variable = v1.Variable(constant, use_resource=False)
    with Session() as session:
        session.run(variable.initializer)
        session.run(variable.assign_add(tf.ones_like(constant)))
        session.run(constant)[:] = 0
        np.testing.assert_array_equal(session.run(constant), data)
        np.testing.assert_array_equal(session.run(variable), data + 1)


@pytest.mark.parametrize("use_resource", [False, True])
@pytest.mark.parametrize("number", [0.1, -0.0, np.nan])
def test_a_large_initial_value_of_one_number_is_the_same_each_time(number, use_resource):
    value = tf.constant(number, shape=[300, 400])
    variable = v1.Variable(value, use_resource=use_resource)
    in_branch = tf.cond(
        variable[0, 0] > 5, lambda: -value, lambda: tf.constant(2.0, shape=[300, 400])
    )
    with Session() as session:
        for _ in range(2):
            session.run(variable.initializer)
            assert session.run(variable).tobytes() == np.full([300, 400], number, "f").tobytes()
            session.run(variable.assign_add(tf.ones_like(value)))
        assert session.run(in_branch).tolist() == [[2.0] * 400] * 300


def test_imported_functions_do_not_collide_with_live_ones():
    def exported(factor):
        with tf.Graph().as_default() as source:
            dataset = tf.data.Dataset.range(1, 3).map(lambda n: n * factor)
            iterator = v1.data.make_initializable_iterator(dataset)
            tf.identity(iterator.get_next(), "next"), tf.group(iterator.initializer, name="begin")
        definition = source.as_graph_def()
        old = definition.library.function[0].signature.name
        definition.library.function[0].signature.name = "same_name"
        for node in definition.node:
            if "f" in node.attr and node.attr["f"].func.name == old:
                node.attr["f"].func.name = "same_name"
        return definition

    for factor in (10, 100):
        with Session(graph=tf.Graph()) as session:
            tf.import_graph_def(exported(factor), name="")
            session.run("begin")
            assert session.run("next:0") == factor


def test_closing_or_dropping_a_session_frees_its_functions():
    value = tf.constant(1) + 1
    Session().close()
    before = our_functions()
    with Session() as session:
        session.run(value)
        assert our_functions() - before
    Session().run(value)
    Session().close()
    assert our_functions() <= before


def test_function_cache_is_bounded_and_keeps_state(monkeypatch):
    monkeypatch.setattr(plans, "MAX_PLANS", 4)
    monkeypatch.setattr(plans, "MAX_NODES", 0)
    count = v1.Variable(0)
    before = our_functions()
    with Session() as session:
        session.run(count.initializer)
        for _ in range(12):
            session.run(count.assign_add(1))
        assert len(our_functions() - before) <= 4
        assert session.run(count) == 12


def test_closing_cancels_a_blocked_run():
    take = v1.FIFOQueue(1, tf.int32).dequeue()
    session, errors = Session(), []

    def wait():
        with pytest.raises((tf.errors.CancelledError, RuntimeError), match="closed") as caught:
            session.run(take)
        errors.append(caught.type)

    thread = threading.Thread(target=wait)
    thread.start()
    thread.join(0.3)
    session.close()
    thread.join(10)
    assert len(errors) == 1


def test_partial_run_runs_each_op_once():
    count = v1.Variable(0)
    a, b = v1.placeholder(tf.int32), v1.placeholder(tf.int32)
    first = a + count.assign_add(1)
    second = first * b
    with Session() as session:
        session.run(count.initializer)
        handle = session.partial_run_setup([first, second], [a, b])
        assert session.partial_run(handle, first, {a: 10}) == 11
        with pytest.raises(tf.errors.InvalidArgumentError, match="not yet given"):
            session.partial_run(handle, second)
        assert session.partial_run(handle, second, {b: 2}) == 22
        assert session.run(count) == 1


def test_what_the_runtime_cannot_do_is_refused_with_a_way_out():
    from tensorflow.python.framework.function import Defun

    slope = Defun(tf.float32, tf.float32, func_name="slope")(lambda x, incoming: 10 * incoming)
    inner = Defun(tf.float32, func_name="inner", grad_func=slope)(lambda x: x * x)
    x = tf.constant(3.0)
    gradient = tf.gradients(Defun(tf.float32, func_name="outer")(lambda x: inner(x) * x)(x), x)
    with Session() as session:
        with pytest.raises(tf.errors.UnimplementedError, match="custom_gradient"):
            session.run(gradient)
        with pytest.raises(tf.errors.UnimplementedError, match=r"tf\.Variable"):
            session.run(v1.get_session_handle(x))


def test_ragged_tensors_are_fed_and_fetched():
    ragged = v1.ragged.placeholder(tf.int32, 1, [])
    with Session() as session:
        value = session.run(ragged + 1, {ragged: v1.ragged.constant_value([[1], [2, 3]])})
    assert value.to_list() == [[2], [3, 4]]


@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        ([1, 2, 3], ValueError, r"shape \(3,\) for Tensor 'x:0'"),
        (["a", "b"], ValueError, "to 'x:0', which has type int32"),
        (2**40, TypeError, "to 'x:0', which has type int32"),
        pytest.param(
            [2**40, 1],
            TypeError,
            "to 'x:0', which has type int32",
            marks=pytest.mark.skipif(np.__version__.startswith("1."), reason="NumPy 1 wraps it"),
        ),
        ([None, 1], TypeError, "to 'x:0', which has type int32"),
    ],
)
def test_bad_feed_names_the_tensor(value, error, message):
    x = v1.placeholder(tf.int32, [2], "x")
    with Session() as session, pytest.raises(error, match=message):
        session.run(x, {x: value})


def test_remote_target_is_served_by_tensorflows_runtime():
    server = v1.train.Server.create_local_server()
    count = v1.Variable(5)
    with Session(server.target) as one, Session(server.target) as two:
        one.run(count.initializer)
        assert two.run(count) == 5


def config_with(switch):
    config = v1.ConfigProto()
    switch(config)
    return config


def executed_ops(switch):
    x = v1.placeholder(tf.float32, [8, 8])
    y = tf.reduce_sum(tf.tanh(tf.matmul(x, x) * 2 + 1) * x)
    metadata, options = v1.RunMetadata(), v1.RunOptions(output_partition_graphs=True)
    with Session(config=config_with(switch)) as session:
        assert session.run(y, {x: np.ones((8, 8))}, options, metadata) == pytest.approx(64)
    return {node.op for graph in metadata.partition_graphs for node in graph.node}


def test_xla_is_used_only_when_asked_for():
    assert "_XlaRun" in executed_ops(configuration.enable_xla)
    assert "_XlaRun" not in executed_ops(lambda config: None)


@both_variables
@pytest.mark.parametrize("v2_control_flow", [False, True])
def test_op_by_op_gives_the_same_numbers(resource, v2_control_flow, request):
    if not v2_control_flow:
        v1.disable_control_flow_v2()
        request.addfinalizer(v1.enable_control_flow_v2)
    weight = v1.Variable([0.5, -1.0], use_resource=resource)
    x = tf.cast(v1.data.make_one_shot_iterator(tf.data.Dataset.range(9)).get_next(), tf.float32)
    scaled = tf.cond(x > 1, lambda: weight * x, lambda: weight + x)
    loss = tf.reduce_sum(tf.scan(lambda total, item: total * item + 1, scaled) ** 2)
    step = v1.train.AdamOptimizer(0.1).minimize(loss, v1.train.get_or_create_global_step())

    def losses(config):
        with train.MonitoredTrainingSession(
            config=config, hooks=[train.StopAtStepHook(4)]
        ) as session:
            return [session.run([loss, step])[0] for _ in range(4)], session.should_stop()

    values, stopped = losses(config_with(configuration.run_op_by_op))
    assert stopped
    assert values == pytest.approx(losses(None)[0])


def test_op_by_op_failure_shows_inputs_and_the_line():
    x = v1.placeholder(tf.float32)
    broken = tf.reshape(x + 1, [2, 2])
    with (
        Session(config=config_with(configuration.run_op_by_op)) as session,
        pytest.raises(tf.errors.InvalidArgumentError) as caught,
    ):
        session.run(broken, {x: [1, 2, 3]})
    assert "Input add:0: float32[3] [2., 3., 4.]" in caught.value.message
    assert "broken = tf.reshape(x + 1, [2, 2])" in caught.value.message


@pytest.mark.parametrize(("limit", "lowered"), [(10_000, [9, 0, 0]), (0, [9, 5, 0])])
def test_cycle_of_many_fetch_sets_stops_being_lowered(monkeypatch, limit, lowered):
    monkeypatch.setattr(plans, "MAX_PLANS", 4)
    monkeypatch.setattr(plans, "MAX_NODES", limit)
    fetches, counts, lower = [tf.constant(n) for n in range(9)], [], engine.Engine.lower

    def counted(self, request):
        counts[-1] += 1
        return lower(self, request)

    monkeypatch.setattr(engine.Engine, "lower", counted)
    with Session() as session:
        for _ in range(3):
            counts.append(0)
            assert [session.run(fetch) for fetch in fetches] == list(range(9))
    assert counts == lowered


@pytest.mark.parametrize("closer", ["signal handler", "py_func"])
def test_closing_from_within_a_run_frees_the_state_once_that_has_ended(monkeypatch, closer):
    count, session, events = v1.Variable(0), Session(), []
    session.run(count.initializer)
    release = session._engine.state.release
    session._engine.state.release = lambda linger: (events.append("released"), release(linger))

    def close(*_):
        session.close()
        events.append("closed")
        return 0

    if closer == "py_func":
        monkeypatch.setattr(engine, "_CLOSE_WAIT_SECS", 0)
        fetch = v1.py_func(close, [], tf.int64)
    else:
        monkeypatch.setattr(engine, "time", SimpleNamespace(monotonic=lambda: 0))  # cannot sleep
        fetch = count.assign_add(1)
        lowered = session._engine.plan([fetch], ()).lowered
        lowered.function = lambda *arguments: (lowered.pooled(*arguments), close())[0]
    with contextlib.suppress(tf.errors.CancelledError):
        session.run(fetch)
    assert events == ["closed", "released"]


@pytest.mark.parametrize("value", [[1.0, 2.0], 3])
def test_tensor_of_a_branch_that_was_not_taken_is_an_error(graph, value):
    taken = v1.placeholder(tf.bool, [])
    doubled = tf.raw_ops.Switch(data=value, pred=taken).output_true * 2
    with Session() as session:
        np.testing.assert_equal(session.run(doubled, {taken: True}), np.multiply(value, 2))
        with pytest.raises(tf.errors.InvalidArgumentError, match="does not have value"):
            session.run(doubled, {taken: False})
