"""Converted variables and calls on the calling thread must change nothing that a program sees."""

import gc
import threading

import numpy as np
import pytest
import tensorflow as tf

from compat.runtime import Session, configuration, switches
from compat.runtime.internals import execution
from compat.runtime.speedups import references, registry, tuner

v1 = tf.compat.v1


@pytest.fixture(autouse=True)
def tf1_graph(graph):
    v1.disable_control_flow_v2()
    with v1.variable_scope("", use_resource=False):
        yield
    v1.enable_control_flow_v2()


def one_cpu():
    """Other tests add devices to the process, and a session with several stays on the pools."""
    return v1.ConfigProto(device_count={"CPU": 1, "GPU": 0})


def variable(name, value):
    return v1.get_variable(name, initializer=value)


def regression(optimizer):
    weight = variable("weight", [[0.5], [-1.0]])
    step = v1.train.get_or_create_global_step()
    loss = tf.reduce_sum(tf.matmul([[1.0, 2.0]], weight) ** 2)
    rate = v1.train.exponential_decay(0.05, step, 2, 0.5)
    return [optimizer(rate).minimize(loss, step), loss, weight, tf.identity(weight)]


def guarded_initial_value():
    first = variable("first", 2.0)
    return [variable("second", first.initialized_value() * 3).assign_add(1.0)]


def chained_updates():
    count = variable("count", 1)
    return [v1.assign_add(v1.assign_sub(count, 3), 10) * 2]


def fresh_read_after_an_update():
    count = variable("count", 1.0)
    with tf.control_dependencies([count.assign_add(1.0)]):
        return [count.read_value() * 2]


def old_read_after_an_update():
    count = variable("count", 1.0)
    with tf.control_dependencies([count.assign_add(1.0)]):
        return [count * 2]  # sees the update, though the read came first


def copy_used_after_an_update():
    count = variable("count", 1.0)
    copy = tf.identity(count)
    with tf.control_dependencies([copy]), tf.control_dependencies([count.assign_add(1.0)]):
        return [tf.negative(copy)]


def idle_sum_used_after_an_update():
    count = variable("count", [[1.0, 2.0]])
    copy = tf.reduce_sum(count, 0)  # of one row, so it is the variable's own buffer
    with tf.control_dependencies([copy]), tf.control_dependencies([count.assign_add([[1, 1]])]):
        return [tf.negative(copy)]


def sparse_update():
    return [v1.scatter_add(variable("table", [1.0, 2.0]), [1], [5.0])]


def update_in_a_branch():
    count = variable("count", 1.0)
    return [tf.cond(count < 3, lambda: count.assign_add(1.0), lambda: count * 1)]


def old_read_after_an_update_in_its_branch():
    count = variable("count", 1.0)

    def update_and_read():
        with tf.control_dependencies([count.assign_add(1.0)]):
            return count * 2

    return [tf.cond(count < 3, update_and_read, lambda: count * 1)]


def old_read_after_an_update_in_an_unrelated_branch():
    count, often = variable("count", 1.0), v1.placeholder_with_default(True, [])
    copy = tf.cond(tf.logical_not(often), lambda: count * 3, lambda: tf.identity(count))
    with tf.control_dependencies([copy]):
        update = tf.cond(often, lambda: count.assign_add(1.0), lambda: count * 1)
    with tf.control_dependencies([update]):
        return [tf.negative(copy)]


OPTIMIZERS = ["GradientDescent", "Adam", "Adagrad", "RMSProp", "Ftrl", "Adadelta"]
PROGRAMS = {
    **{n: (lambda n=n: regression(getattr(v1.train, f"{n}Optimizer")), True) for n in OPTIMIZERS},
    **{
        f.__name__: (f, True)
        for f in (
            guarded_initial_value,
            chained_updates,
            fresh_read_after_an_update,
            update_in_a_branch,
        )
    },
    **{
        f.__name__: (f, False)
        for f in (
            old_read_after_an_update,
            copy_used_after_an_update,
            idle_sum_used_after_an_update,
            sparse_update,
            old_read_after_an_update_in_its_branch,
            old_read_after_an_update_in_an_unrelated_branch,
        )
    },
}


