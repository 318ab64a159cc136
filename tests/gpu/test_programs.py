"""A program that is built wholly under `tf.device("/gpu:0")` gives the CPU's numbers."""

import numpy as np
import pytest
import tensorflow as tf

from compat import train
from tests.gpu.support import soft, without_gpus

v1 = tf.compat.v1
pytestmark = pytest.mark.gpu

ROWS = np.random.RandomState(0).rand(32, 4).astype(np.float32)


def batch_of(array):
    batches = tf.data.Dataset.from_tensor_slices(array).repeat().batch(8)
    return v1.data.make_one_shot_iterator(batches).get_next()


def queued():
    (row,) = v1.train.slice_input_producer([ROWS], shuffle=False)
    return v1.train.batch([row], 8)


def generated():
    batches = tf.data.Dataset.from_generator(lambda: ROWS.reshape(4, 8, 4), tf.float32, [8, 4])
    batch = v1.data.make_one_shot_iterator(batches).get_next()
    return tf.ensure_shape(v1.py_func(np.sqrt, [batch], tf.float32), [8, 4])


def embedded():
    table = v1.get_variable("table", [32, 4], partitioner=v1.fixed_size_partitioner(2))
    return v1.nn.embedding_lookup(table, batch_of(np.arange(32) // 3))


def dropped_out_in_a_function():
    return tf.function(lambda x: tf.nn.dropout(x, 0.5, seed=3))(batch_of(ROWS))


@pytest.mark.parametrize("features", [queued, generated, embedded, dropped_out_in_a_function])
def test_losses_are_the_cpus(graph, features):
    v1.set_random_seed(1)
    with tf.device("/gpu:0"):
        loss = tf.reduce_mean(tf.square(features() @ v1.get_variable("weight", [4, 2]) - 1))
        step = v1.train.AdagradOptimizer(0.1).minimize(loss, v1.train.create_global_step())

    def losses(config):
        with train.MonitoredTrainingSession(config=config) as session:
            return [session.run([loss, step])[0] for _ in range(3)]

    np.testing.assert_allclose(losses(soft()), losses(without_gpus()), rtol=1e-4)
