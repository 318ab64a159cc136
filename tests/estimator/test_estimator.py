"""Estimator in an ordinary eager process."""

import gc
import os
import weakref

import numpy as np
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from compat import estimator
from compat.estimator import Estimator, EstimatorSpec, RunConfig, v1
from tests.estimator.models import SLOPE_AFTER_ONE_EPOCH, X, model_fn, one_epoch


def test_whole_cycle_gives_hand_computed_values_and_leaves_eager_on(trained):
    assert trained.get_variable_value("slope") == pytest.approx(SLOPE_AFTER_ONE_EPOCH)
    assert trained.evaluate(one_epoch) == pytest.approx({"loss": 0.81 * 7.5, "global_step": 2})
    assert [row["y"] for row in trained.predict(one_epoch)] == pytest.approx(1.1 * X[:, 0])
    assert tf.executing_eagerly()


def test_untrained_weights_are_warned_of(trained, tmp_path, caplog):
    def warnings(model):
        caplog.clear()
        model.evaluate(one_epoch, name="warned")
        list(model.predict(one_epoch))
        return [r.levelname for r in caplog.records if "untrained weights" in r.getMessage()]

    assert warnings(Estimator(model_fn, tmp_path)) == ["WARNING", "WARNING"]
    assert warnings(Estimator(model_fn, tmp_path, warm_start_from=trained.model_dir)) == []
    assert warnings(trained) == []


def test_tensorboard_reads_training_and_evaluation_summaries(trained):
    trained.evaluate(one_epoch, name="board")

    def losses(directory):
        return [(e.step, e.value) for e in EventAccumulator(directory).Reload().Scalars("loss")]

    assert losses(trained.model_dir) == [(1, 10.0)]
    assert losses(trained.eval_dir("board")) == [(2, pytest.approx(6.075))]


def test_serialized_summaries_and_doubles_are_written_as_metrics(trained):
    def with_metrics(features, labels, mode):
        histogram = tf.compat.v1.summary.histogram("x", X)
        values = {"histogram": histogram, "double": tf.constant(0.5, tf.float64)}
        metrics = {name: (value, tf.no_op()) for name, value in values.items()}
        return model_fn(features, labels, mode)._replace(eval_metric_ops=metrics)

    Estimator(with_metrics, trained.model_dir).evaluate(one_epoch, name="kinds")

    events = EventAccumulator(trained.eval_dir("kinds")).Reload()
    assert events.Histograms("histogram/0")[0].histogram_value.sum == 10
    assert events.Scalars("double")[0].value == 0.5


def test_suspended_predict_leaves_the_caller_in_eager_mode(trained):
    seen = []

    class Hook(estimator.SessionRunHook):
        def before_run(self, run_context):
            seen.append(tf.compat.v1.get_default_graph() is run_context.session.graph)

    first, second = trained.predict(one_epoch, hooks=[Hook()]), trained.predict(one_epoch)
    for _ in X:
        assert next(first) == next(second)
        assert tf.add(1, 1).numpy() == 2
    assert seen == [True, True]


def test_abandoned_predict_frees_its_graph(trained):
    graphs = []

    def input_fn():
        graphs.append(weakref.ref(tf.compat.v1.get_default_graph()))
        return one_epoch().repeat()

    rows = trained.predict(input_fn)
    next(rows)
    del rows
    gc.collect()

    assert graphs[0]() is None


def test_error_in_model_fn_leaves_eager_on_and_nothing_on_disk(tmp_path):
    broken = Estimator(lambda features, labels: 1 / 0, tmp_path / "model")

    with pytest.raises(ZeroDivisionError):
        broken.train(one_epoch)

    assert tf.executing_eagerly()
    assert os.listdir(tmp_path) == []


def test_warm_start_is_not_needed_once_there_is_a_checkpoint(trained, tmp_path):
    Estimator(model_fn, tmp_path, warm_start_from=trained.model_dir).train(one_epoch, steps=1)
    resumed = Estimator(model_fn, tmp_path, warm_start_from=tmp_path / "gone")

    resumed.train(one_epoch, steps=1)

    assert resumed.get_variable_value("slope") == pytest.approx(2 - 0.9 * 0.9**2)