@pytest.mark.parametrize(("build", "convertible"), PROGRAMS.values(), ids=PROGRAMS)
@pytest.mark.parametrize("built", ["first", "first and finalised", "after a run"])
def test_graph_gives_what_reference_variables_give(graph, monkeypatch, build, convertible, built):
    def results(session):
        session.run(init)
        return [[v for v in session.run(fetches) if v is not None] for _ in range(4)]

    with Session(config=one_cpu()) as session:
        early = variable("early", 1.0)
        if built == "after a run":
            session.run(early.initializer)
        fetches, init = build(), v1.global_variables_initializer()
        if built == "first and finalised":
            graph.finalize()
        assert references.convertible(graph, any_size=False) == convertible
        ours = results(session)
    monkeypatch.setenv(switches.VARIABLE, "references")
    with Session(config=one_cpu()) as session:
        expected = results(session)
    for got, wanted in zip(tf.nest.flatten(ours), tf.nest.flatten(expected)):
        np.testing.assert_allclose(got, wanted, rtol=1e-6)


def test_variable_that_a_dataset_holds_is_not_converted(graph):
    scale = variable("scale", 1.0)
    tf.data.Dataset.from_tensors(tf.identity(scale))
    assert not references.convertible(graph, any_size=False)


@pytest.mark.parametrize("switch", [lambda config: None, configuration.enable_mixed_precision])
def test_both_executors_are_given_the_same_config_and_give_the_same_bits(switch):
    numbers = np.random.default_rng(0).random((2, 64, 64), np.float32)
    x, config = v1.placeholder(tf.float32, [None, 64]), one_cpu()
    y = tf.tanh(tf.matmul(tf.nn.relu(tf.matmul(x, numbers[0]) - 15), numbers[1]) / 50)
    switch(config)
    with Session(config=config) as session:
        on_pools = session.run(y, {x: numbers[0]}, v1.RunOptions(output_partition_graphs=True))
        np.testing.assert_array_equal(session.run(y, {x: numbers[0]}), on_pools)


def test_converted_variable_still_refuses_another_shape_and_can_be_fed(graph):
    weight, value = variable("weight", [1.0, 2.0]), v1.placeholder(tf.float32)
    assign, double = weight.assign(value), weight * 2
    graph.finalize()
    with Session(config=one_cpu()) as session:
        with pytest.raises(tf.errors.FailedPreconditionError, match="uninitialized"):
            session.run(double)
        with pytest.raises(tf.errors.InvalidArgumentError):
            session.run(assign, {value: [1, 2, 3]})
        np.testing.assert_equal(session.run([double, weight], {weight: [3, 4]}), [[6, 8], [3, 4]])


def test_values_survive_when_the_graph_is_unfinalised_and_grows(graph):
    table, unset = variable("table", [1.0, 2.0]), variable("unset", 0.0)
    bump, is_set = table.assign_add([1.0, 1.0]), v1.is_variable_initialized(unset)
    graph.finalize()
    with Session(config=one_cpu()) as session:
        session.run([table.initializer, is_set])
        session.run(bump)
        execution.unfinalize(graph)
        session.run(v1.scatter_add(table, [0], [10.0]))
        np.testing.assert_equal(session.run([bump, is_set]), [[13, 4], False])


def test_no_thread_loses_an_update_while_the_values_move_back(graph):
    count, stop, made = variable("count", [0, 0]), threading.Event(), []
    bump = count.assign_add([1, 0], use_locking=True)

    def work():
        while not stop.is_set():
            made.append(session.run(bump.op))

    with Session(config=one_cpu()) as session:
        session.run(count.initializer)
        session.run(bump.op)
        threads = [threading.Thread(target=work) for _ in range(2)]
        for thread in threads:
            thread.start()
        session.run(v1.scatter_add(count, [1], [5], use_locking=True))
        stop.set()
        for thread in threads:
            thread.join()
        assert session.run(count).tolist() == [len(made) + 1, 5]


def test_a_dataset_that_is_built_later_sees_the_variable_change(graph):
    scale = variable("scale", [1.0])
    with Session(config=one_cpu()) as session:
        session.run(scale.initializer)
        iterator = v1.data.make_initializable_iterator(tf.data.Dataset.from_tensors(scale))
        session.run(iterator.initializer)
        session.run(scale.assign_add([1.0]))
        assert session.run(iterator.get_next()) == [2.0]


