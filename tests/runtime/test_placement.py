import threading

import numpy as np
import pytest
import tensorflow as tf

from compat import estimator
from compat.runtime import Session
from compat.runtime.state.placement import Placer

v1 = tf.compat.v1
GPU, CPU = (f"/job:localhost/replica:0/task:0/device:{kind}:0" for kind in ("GPU", "CPU"))


def devices_of(session, fetch, name):
    metadata = v1.RunMetadata()
    session.run(fetch, options=v1.RunOptions(output_partition_graphs=True), run_metadata=metadata)
    nodes = (node for graph in metadata.partition_graphs for node in graph.node)
    return {node.device for node in nodes if node.name == name}


@pytest.mark.parametrize("resource", [False, True], ids=["reference", "resource"])
def test_state_stays_on_a_second_device_across_functions(graph, resource):
    with tf.device("/cpu:1"):
        weight = v1.Variable([1.0, 2.0], name="weight", use_resource=resource)
        noise = tf.random.uniform([], seed=1)
    step = v1.train.GradientDescentOptimizer(0.25).minimize(tf.reduce_sum(weight**2) + noise)
    with Session(config=v1.ConfigProto(device_count={"CPU": 2})) as session:
        assert [device.name[-5:] for device in session.list_devices()][:2] == ["CPU:0", "CPU:1"]
        for fetch in (weight.initializer, [step, noise], weight):
            assert devices_of(session, fetch, "weight") == {CPU[:-1] + "1"}
        np.testing.assert_array_equal(session.run(weight), [0.5, 1.0])


def test_input_is_prefetched_to_a_second_device(graph):
    dataset = tf.data.Dataset.range(3).apply(tf.data.experimental.prefetch_to_device("/cpu:1"))
    iterator = v1.data.make_initializable_iterator(dataset)
    element = iterator.get_next(name="next")
    with Session(config=v1.ConfigProto(device_count={"CPU": 2})) as session:
        session.run(iterator.initializer)
        assert devices_of(session, element, "next") == {CPU[:-1] + "1"}
        assert [session.run(element), session.run(element)] == [1, 2]


def two_cpus():
    return v1.ConfigProto(device_count={"CPU": 2, "GPU": 0})


def rows(count=5):
    return (
        tf.data.Dataset.range(count).map(lambda i: {"x": tf.cast(i, tf.float32), "y": i}).batch(2)
    )


def drain(session, fetch):
    seen = []
    with pytest.raises(tf.errors.OutOfRangeError):
        while True:
            seen += session.run(fetch).tolist()
    return seen


@pytest.mark.parametrize("one_shot", [False, True])
def test_input_follows_the_model_to_its_device(graph, one_shot):
    make = v1.data.make_one_shot_iterator if one_shot else v1.data.make_initializable_iterator
    iterator = make(rows())
    element = iterator.get_next(name="next")
    with tf.device("/cpu:1"):
        total = element["x"] * 2 + tf.cast(element["y"], tf.float32)
    graph.finalize()
    with Session(config=two_cpus()) as session:
        if not one_shot:
            session.run(iterator.initializer)
        assert devices_of(session, total, "next") == {CPU[:-1] + "1"}
        assert drain(session, total) == [6, 9, 12]
        if not one_shot:
            session.run(iterator.initializer)
            assert drain(session, total) == [0, 3, 6, 9, 12]


def test_prefetched_input_reads_ahead_and_passes_errors_on(graph):
    second_made = threading.Event()

    def numbers():
        yield 1.0
        second_made.set()
        yield 2.0
        raise ValueError("bad record")

    dataset = tf.data.Dataset.from_generator(numbers, tf.float32, [])
    options = tf.data.Options()
    options.experimental_optimization.inject_prefetch = False
    iterator = v1.data.make_initializable_iterator(dataset.with_options(options))
    element = iterator.get_next()
    with tf.device("/cpu:1"):
        double = element * 2
    graph.finalize()
    with Session(config=two_cpus()) as session:
        session.run(iterator.initializer)
        assert session.run(double) == 2
        assert second_made.wait(60)
        assert session.run(double) == 4
        with pytest.raises(tf.errors.InvalidArgumentError, match="bad record"):
            session.run(double)


