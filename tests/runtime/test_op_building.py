"""An op built from a noted recipe is the op that TensorFlow would have built."""

import contextlib

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from compat.runtime.internals.patches import op_building

v1 = tf.compat.v1


@contextlib.contextmanager
def installed():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(op_building.op_def_library, "_apply_op_helper", op_building._apply_op)
        patch.setattr(op_building.ops, "_create_graph_constant", op_building._create_constant)
        op_building.install()
        yield


def outcome(build):
    with tf.Graph().as_default() as graph:
        try:
            build()
        except (TypeError, ValueError, OverflowError) as error:
            return type(error)
    return graph.as_graph_def(add_shapes=True).SerializeToString(deterministic=True)


def assert_built_alike(*builds):
    expected = [outcome(build) for build in builds]
    with installed():
        for _ in range(2):
            assert [outcome(build) for build in builds] == expected


def model(scope, resource):
    with scope(), v1.variable_scope("net", use_resource=resource):
        x = v1.placeholder(tf.float32, [None, 5, 4])
        h = tf.tensordot(x, v1.get_variable("w", [4, 6]), 1)
        a, b = tf.split(tf.nn.leaky_relu(h, 0.1), 2, axis=2)
        h = tf.concat([tf.matmul(a, b, transpose_b=True), a[:, :, 1:]], -1)
        chosen = tf.raw_ops.Switch(data=h, pred=tf.reduce_any(h > 0))[1]
        loss = tf.reduce_mean(tf.cast(chosen, tf.float64), name="loss")
        v1.train.AdamOptimizer().minimize(loss, v1.train.get_or_create_global_step())
    v1.train.Saver(sharded=True)


@pytest.mark.parametrize("resource", [False, True], ids=["reference", "resource"])
def test_no_scope_leaks_from_one_graph_into_the_next(resource):
    scopes = [
        lambda: tf.device("/cpu:1"),
        lambda: v1.container("other"),
        lambda: v1.get_default_graph().gradient_override_map({"Cast": "Identity"}),
        lambda: v1.colocate_with(tf.constant(1)),
        lambda: tf.control_dependencies([tf.no_op()]),
        lambda: tf.name_scope("outer"),
        contextlib.nullcontext,
    ]
    assert_built_alike(*[lambda scope=scope: model(scope, resource) for scope in scopes])


def test_control_flow_keeps_its_names():
    def build():
        x = tf.constant(1.0) * tf.constant(2.0)
        tf.while_loop(lambda y: y < 9, lambda y: tf.cond(y > x, lambda: y * x, lambda: x * x), [x])

    v1.disable_control_flow_v2()
    try:
        assert_built_alike(build)
    finally:
        v1.enable_control_flow_v2()


def test_bad_arguments_are_still_refused():
    with tf.Graph().as_default():
        foreign = tf.constant(1.0)
    one = lambda dtype=tf.float32: tf.ones([1, 1], dtype)  # noqa: E731
    builds = [
        lambda: tf.raw_ops.MatMul(a=one(), b=one()),
        lambda: tf.raw_ops.MatMul(a=one(), b=one(tf.float64)),
        lambda: tf.raw_ops.MatMul(a=one(), b=tf.ones([2, 2])),
        lambda: tf.raw_ops.MatMul(a=one(), b=foreign),
        lambda: tf.raw_ops.MatMul(a=one(), b=one(), name="no spaces"),
        lambda: tf.raw_ops.AddN(inputs=[one(), one()]),
        lambda: tf.raw_ops.AddN(inputs=one()),
    ]
    assert [outcome(build) for build in builds].count(ValueError) >= 3
    assert_built_alike(*builds)


scalars = st.sampled_from([0, 1, 0.0, -0.0, 1.0, True, False, 2**40, "1", b"1", None, np.nan])
arrays = st.builds(np.array, st.sampled_from([0, [0], [[0]], [0, 0]]), st.sampled_from("ifld"))
values = scalars | st.lists(scalars, max_size=2) | arrays | arrays.map(lambda a: a.flat[0])
dtypes = st.sampled_from([None, tf.int32, tf.float32, tf.bool, np.int64])
shapes = st.sampled_from([None, [], [2], tf.TensorShape([1, 2])])


@given(st.lists(st.tuples(values, dtypes, shapes), min_size=1, max_size=12))
def test_constants_that_compare_equal_are_kept_apart(arguments):
    assert_built_alike(*[lambda given=given: v1.constant(*given) for given in arguments])
