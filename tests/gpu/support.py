import pytest
import tensorflow as tf

from tests.gpu import simulator

v1 = tf.compat.v1

needs_counters = pytest.mark.skipif(not simulator.is_loaded(), reason="needs the simulated GPU")
needs_two = pytest.mark.skipif(len(tf.config.list_physical_devices("GPU")) < 2, reason="one GPU")


def soft(**options):
    return v1.ConfigProto(allow_soft_placement=True, **options)


def without_gpus():
    return soft(device_count={"GPU": 0})


def placed_nodes(session, fetch, feeds=None):
    """The nodes of a step's first run, with the devices that TensorFlow gave them."""
    metadata = v1.RunMetadata()
    session.run(fetch, feeds, v1.RunOptions(output_partition_graphs=True), metadata)
    return [node for graph in metadata.partition_graphs for node in graph.node]
