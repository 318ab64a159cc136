"""Input, random ops, constants and traces of a session that has a GPU."""

import numpy as np
import pytest
import tensorflow as tf

from compat.runtime import Session
from tests.gpu import simulator
from tests.gpu.support import needs_counters, placed_nodes, soft, without_gpus

v1 = tf.compat.v1
pytestmark = pytest.mark.gpu


def copied():
    return simulator.counter("to_device_bytes") + simulator.counter("to_host_bytes")


def numbers(first=1.0):
    rows = tf.data.Dataset.from_tensor_slices(np.float32([first, first + 1]))
    return rows.map(lambda x: x + 0).batch(1).prefetch(1)


def initializable(dataset):
    iterator = v1.data.make_initializable_iterator(dataset)
    v1.add_to_collection("start", iterator.initializer)
    return iterator


def reinitializable(dataset):
    iterator = v1.data.Iterator.from_structure(tf.float32, [None])
    v1.add_to_collection("start", iterator.make_initializer(dataset))
    return iterator


ITERATORS = [v1.data.make_one_shot_iterator, initializable, reinitializable]


@pytest.mark.parametrize("device", ["", "/gpu:0"])
@pytest.mark.parametrize("make", ITERATORS)
def test_a_fed_handle_chooses_the_iterator(graph, make, device):
    with tf.device(device):
        handle = v1.placeholder(tf.string, [])
        double = 2 * v1.data.Iterator.from_string_handle(handle, tf.float32, [None]).get_next()
        names = [make(numbers(first)).string_handle() for first in (1, 10)]
    with Session(config=soft()) as session:
        session.run(v1.get_collection("start"))
        got = [session.run(double, {handle: name})[0] for name in session.run(names) * 2]
    assert got == [2, 20, 4, 22]


@pytest.mark.parametrize("final", [False, True], ids=["open", "finalised"])
@pytest.mark.parametrize("make", ITERATORS)
def test_input_that_is_built_on_the_gpu_is_read(graph, make, final):
    with tf.device("/gpu:0"):
        double = 2 * make(numbers()).get_next()
    if final:
        graph.finalize()
    with Session(config=soft()) as session:
        session.run(v1.get_collection("start"))
        assert [session.run(double)[0] for _ in range(2)] == [2, 4]
        with pytest.raises(tf.errors.OutOfRangeError):
            session.run(double)


def test_queues_tables_and_saved_iterators_that_are_built_on_the_gpu_work(graph, tmp_path):
    with tf.device("/gpu:0"):
        queue = tf.queue.FIFOQueue(2, tf.float32, [[1]])
        rows = tf.lookup.KeyValueTensorInitializer(["a"], [10.0])
        ten = v1.lookup.StaticHashTable(rows, 0.0).lookup(tf.constant("a"))
        iterator = initializable(numbers())
        fill = queue.enqueue(iterator.get_next_as_optional().get_value() * ten)
        saver = v1.train.Saver([tf.data.experimental.make_saveable_from_iterator(iterator)])
        start = [iterator.initializer, v1.tables_initializer()]
    with Session(config=soft()) as session:
        session.run(start)
        path = saver.save(session, str(tmp_path / "input"))
        session.run(fill)
        saver.restore(session, path)
        session.run(fill)
        assert session.run(queue.dequeue_many(2)).tolist() == [[10], [10]]


@pytest.mark.parametrize("resource", [False, True], ids=["reference", "resource"])
def test_a_variable_that_cannot_be_on_its_gpu_is_on_the_host_in_every_step(graph, resource):
    with tf.device("/gpu:0"):
        count = v1.Variable(1, dtype=tf.int64, use_resource=resource)
        advance = count.count_up_to(5)  # has no GPU kernel
        read = count + 0
    with Session(config=soft()) as session:
        session.run(count.initializer)
        assert [session.run(fetch) for fetch in (advance, read)] == [1, 2]


@pytest.mark.parametrize("fed", [False, True])
def test_input_that_the_program_copies_to_the_gpu_stays_there(graph, fed):
    moved = numbers().apply(tf.data.experimental.copy_to_device("/gpu:0"))
    with tf.device("/gpu:0"):
        iterator = initializable(moved.prefetch(1))
        name, handle = iterator.string_handle(), v1.placeholder(tf.string, [])
        reader = v1.data.Iterator.from_string_handle(handle, tf.float32) if fed else iterator
        element = reader.get_next(name="next")
    with Session(config=soft()) as session:
        session.run(iterator.initializer)
        feeds = {handle: session.run(name)}
        nodes = placed_nodes(session, element, feeds)
        assert [node.device[-5:] for node in nodes if node.name == "next"] == ["GPU:0"]
        assert session.run(element, feeds) == [2]


