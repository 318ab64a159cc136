"""Strategies in a TF2 program. The recorded cases hold the comparisons with the originals."""

import json
from types import SimpleNamespace

import keras
import numpy as np
import pytest
import tensorflow as tf

from compat.estimator import Estimator, EstimatorSpec, RunConfig, experimental
from compat.runtime import configuration
from tests.estimator import replicated_models as models

v1 = tf.compat.v1


@pytest.fixture(scope="module")
def mirrored():
    configuration.configure_process(v1.ConfigProto(device_count={"CPU": 2}))
    strategy = tf.distribute.MirroredStrategy(["/cpu:0", "/cpu:1"])
    return RunConfig(train_distribute=strategy, eval_distribute=strategy)


def small_batches():
    return models.batches(4)


def keras_model_fn(features, labels, mode):
    layer = keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros", name="line")
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(layer(features) - labels))
    keras.optimizers.SGD(0.5).apply(tape.gradient(loss, layer.weights), layer.weights)
    return EstimatorSpec(mode, loss=loss)


def taped_model_fn(features, labels, mode, params):
    kernel = tf.Variable(tf.zeros([2, 1]), name="kernel")
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(features @ kernel - labels))
        loss /= tf.distribute.get_strategy().num_replicas_in_sync
    optimizer = v1.train.GradientDescentOptimizer(0.1)
    step = optimizer.apply_gradients([(tape.gradient(loss, kernel), kernel)])
    return EstimatorSpec(mode, loss=loss, train_op=step if params["returned"] else tf.no_op())


@pytest.mark.parametrize("option", [{}, {"run_eagerly": True}, {"resume_input": True}], ids=str)
def test_two_replicas_give_the_weights_of_one_on_the_doubled_batch(mirrored, tmp_path, option):
    model = Estimator(models.model_fn, tmp_path / "two", mirrored.replace(**option))
    model.train(small_batches)

    alone = Estimator(models.model_fn, tmp_path / "one").train(models.batches)
    models.assert_same_variables(tmp_path / "two", alone)


@pytest.mark.parametrize("count", [1, 4, 5])
def test_evaluation_counts_every_batch(mirrored, tmp_path, count):
    def model_fn(features, labels, mode):
        metrics = {"mean": v1.metrics.mean(labels), "peak": v1.metrics.mean(tf.reduce_max(labels))}
        return EstimatorSpec(mode, loss=tf.reduce_mean(labels**2), eval_metric_ops=metrics)

    def evaluate(config):
        return Estimator(model_fn, tmp_path, config).evaluate(lambda: models.batches(5).take(count))

    assert evaluate(mirrored) == pytest.approx(evaluate(None), rel=1e-5)


def test_metric_of_one_replica_is_refused(mirrored, tmp_path):
    def model_fn(features, labels, mode):
        count = v1.Variable(
            0.0,
            trainable=False,
            collections=[v1.GraphKeys.LOCAL_VARIABLES],
            synchronization=tf.VariableSynchronization.ON_READ,
            aggregation=tf.VariableAggregation.SUM,
        )
        metrics = {"count": (count.read_value(), count.assign_add(1.0))}
        return EstimatorSpec(mode, loss=tf.constant(0.0), eval_metric_ops=metrics)

    with pytest.raises(ValueError, match="'count' reads only one replica"):
        Estimator(model_fn, tmp_path, mirrored).evaluate(small_batches)


def test_built_in_hooks_work_on_mirrored_variables(mirrored, tmp_path):
    model = Estimator(models.model_fn, tmp_path, mirrored.replace(progress_bar=True))
    stop = experimental.make_early_stopping_hook(model, iter([0, 1]).__next__, None, 1)

    model.train(small_batches, [stop, experimental.InMemoryEvaluatorHook(model, models.batches)])

    assert model.get_variable_value("global_step") == 2


@pytest.mark.parametrize("returned", [True, False])
def test_step_from_a_tape_trains_and_counts_itself(mirrored, tmp_path, returned):
    params = {"returned": returned}
    model = Estimator(taped_model_fn, tmp_path / "two", mirrored, params).train(small_batches)

    alone = Estimator(taped_model_fn, tmp_path / "one", params=params).train(models.batches)
    assert model.get_variable_value("global_step") == 3
    np.testing.assert_allclose(*(m.get_variable_value("kernel") for m in (model, alone)), 1e-5)


def keras_objects(rule):
    first = keras.initializers.GlorotUniform(1)
    layers = [
        keras.layers.Dense(3, kernel_initializer=first, use_bias=False, name="hidden"),
        keras.layers.BatchNormalization(synchronized=True, momentum=0.5, name="norm"),
        keras.layers.Dense(1, kernel_initializer=first, name="out"),
    ]
    optimizers = {
        "adam": lambda: keras.optimizers.Adam(0.05, weight_decay=0.1, name="adam"),
        "scaled": lambda: keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(), 1.0),
        "v1": lambda: v1.train.MomentumOptimizer(0.05, 0.5),
    }
    return keras.Sequential(layers, name="net"), optimizers[rule]()