def test_warm_start_from_an_empty_folder_names_it(tmp_path):
    with pytest.raises(ValueError, match="no checkpoint at"):
        Estimator(model_fn, tmp_path / "new", warm_start_from=tmp_path).train(one_epoch)


def test_listener_on_a_reused_saver_hook_hears_each_save_once(tmp_path):
    steps = []

    class Listener(estimator.CheckpointSaverListener):
        def end(self, session, global_step_value):
            steps.append(global_step_value)

    hooks, listeners = [estimator.CheckpointSaverHook(str(tmp_path), save_steps=9)], [Listener()]
    for _ in range(2):
        Estimator(model_fn, tmp_path).train(one_epoch, hooks, saving_listeners=listeners)

    assert steps == [2, 4]


def test_device_fn_sees_the_training_graph(tmp_path):
    placed = set()

    def device_fn(op):
        placed.add(op.name)
        return "/cpu:0"

    Estimator(model_fn, tmp_path, RunConfig(device_fn=device_fn)).train(one_epoch)

    assert {"global_step", "slope"} <= placed


def test_override_of_a_private_method_is_used(trained):
    class Doubling(Estimator):
        def _call_model_fn(self, features, labels, mode, config):
            return super()._call_model_fn({"x": 2 * features["x"]}, labels, mode, config)

    assert next(Doubling(model_fn, trained.model_dir).predict(one_epoch))["y"] == pytest.approx(2.2)


def test_library_can_lift_the_ban_on_overriding(monkeypatch, tmp_path):
    class Mine(Estimator):
        def train(self):
            return "mine"

    with pytest.raises(ValueError, match=r"Mine overrides \['train'\]"):
        Mine(model_fn, tmp_path)
    monkeypatch.setattr(Estimator, "_assert_members_are_not_overridden", lambda self: None)
    assert Mine(model_fn, tmp_path).train() == "mine"


def test_lone_hook_is_refused_with_the_fix(trained):
    with pytest.raises(TypeError, match=r"Wrap it in \[\]"):
        trained.evaluate(one_epoch, hooks=estimator.SessionRunHook())


def test_tensor_made_outside_model_fn_is_refused():
    outside = tf.constant(1.0)
    with tf.Graph().as_default(), pytest.raises(ValueError, match="inside model_fn"):
        EstimatorSpec("eval", loss=outside)


def test_evaluation_adds_to_the_scaffolds_local_init_op(tmp_path):
    def own_init(features, labels, mode):
        local = tf.compat.v1.Variable(3.0, collections=[])
        scaffold = tf.compat.v1.train.Scaffold(local_init_op=local.initializer)
        return EstimatorSpec(mode, loss=tf.identity(local), scaffold=scaffold)

    assert Estimator(own_init, tmp_path).evaluate(one_epoch, 1)["loss"] == 3


def test_real_tpu_is_refused_with_the_way_out():
    with pytest.raises(NotImplementedError, match="use_tpu=False"):
        v1.tpu.TPUEstimator(model_fn, config=v1.tpu.RunConfig())


def test_tpu_host_call_writes_its_summaries(tmp_path):
    def host_fn(loss, step):
        with tf.summary.create_file_writer(str(tmp_path / "host")).as_default():
            return tf.summary.write("seen", loss, step=step)

    def tpu_model_fn(features, labels, mode, params):
        spec = model_fn(features, labels, mode)
        call = (host_fn, {"loss": spec.loss, "step": tf.constant(0, tf.int64)})
        return v1.tpu.TPUEstimatorSpec(mode, None, spec.loss, spec.train_op, host_call=call)

    tpu = v1.tpu.TPUEstimator(tpu_model_fn, tmp_path, v1.tpu.RunConfig(), use_tpu=False)
    tpu.train(lambda params: one_epoch())

    events = EventAccumulator(str(tmp_path / "host")).Reload().Tensors("seen")
    np.testing.assert_allclose([tf.make_ndarray(e.tensor_proto) for e in events], [10, 40.5], 1e-5)


@pytest.mark.parametrize("module", [estimator, v1, estimator.export, v1.export, v1.tpu])
def test_every_listed_name_exists(module):
    assert [name for name in module.__all__ if not hasattr(module, name)] == []
