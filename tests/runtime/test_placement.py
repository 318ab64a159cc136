import numpy as np
import pytest
import tensorflow as tf

from compat.runtime import Session
from compat.runtime.placement import Placer

v1 = tf.compat.v1
GPU, CPU = (f"/job:localhost/replica:0/task:0/device:{kind}:0" for kind in ("GPU", "CPU"))

needs_gpu = pytest.mark.skipif(not tf.config.list_physical_devices("GPU"), reason="no GPU")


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
@needs_gpu
@pytest.mark.parametrize("resource", [False, True], ids=["reference", "resource"])
def test_training_lands_on_the_gpu(graph, resource):
    weight = v1.Variable([1.0, 2.0], name="weight", use_resource=resource)
    step = v1.train.GradientDescentOptimizer(0.25).minimize(tf.reduce_sum(weight**2))
    with Session() as session:
        for fetch in (weight.initializer, step):
            assert devices_of(session, fetch, "weight") == {GPU}
        np.testing.assert_array_equal(session.run(weight), [0.5, 1.0])


@pytest.mark.gpu
@needs_gpu
def test_device_count_hides_the_gpu(graph):
    weight = v1.Variable(1.0, name="weight")
    with Session(config=v1.ConfigProto(device_count={"GPU": 0})) as session:
        assert devices_of(session, weight.initializer, "weight") == {CPU}