def layered_model_fn(features, labels, mode, params):
    net, optimizer = params["objects"]()
    error, count = keras.metrics.MeanAbsoluteError(), keras.metrics.Sum()
    with tf.GradientTape() as tape:
        output = net(features, training=mode == "train")
        loss = tf.reduce_mean(tf.square(output - labels))
        loss /= tf.distribute.get_strategy().num_replicas_in_sync
    error.update_state(labels, output)
    count.update_state(1.0)
    weights = net.trainable_weights
    optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))  # in every mode
    return EstimatorSpec(mode, loss=loss, eval_metric_ops={"error": error, "count": count})


@pytest.mark.parametrize(
    ("made", "rule"),
    [
        ("inside", "scaled"),
        ("inside", "v1"),
        ("outside", "adam"),
        ("built", "adam"),
        ("central", "adam"),
    ],
)
def test_keras_3_on_two_replicas_trains_resumes_and_evaluates_as_on_one(
    mirrored, tmp_path, made, rule
):
    if made == "central":
        made, shared = (
            "inside",
            tf.distribute.experimental.CentralStorageStrategy(["/cpu:0", "/cpu:1"]),
        )
        mirrored = RunConfig(train_distribute=shared, eval_distribute=shared)

    def run(folder, config, size):
        scope = config.train_distribute if config and made == "built" else None
        with (scope or tf.distribute.get_strategy()).scope():
            net, optimizer = keras_objects(rule)
            if made == "built":
                net.build((None, 2))
                with keras.name_scope("adam"):
                    optimizer.build(net.trainable_weights)
        objects = (lambda: keras_objects(rule)) if made == "inside" else lambda: (net, optimizer)
        model = Estimator(layered_model_fn, tmp_path / folder, config, {"objects": objects})
        for _ in range(2):
            model.train(lambda: models.batches(size))
        scores = model.evaluate(lambda: models.batches(5))
        values = {name: model.get_variable_value(name) for name in model.get_variable_names()}
        return values | {"error": scores["error"], "count": scores["count"]}, net.get_weights()

    (two, left), (one, expected) = run("two", mirrored, 4), run("one", None, 8)

    assert two.keys() == one.keys()
    assert (two["global_step"], two["count"]) == (6, 5)
    for found, wanted in zip([*map(two.get, one), *left], [*one.values(), *expected], strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-3, atol=1e-5)


def test_plain_variable_from_outside_is_refused_on_replicas(mirrored, tmp_path):
    outside = tf.Variable(1.0, name="outside")

    def model_fn(features, labels, mode):
        return keras_model_fn(features * outside, labels, mode)

    with pytest.raises(NotImplementedError, match=r"outside:0.*several replicas"):
        Estimator(model_fn, tmp_path, mirrored).train(small_batches)


def test_keras_3_trains_on_a_single_replica(tmp_path):
    config = RunConfig(train_distribute=tf.distribute.MirroredStrategy(["/cpu:0"]))
    model = Estimator(keras_model_fn, tmp_path, config)

    model.train(lambda input_context: models.batches().repeat(), steps=60)

    np.testing.assert_allclose(model.get_variable_value("line/kernel"), [[2], [-1]], atol=1e-3)


def set_cluster(monkeypatch, task, index, **sizes):
    cluster = {job: ["localhost:1"] * size for job, size in sizes.items()}
    tf_config = {"cluster": cluster, "task": {"type": task, "index": index}}
    monkeypatch.setenv("TF_CONFIG", json.dumps(tf_config))


@pytest.mark.parametrize("index", [0, 1])
def test_first_worker_leads_a_cluster_without_a_chief(mirrored, monkeypatch, index):
    set_cluster(monkeypatch, "worker", index, worker=2, evaluator=1)

    config = RunConfig(train_distribute=mirrored.train_distribute)

    role = config.is_chief, config.global_id_in_cluster, config.num_worker_replicas
    assert role == (index == 0, index, 2)


def test_one_process_strategy_is_refused_among_workers(mirrored, monkeypatch, tmp_path):
    set_cluster(monkeypatch, "chief", 0, chief=1, worker=1)
    config = RunConfig(train_distribute=mirrored.train_distribute)

    with pytest.raises(ValueError, match="Use MultiWorkerMirroredStrategy"):
        Estimator(models.model_fn, tmp_path, config).train(small_batches)


def test_bad_settings_are_refused(mirrored, tmp_path):
    bundle = SimpleNamespace(
        train_distribute=mirrored.train_distribute, eval_distribute=None, remote_cluster=None
    )
    assert RunConfig(experimental_distribute=bundle).train_distribute is bundle.train_distribute
    with pytest.raises(ValueError, match="not both"):
        RunConfig(train_distribute=tf.distribute.get_strategy(), experimental_distribute=bundle)
    bundle.remote_cluster = {"worker": ["localhost:1"]}
    with pytest.raises(NotImplementedError, match="remote_cluster"):
        RunConfig(experimental_distribute=bundle)
    config = RunConfig(train_distribute=tf.distribute.MirroredStrategy)
    with pytest.raises(ValueError, match="train_distribute should be a MirroredStrategy"):
        Estimator(models.model_fn, tmp_path, config).train(small_batches)
