"""Programs that spread over two GPUs give the numbers that they give on the CPU."""

import numpy as np
import pytest
import tensorflow as tf

from compat import estimator
from compat.runtime import Session
from tests.estimator import replicated_models as models
from tests.gpu.support import needs_two, placed_nodes, soft, without_gpus

v1 = tf.compat.v1
pytestmark = [pytest.mark.gpu, needs_two]


def towers(variables_on, resource):
    """Each tower reads a batch of its own size, and the step applies the mean gradient."""
    rows = np.random.RandomState(0).rand(24, 4).astype(np.float32)
    batch = v1.data.make_one_shot_iterator(tf.data.Dataset.from_tensor_slices(rows).batch(8))
    with tf.device(variables_on):
        start = v1.glorot_uniform_initializer(seed=1)
        weight = v1.get_variable("weight", [4, 3], initializer=start, use_resource=resource)
    losses, gradients = [], []
    for index, x in enumerate(tf.split(batch.get_next(), [3, 5])):
        with tf.device(f"/gpu:{index}"), tf.name_scope(f"tower_{index}"):
            hidden = tf.nn.dropout(tf.tanh(x @ weight, name="hidden"), 0.25, seed=index + 1)
            losses.append(tf.reduce_mean(tf.square(hidden - 1)))
            gradients += tf.gradients(losses[-1], weight)
    with tf.device(variables_on):
        step = v1.train.AdamOptimizer(0.1).apply_gradients([(tf.add_n(gradients) / 2, weight)])
    return weight, [losses, step]


@pytest.mark.parametrize("resource", [False, True], ids=["reference", "resource"])
@pytest.mark.parametrize("variables_on", ["/cpu:0", "/gpu:1"])
def test_towers(graph, variables_on, resource):
    weight, step = towers(variables_on, resource)

    def run(config):
        with Session(config=config) as session:
            session.run(v1.global_variables_initializer())
            nodes = placed_nodes(session, step)
            losses = [session.run(step)[0] for _ in range(2)]
            numbers = [*np.ravel(losses), *session.run(weight).ravel()]
        return {n.name: n.device[-5:] for n in nodes if n.name.endswith("hidden")}, numbers

    (devices, on_gpus), (_, on_cpu) = run(soft()), run(without_gpus())
    assert devices == {"tower_0/hidden": "GPU:0", "tower_1/hidden": "GPU:1"}
    np.testing.assert_allclose(on_gpus, on_cpu, rtol=1e-4)


def test_mirrored_strategy(tmp_path):
    strategy = tf.distribute.MirroredStrategy(
        ["/gpu:0", "/gpu:1"], tf.distribute.ReductionToOneDevice()
    )
    devices = []

    def model_fn(features, labels, mode, config):
        spec = models.model_fn(features, labels, mode, config)
        devices.append(spec.loss.device[-5:])
        return spec

    config = estimator.RunConfig(train_distribute=strategy, eval_distribute=strategy)
    mirrored = estimator.Estimator(model_fn, tmp_path / "two", config)
    mirrored.train(lambda: models.batches(4))
    assert devices == ["GPU:0", "GPU:1"]

    config = estimator.RunConfig(session_config=without_gpus())
    alone = estimator.Estimator(models.model_fn, tmp_path / "one", config).train(models.batches)
    models.assert_same_variables(tmp_path / "two", alone)
    wanted = alone.evaluate(models.batches)
    assert mirrored.evaluate(lambda: models.batches(4)) == pytest.approx(wanted, rel=1e-4)