@pytest.mark.parametrize("reason", ["saved", "text", "used on the host", "feedable"])
def test_input_that_cannot_move_stays_on_the_host(graph, reason):
    dataset = rows().map(lambda row: {**row, "z": "text"}) if reason == "text" else rows()
    iterator = v1.data.make_initializable_iterator(dataset)
    element = iterator.get_next(name="next")
    with tf.device("/cpu:1"):
        double = element["x"] * 2
    if reason == "saved":
        tf.data.experimental.make_saveable_from_iterator(iterator)
    if reason == "feedable":
        v1.data.Iterator.from_string_handle(v1.placeholder(tf.string), tf.float32)
    if reason == "used on the host":
        with tf.device("/cpu:0"):
            tf.negative(element["x"])
    graph.finalize()
    with Session(config=two_cpus()) as session:
        session.run(iterator.initializer)
        assert devices_of(session, double, "next") == {CPU}


def test_estimator_trains_alike_on_prefetched_input(tmp_path):
    def loss_on(device):
        def model_fn(features, mode):
            with tf.device(device):
                weight = v1.get_variable("weight", initializer=3.0)
                loss = tf.reduce_sum((features["x"] * weight - 1) ** 2)
                step = v1.train.AdamOptimizer(0.1).minimize(loss, v1.train.get_global_step())
            return estimator.EstimatorSpec(mode, loss=loss, train_op=step)

        config = estimator.RunConfig(session_config=two_cpus())
        model = estimator.Estimator(model_fn, tmp_path / device[-1], config)
        return model.train(rows).train(lambda: rows().repeat(), steps=4).evaluate(rows)

    assert loss_on("/cpu:1") == pytest.approx(loss_on("/cpu:0"))


@pytest.mark.gpu
def test_input_is_prefetched_to_the_gpu(graph):
    iterator = v1.data.make_initializable_iterator(rows())
    double = iterator.get_next(name="next")["x"] * 2
    graph.finalize()
    with Session() as session:
        session.run(iterator.initializer)
        assert devices_of(session, double, "next") == {GPU}
        assert drain(session, double) == [4, 6, 8]


@pytest.mark.skipif(not tf.test.is_built_with_gpu_support(), reason="no GPU kernels in this build")
def test_state_goes_to_the_gpu_unless_a_user_of_it_cannot(graph):
    dense = v1.Variable([1.0], use_resource=False)
    v1.train.AdamOptimizer().minimize(tf.reduce_sum(dense))
    counter = v1.Variable(0, dtype=tf.int64, use_resource=False)
    v1.count_up_to(counter, 3)  # has no GPU kernel
    text = v1.Variable("text", use_resource=True)
    with tf.device("/cpu:0"):
        pinned = v1.Variable(1.0, use_resource=True)

    placer = Placer(graph, [GPU, CPU], soft=True)
    assert [placer.home(v.op) for v in (dense, counter, text, pinned)] == [GPU, CPU, CPU, CPU]


@pytest.mark.gpu
@pytest.mark.parametrize("resource", [False, True], ids=["reference", "resource"])
def test_training_lands_on_the_gpu(graph, resource):
    weight = v1.Variable([1.0, 2.0], name="weight", use_resource=resource)
    step = v1.train.GradientDescentOptimizer(0.25).minimize(tf.reduce_sum(weight**2))
    with Session() as session:
        for fetch in (weight.initializer, step):
            assert devices_of(session, fetch, "weight") == {GPU}
        np.testing.assert_array_equal(session.run(weight), [0.5, 1.0])


@pytest.mark.gpu
def test_device_count_hides_the_gpu(graph):
    weight = v1.Variable(1.0, name="weight")
    with Session(config=v1.ConfigProto(device_count={"GPU": 0})) as session:
        assert devices_of(session, weight.initializer, "weight") == {CPU}
