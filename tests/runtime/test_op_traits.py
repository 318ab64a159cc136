"""The table of ops names real ops, and an op that it lacks gets the safe answer."""

import numpy as np
import pytest
import tensorflow as tf

from compat.runtime import Session, op_traits
from compat.runtime.internals import op_defs

v1 = tf.compat.v1


def test_every_name_in_the_table_is_an_op():
    rows = [row for row in vars(op_traits).values() if isinstance(row, frozenset)]
    names = set().union(*rows, op_traits.RESOURCE_TWINS.values())
    assert len(names) > 250
    assert sorted(name for name in names if op_defs.find(name) is None) == []


@pytest.mark.parametrize("op_type", ["SomebodysCustomOp", "MutexLock", "ReaderReadV2"])
def test_op_that_the_table_lacks_gets_the_safe_answer(op_type):
    assert op_traits.may_block(op_type)
    assert op_traits.may_keep_input(op_type)
    assert op_traits.may_share_input(op_type)
    assert not op_traits.is_pure(op_type)
    assert not op_traits.runs_serially(op_type)
    assert not op_traits.has_stateless_kernel(op_type)


def aligned_ones():
    """TensorFlow uses an array's own memory only if that starts on a 64-byte boundary."""
    room = np.ones(80, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][:64].reshape(1, 64)


PATHS = {
    "mean of one row": lambda x: tf.reduce_mean(x, 0, keepdims=True),
    "reverse": lambda x: tf.reverse(x, [0]),
    "einsum": lambda x: tf.einsum("ab->ab", x),
    "twice negative": lambda x: tf.negative(tf.negative(x)),
    "first power": lambda x: x**1.0,
    "shuffle of one row": tf.random.shuffle,
    "branch": lambda x: tf.cond(tf.size(x) > 0, lambda: x, lambda: -x),
    "list": lambda x: tf.TensorArray(tf.float32, 1).write(0, x).read(0),
}


@pytest.mark.parametrize("path", PATHS.values(), ids=PATHS)
def test_state_keeps_its_value_when_the_fed_array_is_reused(graph, path):
    x = v1.placeholder(tf.float32, [None, 64])
    variable = v1.Variable(tf.zeros([1, 64]), use_resource=True)
    queue = tf.queue.FIFOQueue(1, tf.float32)
    iterator = v1.data.make_initializable_iterator(tf.data.Dataset.from_tensors(path(x)))
    with Session() as session:
        for keep, read in [
            (variable.assign(path(x), read_value=False), variable),
            (queue.enqueue(path(x)), queue.dequeue()),
            (iterator.initializer, iterator.get_next()),
        ]:
            fed = aligned_ones()
            session.run(keep, {x: fed})
            fed[:] = -5
            assert session.run(read).min() == 1


def test_partial_run_and_python_code_keep_their_values_when_the_fed_array_is_reused(graph):
    x, held = v1.placeholder(tf.float32, [1, 64]), []
    first, second = tf.reduce_sum(x), tf.reduce_min(x)
    hold = v1.py_func(lambda value: held.append(value) or 0, [x], tf.int64, stateful=False)
    with Session() as session:
        fed, handle = aligned_ones(), session.partial_run_setup([first, second], [x])
        session.partial_run(handle, first, {x: fed})
        session.run(hold, {x: fed})
        fed[:] = -5
        assert [session.partial_run(handle, second), held[0].min()] == [1, 1]


@pytest.mark.parametrize("resource", [False, True], ids=["reference", "resource"])
def test_training_step_copies_neither_features_nor_labels(graph, resource):
    x, y = v1.placeholder(tf.float32, [None, 4]), v1.placeholder(tf.float32, [None, 1])
    weights = v1.Variable(tf.ones([4, 1]), use_resource=resource)
    step = v1.train.AdamOptimizer().minimize(tf.reduce_mean(tf.square(tf.matmul(x, weights) - y)))
    with Session() as session:
        assert session._engine.plan([step], [x, y]).lowered.borrows == {x.name, y.name}