def test_a_fed_array_is_not_shared_with_a_variable(graph):
    weight, value = variable("weight", np.zeros(64, np.float32)), v1.placeholder(tf.float32, [64])
    assign = weight.assign(value).op
    graph.finalize()
    buffer = np.ones(128, np.float32)
    aligned = buffer[-buffer.ctypes.data % 64 // 4 :][:64]
    with Session(config=one_cpu()) as session:
        session.run(assign, {value: aligned})
        buffer[:] = 7
        assert session.run(weight).max() == 1


@pytest.mark.parametrize(("seed", "finalised"), [(1, True), (None, False)])
def test_timing_cannot_change_the_bits_of_a_repeatable_run(graph, seed, finalised):
    graph.seed, x = seed, v1.placeholder(tf.float32, [None, 64])
    sums = [tf.reduce_sum(x, 0), tf.reduce_sum(x)]
    if finalised:
        graph.finalize()
    numbers = np.random.default_rng(0).random((4096, 64), np.float32)
    with Session(config=one_cpu()) as session:
        plan = session._engine.plan(sums, [x])
        ways = plan.lowered.function._ways
        first, *others = (plan.results(way(plan.arguments([numbers]), None)) for way in ways)
    assert others
    for other in others:
        np.testing.assert_equal(other, first)


def test_size_alone_decides_whether_a_tiny_step_shares_its_work(graph, monkeypatch):
    limits = []
    monkeypatch.setattr(execution, "limit_kernel_threads", limits.append)
    monkeypatch.setattr(execution, "may_limit_kernel_threads", lambda: True)
    x = v1.placeholder(tf.float32, [None, 4])
    y = tf.reduce_sum(tf.matmul(x, np.ones([4, 2], np.float32)))
    with Session(config=one_cpu()) as session:
        assert session.run(y, {x: np.ones([5000, 4])}) == 40_000 and not limits
        assert session.run(y, {x: np.ones([5, 4])}) == 40 and limits[0] == 1


def test_every_way_of_calling_takes_each_step_exactly_once(graph, monkeypatch):
    monkeypatch.setattr(tuner, "_HOT_SECS", 0)
    monkeypatch.setattr(tuner, "_SETUP_SHARE", 10)
    monkeypatch.setattr(tuner, "_TRIAL_SECS", 0)
    count, amount = variable("count", 0), v1.placeholder(tf.int32)
    bump = count.assign_add(amount).op
    graph.finalize()
    with Session(config=one_cpu()) as session:
        session.run(count.initializer)
        lowered = session._engine.plan([bump], [amount]).lowered
        assert isinstance(lowered.function, tuner.Tuner)
        calls = 0
        while isinstance(lowered.function, tuner.Tuner):
            session.run(bump, {amount: 1})
            calls += 1
        assert session.run(count) == calls


def test_error_on_the_calling_thread_knows_its_op():
    x = v1.placeholder(tf.float32)
    with (
        Session(config=one_cpu()) as session,
        pytest.raises(tf.errors.InvalidArgumentError) as caught,
    ):
        session.run(tf.reshape(x, [2], name="scope/broken"), {x: [1]})
    assert caught.value.op.name == "scope/broken"
    assert "compat" not in caught.value.message
    assert "PartitionedCall" not in caught.value.message


def test_error_that_depends_on_the_input_knows_its_op_and_repeats_no_update(graph):
    count = variable("count", 0)
    index = v1.data.make_one_shot_iterator(tf.data.Dataset.range(9)).get_next()
    with tf.control_dependencies([count.assign_add(1)]):
        value = tf.gather([10, 20, 30], index, name="lookup")
    graph.finalize()
    with Session(config=one_cpu()) as session:
        session.run(count.initializer)
        assert [session.run(value) for _ in range(3)] == [10, 20, 30]
        with pytest.raises(tf.errors.InvalidArgumentError, match="3 is not in") as caught:
            session.run(value)
        assert caught.value.op.name == "lookup"
        assert session.run([count, index]) == [4, 4]


def test_closing_frees_the_runtimes_wrappers():
    def wrappers():
        return {name for name in execution.function_names() if "PartitionedCall_Tin" in name}

    registry.forget()
    gc.collect()
    x, before = v1.placeholder(tf.float32), wrappers()
    with Session(config=one_cpu()) as session:
        session.run(x + 1, {x: 1})
        assert wrappers() - before
    assert wrappers() <= before
