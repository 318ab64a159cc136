"""In float16 a gradient of 1e-9 is zero, unless the loss is scaled."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from compat import estimator
from compat.runtime import Session, configuration
from tests.gpu.support import placed_nodes

v1 = tf.compat.v1
pytestmark = pytest.mark.gpu

ONES = np.ones((8, 8), np.float32)
TINY, RATE = 1e-9, 1e9  # so that a step moves each weight by -8


@pytest.fixture
def flag():
    """What `compat run --mixed-precision` does."""
    configuration.set_defaults(mixed_precision=True)
    yield
    configuration.set_defaults(mixed_precision=False)


def minimized(loss_of, weight):
    return v1.train.GradientDescentOptimizer(RATE).minimize(loss_of(weight))


def clipped(loss_of, weight):
    """Clipping would shrink a gradient that was still scaled."""
    (gradient,), _ = tf.clip_by_global_norm(tf.gradients(loss_of(weight), [weight]), 1e-6)
    return v1.train.GradientDescentOptimizer(RATE).apply_gradients([(gradient, weight)])


def by_hand(loss_of, weight):
    return weight.assign_sub(RATE * v1.gradients(loss_of(weight), weight, tf.constant(1.0))[0])


def sparse(loss_of, weight):
    return minimized(lambda table: loss_of(tf.gather(table, tf.range(8))), weight)


def taped(loss_of, weight):
    with tf.GradientTape() as tape:
        loss = loss_of(weight)
    return weight.assign_sub(RATE * tape.gradient(loss, {"weight": weight})["weight"])


def through_a_loop(loss_of, weight):
    def repeated(weight):
        return tf.while_loop(
            lambda i, _: i < 2, lambda i, total: (i + 1, total + loss_of(weight) / 2), (0, 0.0)
        )[1]

    return minimized(repeated, weight)


def self_scaled(loss_of, weight):
    inner = v1.train.GradientDescentOptimizer(RATE)
    scaling = v1.mixed_precision.MixedPrecisionLossScaleOptimizer(inner, "dynamic")
    return scaling.minimize(loss_of(weight))


@pytest.mark.parametrize(
    "update", [minimized, clipped, by_hand, sparse, taped, through_a_loop, self_scaled]
)
def test_small_gradients_survive(graph, flag, update):
    x = v1.placeholder(tf.float32, [8, 8])
    weight = v1.Variable(tf.zeros([8, 8]), use_resource=update is not minimized)
    step = update(lambda w: TINY * tf.reduce_sum(x @ w), weight)
    with Session() as session:
        session.run(v1.global_variables_initializer())
        nodes = placed_nodes(session, step, {x: ONES})
        np.testing.assert_allclose(session.run(weight), -8 * ONES, rtol=0.01)
    assert tf.float16 in {tf.as_dtype(n.attr["T"].type) for n in nodes if "MatMul" in n.op}


def test_an_overflow_gives_zeros_until_the_scale_fits(graph, flag):
    x, weight = v1.placeholder(tf.float32, [8, 8]), v1.Variable(tf.zeros([8, 8]))
    (gradient,) = tf.gradients(tf.reduce_sum(x @ weight), weight)
    with Session() as session:
        session.run(weight.initializer)
        # 8 * 2**12 is the first that float16 holds.
        assert [session.run(gradient, {x: ONES})[0, 0] for _ in range(5)] == [0, 0, 0, 8, 8]
        own = [session.run(gradient, {x: ONES * np.nan})[0, 0] for _ in range(13)]
    assert own[:12] == [0] * 12 and np.isnan(own[12])


def test_gradients_for_inputs_are_left_alone(graph, flag):
    x = v1.placeholder(tf.float32, [8, 8])
    (gradient,) = tf.gradients(tf.reduce_sum(x @ ONES), x)
    with Session() as session:
        assert session.run(gradient, {x: ONES})[0, 0] == 8


def legacy_model_fn(features, mode):
    weight = v1.get_variable("weight", initializer=tf.zeros([8, 8]))
    step = clipped(lambda w: TINY * tf.reduce_sum(features @ w), weight)
    step = tf.group(step, v1.train.get_global_step().assign_add(1))
    return estimator.EstimatorSpec(mode, loss=tf.reduce_mean(features @ weight), train_op=step)


def keras_model_fn(features, mode):
    layer = keras.layers.Dense(8, use_bias=False, kernel_initializer="zeros")
    with tf.GradientTape() as tape:
        outputs = layer(features)
        loss = TINY * tf.reduce_sum(outputs)
    if mode == estimator.ModeKeys.TRAIN:
        keras.optimizers.SGD(RATE).apply(tape.gradient(loss, layer.weights), layer.weights)
    return estimator.EstimatorSpec(mode, loss=tf.reduce_mean(outputs))


@pytest.mark.parametrize("model_fn", [legacy_model_fn, keras_model_fn])
def test_run_config_scales_the_loss_and_leaves_the_checkpoint_as_it_was(tmp_path, model_fn):
    def batches():
        return tf.data.Dataset.from_tensors(ONES).repeat(2)

    config = estimator.RunConfig(mixed_precision=True)
    mixed = estimator.Estimator(model_fn, tmp_path / "mixed", config).train(batches)
    plain = estimator.Estimator(model_fn, tmp_path / "plain").train(batches)
    assert mixed.evaluate(batches)["loss"] == pytest.approx(2 * -8 * 8, rel=0.01)
    assert mixed.get_variable_names() == plain.get_variable_names()
