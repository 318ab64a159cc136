"""A step whose conditionals are decided beforehand does just what it would have done."""

import numpy as np
import pytest
import tensorflow as tf

from compat.runtime import Session, switches
from compat.runtime.internals import execution

v1 = tf.compat.v1
ONE_CPU = v1.ConfigProto(device_count={"CPU": 1, "GPU": 0})


@pytest.fixture(params=["", "branches"])
def copies(request, monkeypatch, graph):
    """The copies that were made. With the speed-up off, the same results must come without any."""
    made, add = [], execution.add_function

    def note(definition):
        if "straight" in definition.signature.name:
            made.append(definition)
        add(definition)

    monkeypatch.setenv(switches.VARIABLE, f"registry,{request.param}")
    monkeypatch.setattr(execution, "add_function", note)
    had_v2 = v1.control_flow_v2_enabled()
    v1.disable_control_flow_v2()
    yield lambda count: len(made) == (0 if request.param else count)
    if had_v2:
        v1.enable_control_flow_v2()


def started():
    session = Session(config=ONE_CPU)
    session.run(v1.global_variables_initializer())
    return session


def test_nested_and_negated_flags_choose_the_value_and_its_gradient(copies):
    x, a = v1.placeholder(tf.float32, []), v1.placeholder(tf.bool)
    b = v1.placeholder_with_default(False, [])
    y = tf.cond(a, lambda: tf.cond(~b, lambda: x * 2, lambda: x * x), lambda: -x)
    both = [y, *tf.gradients(y, x)]
    with started() as session:
        for _ in range(2):
            assert session.run(both, {x: 5, a: True, b: True}) == [25, 10]
            assert session.run(both, {x: 5, a: True, b: False}) == [10, 2]
            assert session.run(both, {x: 5, a: False, b: True}) == [-5, -1]
            assert session.run(both, {x: 5, a: True}) == [10, 2]
    assert copies(4)


@pytest.mark.parametrize("use_resource", [False, True])
def test_only_the_taken_branch_updates(copies, use_resource):
    flag = v1.placeholder(tf.bool)
    up, down = (v1.Variable(0.0, use_resource=use_resource) for _ in range(2))
    step = tf.cond(flag, lambda: tf.group(up.assign_add(1)), lambda: tf.group(down.assign_sub(1)))
    with started() as session:
        for value in (True, False, True):
            session.run(step, {flag: value})
        assert session.run([up, down]) == [2, -1]
    assert copies(2)


def test_what_an_untaken_branch_takes_from_outside_still_runs(copies):
    flag, count = v1.placeholder(tf.bool), v1.Variable(0, use_resource=True)
    counted = count.assign_add(1)
    element = v1.data.make_one_shot_iterator(tf.data.Dataset.range(9)).get_next()
    y = tf.cond(flag, lambda: counted + tf.cast(element, tf.int32), lambda: tf.constant(-1))
    with started() as session:
        assert [session.run(y, {flag: value}) for value in (False, False, True)] == [-1, -1, 3 + 2]
    assert copies(2)


def test_a_read_in_a_branch_comes_before_an_update_that_takes_longer(copies):
    flag, x = v1.placeholder(tf.bool), v1.placeholder(tf.float32, [300, 300])
    weight = v1.Variable(1.0, use_resource=True)
    seen = tf.cond(flag, lambda: weight + 0.5, lambda: tf.constant(0.0))
    step = weight.assign_add(tf.reduce_mean(x @ x), read_value=False)
    with started() as session:
        assert session.run([step, seen], {flag: True, x: np.ones([300, 300])}) == [None, 1.5]
    assert copies(1)


def test_a_seeded_stream_moves_only_when_its_branch_is_taken(copies):
    flag = v1.placeholder(tf.bool)
    drawn = tf.cond(flag, lambda: tf.random.uniform([], seed=1), lambda: tf.constant(-1.0))
    with started() as first, started() as second:
        straight = [first.run(drawn, {flag: True}) for _ in range(2)]
        broken = [second.run(drawn, {flag: value}) for value in (True, False, True)]
    assert broken == [straight[0], -1, straight[1]] and straight[0] != straight[1]
    assert copies(3)


def test_mistakes_are_still_reported(copies):
    flag, x, inside = v1.placeholder(tf.bool), v1.placeholder(tf.float32, [], "x"), []

    def checked():
        inside.append(tf.debugging.check_numerics(x, "bad", name="check"))
        return inside[0]

    y = tf.cond(flag, checked, lambda: tf.constant(0.0))
    with started() as session:
        assert session.run(y, {flag: False, x: np.nan}) == 0
        with pytest.raises(tf.errors.InvalidArgumentError, match="bad") as caught:
            session.run(y, {flag: True, x: np.nan})
        assert caught.value.op is inside[0].op
        with pytest.raises(tf.errors.InvalidArgumentError, match="scalar"):
            session.run(y, {flag: [True, False], x: 1})
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"feed a value.*'x'"):
            session.run(y, {flag: False})
        with pytest.raises(tf.errors.InvalidArgumentError, match="does not have value"):
            session.run(tf.raw_ops.Switch(data=x, pred=flag)[1], {flag: False, x: 1})
    assert copies(2)


def test_a_condition_on_data_is_left_to_the_runtime(copies):
    x = v1.placeholder(tf.float32, [])
    y = tf.cond(x > 0, lambda: x, lambda: -x)
    with started() as session:
        assert [session.run(y, {x: value}) for value in (2, -3)] == [2, 3]
    assert copies(0)
