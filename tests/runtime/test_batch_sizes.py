"""A batch size is taken for granted only where no batch can be short."""

import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from compat.runtime import Session
from compat.runtime.internals import execution
from compat.runtime.speedups import batch_sizes

v1 = tf.compat.v1


def rows(count):
    return tf.data.Dataset.from_tensor_slices(tf.zeros([count, 2]))


def declared(dataset):
    op = tf.nest.flatten(v1.data.make_initializable_iterator(dataset).get_next())[0].op
    node = op.node_def
    batch_sizes.declare(node, op)
    return node.attr["output_shapes"].list.shape[0].dim[0].size


def sizes(session, size, limit=12):
    seen = []
    try:
        while len(seen) < limit:
            seen.append(int(session.run(size)))
    except tf.errors.OutOfRangeError:
        pass
    return seen


def through_python(row):
    return tf.ensure_shape(tf.numpy_function(lambda x: x, [row], tf.float32), [2])


@pytest.mark.parametrize(
    ("pipeline", "size"),
    [
        (lambda: rows(7).shuffle(3).repeat().map(lambda x: x + 1).batch(4).prefetch(1), 4),
        (lambda: rows(8).batch(4).cache().repeat(), 4),
        (lambda: rows(6).repeat(2).padded_batch(4, [3]).take(2), 4),
        (lambda: rows(7).batch(4).repeat(), -1),
        (lambda: rows(8).take(7).batch(4), -1),
        (lambda: rows(8).map(lambda x: x + 1).batch(4), -1),
        (lambda: rows(8).repeat().map(through_python).batch(4), -1),
        (lambda: rows(8).batch(4).cache("file").repeat(), -1),
        (lambda: rows(8).repeat().batch(4).map(lambda x: x[1:]), -1),
        (lambda: rows(8).repeat().batch(v1.placeholder(tf.int64, [])), -1),
        (lambda: tf.data.Dataset.from_generator(list, tf.float32, [2]).repeat().batch(4), -1),
    ],
)
def test_which_pipelines_have_a_size(graph, pipeline, size):
    assert declared(pipeline()) == size


STAGES = {
    "repeat": lambda dataset, n: dataset.repeat(n - 1),
    "forever": lambda dataset, n: dataset.repeat(),
    "take": lambda dataset, n: dataset.take(n),
    "skip": lambda dataset, n: dataset.skip(n),
    "shuffle": lambda dataset, n: dataset.shuffle(n + 1, seed=1),
    "prefetch": lambda dataset, n: dataset.prefetch(1),
    "map": lambda dataset, n: dataset.map(tf.negative),
}
stages = st.lists(st.tuples(st.sampled_from(sorted(STAGES)), st.integers(0, 4)), max_size=3)


@settings(max_examples=40, deadline=None)
@given(st.integers(0, 8), stages, st.integers(1, 4), stages)
def test_batches_are_the_same_with_and_without_the_size(count, before, batch, after):
    with tf.Graph().as_default() as graph:
        dataset = rows(count)
        for name, n in before:
            dataset = STAGES[name](dataset, n)
        dataset = dataset.batch(batch)
        for name, n in after:
            dataset = STAGES[name](dataset, n)
        iterator = v1.data.make_initializable_iterator(dataset)
        size = tf.shape(iterator.get_next())[0]
    seen = []
    for _ in ("open", "finalised"):
        with Session(graph=graph) as session:
            session.run(iterator.initializer)
            seen.append(sizes(session, size))
        graph.finalize()
    assert seen[0] == seen[1]


def test_feeding_a_constant_of_the_pipeline_is_honoured(graph):
    batch = tf.constant(4, tf.int64)
    iterator = v1.data.make_initializable_iterator(rows(8).batch(batch))
    size = tf.shape(iterator.get_next())[0]
    graph.finalize()
    with Session() as session:
        session.run(iterator.initializer)
        assert sizes(session, size) == [4, 4]
        session.run(iterator.initializer, {batch: 3})
        assert sizes(session, size) == [3, 3, 2]


def test_pipeline_added_to_an_unfinalised_graph_may_have_another_size(graph):
    iterator = v1.data.Iterator.from_structure(tf.float32, [None, 2])
    start, size = iterator.make_initializer(rows(8).batch(4)), tf.shape(iterator.get_next())[0]
    graph.finalize()
    with Session() as session:
        session.run(start)
        assert sizes(session, size) == [4, 4]
        execution.unfinalize(graph)
        session.run(iterator.make_initializer(rows(5).batch(3)))
        assert sizes(session, size) == [3, 2]
