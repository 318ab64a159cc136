"""A function that a later session uses again must bring nothing of the earlier one with it."""

import numpy as np
import pytest
import tensorflow as tf

from compat.runtime import Session
from compat.runtime.internals import execution
from compat.runtime.speedups import registry

v1 = tf.compat.v1


@pytest.fixture(autouse=True)
def nothing_kept():
    registry.forget()
    yield
    registry.forget()


@pytest.fixture
def registered(monkeypatch):
    """The op types of each function that the runtime is given."""
    seen, add = [], execution.add_function

    def note(definition):
        seen.append({node.op for node in definition.node_def})
        add(definition)

    monkeypatch.setattr(execution, "add_function", note)
    return seen


class Model:
    def __init__(self, data=(1.0, 2.0, 3.0), resource=False):
        with tf.Graph().as_default() as graph:
            dataset = tf.data.Dataset.from_tensor_slices(list(data))
            self.iterator = v1.data.make_initializable_iterator(dataset)
            self.total = v1.Variable(0.0, name="total", use_resource=resource)
            self.step = self.total.assign_add(self.iterator.get_next())
        graph.finalize()
        self.session = Session(graph=graph, config=v1.ConfigProto(device_count={"CPU": 1}))

    def start(self):
        self.session.run([self.total.initializer, self.iterator.initializer])
        return self

    def run(self):
        return self.session.run(self.step)


@pytest.mark.parametrize("resource", [False, True], ids=["reference", "resource"])
def test_equal_graph_reuses_the_step_with_its_own_state_and_input(registered, resource):
    for turn in range(1, 5):
        registered.clear()
        model = Model([turn, 10.0 * turn], resource)
        with model.session:
            model.session.run(model.iterator.initializer)
            with pytest.raises(tf.errors.FailedPreconditionError):
                model.session.run(model.total)
            assert [model.start().run(), model.run()] == [turn, 11 * turn]
            with pytest.raises(tf.errors.OutOfRangeError) as caught:
                model.run()
            assert caught.value.op.graph is model.session.graph
        assert any("IteratorGetNext" in ops for ops in registered) == (turn <= 2)


def test_reused_pipeline_caches_its_own_data(registered):
    for turn in range(1, 5):
        registered.clear()
        with tf.Graph().as_default(), Session() as session:
            data = np.full([2, 100_000], turn, np.float32)  # large enough to be an argument
            dataset = tf.data.Dataset.from_tensor_slices(data).batch(1).cache().repeat()
            iterator = v1.data.make_initializable_iterator(dataset)
            first = iterator.get_next()[0, 0]
            session.run(iterator.initializer)
            assert [session.run(first) for _ in range(5)] == [turn] * 5
        assert any("MakeIterator" in ops for ops in registered) == (turn <= 2)


def test_open_sessions_of_equal_graphs_share_no_state():
    for _ in range(3):
        first, second = Model().start(), Model().start()
        with first.session, second.session:
            assert [first.run(), first.run(), second.run(), first.run()] == [1, 3, 1, 6]


def test_other_state_starts_afresh_in_every_session(graph):
    table = v1.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([1], [7]), -1)
    found = table.lookup(tf.constant(1))
    queue = tf.queue.FIFOQueue(5, tf.int32)
    put, size = queue.enqueue(1), queue.size()
    shuffled = tf.random.shuffle(tf.range(20), seed=1)
    count = v1.Variable(0, use_resource=False)
    ready, orders = v1.is_variable_initialized(count), []
    for _ in range(4):
        with Session() as session:
            with pytest.raises(tf.errors.FailedPreconditionError):
                session.run(found)
            assert not session.run(ready)
            session.run([table.initializer, put, count.initializer])
            assert session.run([found, size]) == [7, 1]
            orders.append(session.run(shuffled).tolist())
    assert orders == orders[:1] * 4


def test_unseeded_numbers_differ_between_sessions(graph):
    noise = tf.random.normal([4])
    drawn = {Session().run(noise).tobytes() for _ in range(4)}
    assert len(drawn) == 4


@pytest.mark.parametrize(("limit", "value"), [("MAX_KEPT", 3), ("MAX_KEPT_BYTES", 20_000)])
def test_what_outlives_its_sessions_is_bounded(graph, monkeypatch, limit, value):
    monkeypatch.setattr(registry, limit, value)
    before = execution.function_names()
    for number in range(10):
        total = tf.reduce_sum(np.arange(1000, dtype=np.float32) + number)
        for _ in range(2):
            with Session() as session:
                session.run(total)
    assert 0 < len(execution.function_names() - before) <= 5


def test_graphs_and_placement_are_shown_for_a_function_that_has_run(graph, capsys):
    total = tf.add(v1.placeholder_with_default(1.0, []), tf.random.uniform([]), name="total")
    for _ in range(3):
        with Session(config=v1.ConfigProto(log_device_placement=True)) as session:
            session.run(total)
        assert "total: (Add" in capsys.readouterr().err
    with Session() as session:
        session.run(total)
        for _ in range(2):
            metadata = v1.RunMetadata()
            session.run(total, None, v1.RunOptions(output_partition_graphs=True), metadata)
            assert "total" in [node.name for node in metadata.partition_graphs[0].node]