def test_seeded_ops_draw_the_cpus_numbers_without_the_stateful_kernels(graph):
    size = v1.placeholder(tf.int32, [])
    draws = [
        tf.random.uniform([size, 3], seed=1),
        tf.random.uniform([size], 5, 99, tf.int64, seed=2),
        tf.random.uniform(tf.cast([size], tf.int64), seed=9),
        tf.random.normal([size], dtype=tf.float64, seed=3),
        tf.random.truncated_normal([], seed=4),
        tf.raw_ops.RandomUniform(shape=[2], dtype=tf.float32, seed=-5, seed2=-6),
        tf.cond(size > 2, lambda: tf.random.uniform([2], seed=7), lambda: tf.zeros([2])),
        tf.while_loop(
            lambda i, _: i < 3,
            lambda i, total: (i + 1, total + tf.random.uniform([], seed=8)),
            (0, 0.0),
            parallel_iterations=1,
        )[1],
    ]

    def three_runs(config):
        with Session(config=config) as session:
            kernels = {(n.op, n.device[-5:]) for n in placed_nodes(session, draws, {size: 4})}
            runs = [session.run([draws, *[size] * (n % 2)], {size: n})[0] for n in (5, 0, 3)]
        return kernels, np.concatenate([np.ravel(part) for run in runs for part in run])

    (kernels, on_gpu), (_, on_cpu) = three_runs(soft()), three_runs(without_gpus())
    np.testing.assert_allclose(on_gpu, on_cpu, rtol=1e-5)
    assert ("StatelessRandomUniformV2", "GPU:0") in kernels
    assert not [op for op, device in kernels if op.startswith("Stateful") and "GPU" in device]


@needs_counters
@pytest.mark.parametrize("rows", [None, 4])
def test_a_seeded_draw_neither_leaves_the_gpu_nor_waits_for_it(graph, rows):
    x = v1.Variable(tf.ones([4, 3]), shape=[rows, 3])
    step = v1.train.GradientDescentOptimizer(0.1).minimize(tf.nn.dropout(x * x, 0.5, seed=1))
    with Session() as session:
        session.run(x.initializer)
        assert {node.device[-5:] for node in placed_nodes(session, step)} == {"GPU:0"}
        before = simulator.counter("to_host_bytes")
        session.run(step)
        assert simulator.counter("to_host_bytes") == before


def test_a_seeded_initializer_runs_beside_its_variable(graph):
    with tf.device("/cpu:0"):
        table = v1.get_variable("table", [8], initializer=v1.random_normal_initializer(seed=1))
    with Session() as session:
        nodes = placed_nodes(session, table.initializer)
    assert {node.device[-5:] for node in nodes if "RandomStandardNormal" in node.name} == {"CPU:0"}


@needs_counters
@pytest.mark.parametrize("reader", ["/gpu:0", "/cpu:0"])
@pytest.mark.parametrize(
    ("dtype", "size"),
    [("float32", 2048), ("int64", 2048), ("int32", 2048), ("int32", 8), ("bool", 2048)],
)
def test_a_large_constant_is_not_copied_at_each_step(graph, dtype, size, reader):
    values = np.random.RandomState(0).randint(-9, 9, (size, 128)).astype(dtype)
    table, rows = tf.constant(values), v1.placeholder(tf.int64, [None])
    with tf.device(reader):
        taken = tf.gather(table, rows)

    with Session(config=soft()) as session:
        session.run(taken, {rows: [0]})
        before = copied()
        np.testing.assert_array_equal(session.run(taken, {rows: [7]}), values[[7]])
        assert copied() - before <= 8 + values[7].nbytes


def test_a_trace_lists_each_op_under_the_device_that_ran_it(graph):
    x = v1.placeholder(tf.float32, [None, 4])
    with tf.device("/cpu:0"):
        table = v1.Variable(np.ones((4, 4), np.float32), name="table")
        hidden = tf.matmul(x, table, name="on_host")
    weight = v1.Variable(np.ones((4, 4), np.float32), name="weight")
    loss = tf.reduce_sum(tf.tanh(tf.matmul(hidden, weight), name="squashed"))
    step = [v1.train.AdamOptimizer().minimize(loss), tf.as_string(loss, name="text")]
    feeds, metadata = {x: np.ones((2, 4))}, v1.RunMetadata()
    with Session() as session:
        session.run(v1.global_variables_initializer())
        placed = {node.name: node.device for node in placed_nodes(session, step, feeds)}
        session.run(step, feeds, v1.RunOptions(trace_level=v1.RunOptions.FULL_TRACE), metadata)
    stats = [device for device in metadata.step_stats.dev_stats if "stream" not in device.device]
    traced = {node.node_name: device.device for device in stats for node in device.node_stats}
    kinds = [traced[name][-5:] for name in ("on_host", "squashed", "text")]
    assert kinds == ["CPU:0", "GPU:0", "CPU:0"]
    computing = {op.name for op in graph.get_operations() if op.inputs} & set(traced) & set(placed)
    assert {name: traced[name] for name in computing} == {name: placed[name] for name in computing}
