"""What Estimator assumes about its remains in TensorFlow, and about `tf.distribute`."""

import pytest
import tensorflow as tf

from compat.runtime.internals import distribution, estimator

v1 = tf.compat.v1


def test_outputs_still_become_signatures(graph):
    x = v1.placeholder(tf.float32, [None])
    outputs = estimator.get_export_outputs(None, {"y": 2 * x})
    signatures = estimator.build_all_signature_defs({"x": x}, outputs)
    assert list(signatures["serving_default"].outputs) == ["y"]


def test_graph_has_one_evaluation_step_and_one_read_of_the_global_step(graph):
    v1.train.create_global_step()

    assert estimator.eval_step() is estimator.eval_step()
    assert estimator.global_step_read() is estimator.global_step_read() is not None


def test_builder_records_a_train_op_in_a_collection(graph, tmp_path):
    step = tf.no_op()
    estimator.add_train_op(v1.saved_model.Builder(str(tmp_path / "export")), step)
    assert graph.get_collection("saved_model_train_op") == [step]


def test_one_flag_silences_deprecation_warnings(caplog):
    from tensorflow.python.util import deprecation

    old = deprecation.deprecated(None, "Do without.", warn_once=False)(lambda: None)
    with estimator.no_deprecation_warnings():
        old()
    assert "Do without." not in caplog.text


@pytest.fixture
def mirrored(graph):
    return tf.distribute.MirroredStrategy(["/cpu:0"])


def test_local_strategy_has_no_cluster(mirrored):
    assert not distribution.is_collective(mirrored)
    assert not distribution.spans_tasks(mirrored)
    assert distribution.for_this_process(mirrored) is mirrored
    assert distribution.coordinated_task() is None


def test_copy_of_a_collective_strategy_takes_a_cluster_and_forgets_it(graph):
    strategy = v1.distribute.experimental.MultiWorkerMirroredStrategy()
    cluster = tf.train.ClusterSpec({"worker": ["localhost:1", "localhost:2"]})
    worker = distribution.for_task(strategy, cluster, "worker", 1)
    alone = distribution.for_this_process(worker)

    assert distribution.is_collective(worker) and not distribution.has_started_server(worker)
    assert [distribution.spans_tasks(each) for each in (strategy, worker, alone)] == [
        False,
        True,
        False,
    ]
    assert distribution.update_config(worker, v1.ConfigProto()).device_filters == [
        "/job:worker/task:1"
    ]


def test_copy_of_a_mirrored_variable_knows_its_container(mirrored):
    with mirrored.scope():
        variable = tf.Variable(1.0)
    (copy,) = distribution.components(variable)

    assert copy is not variable
    assert distribution.container_of(copy) is variable


def test_loss_is_a_mean_only_under_the_strategys_flag_for_estimator(graph, mirrored):
    with mirrored.scope():
        assert v1.distribute.get_loss_reduction() == tf.distribute.ReduceOp.SUM
        with distribution.scaling_losses(mirrored):
            assert v1.distribute.get_loss_reduction() == tf.distribute.ReduceOp.MEAN
            assert distribution.loss_reduction(graph) == tf.distribute.ReduceOp.SUM


def test_optional_is_its_variant_and_a_spec():
    optional = tf.experimental.Optional.from_value(3)
    assert distribution.value_in(distribution.variant_of(optional), optional.element_spec) == 3
