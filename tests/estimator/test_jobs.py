"""train_and_evaluate in one process, with its exporters and hooks."""

import os

import pytest
import tensorflow as tf

from compat import train
from compat.estimator import Estimator, EstimatorSpec, EvalSpec, ModeKeys, RunConfig, TrainSpec
from compat.estimator.hooks.input_state import CheckpointInputPipelineHook
from compat.estimator.jobs import early_stopping as stopping
from compat.estimator.jobs import train_and_evaluate
from compat.estimator.jobs.best_checkpoints import BestCheckpoints
from compat.estimator.jobs.exporters import BestExporter
from compat.estimator.jobs.history import read_eval_metrics
from tests.estimator import models

v1 = tf.compat.v1


def forever():
    return models.one_epoch().repeat()


def scripted(directory, losses, **config):
    """An Estimator whose evaluation at step N has the loss `losses[N]`."""

    def model_fn(features, labels, mode):
        spec = models.model_fn(features, labels, mode)
        if mode != ModeKeys.EVAL:
            return spec
        return EstimatorSpec(mode, loss=tf.constant(losses, tf.float32)[v1.train.get_global_step()])

    return Estimator(model_fn, directory, RunConfig(**config))


def test_named_specs_each_keep_their_own_interval(tmp_path):
    model = Estimator(models.model_fn, tmp_path)
    specs = [EvalSpec(models.one_epoch, name=f"by{n}", every_n_steps=n) for n in (2, 3)]

    metrics, exports = train_and_evaluate(model, TrainSpec(forever, 7), specs)

    assert list(read_eval_metrics(model.eval_dir("by2"))) == [2, 4, 6, 7]
    assert list(read_eval_metrics(model.eval_dir("by3"))) == [3, 6, 7]
    assert (metrics["by3"]["global_step"], exports) == (7, {"by2": [], "by3": []})
    with pytest.raises(ValueError, match="share a folder"):
        train_and_evaluate(model, TrainSpec(forever, 9), specs[:1] * 2)


@pytest.mark.parametrize(("min_delta", "last"), [(0, 5), (0.1, 3)])
def test_min_delta_on_a_run_that_began_without_early_stopping(tmp_path, min_delta, last):
    model = scripted(tmp_path, [9, 1, 0.99, 0.98, 0.98, 0.98, 0.98, 0.98]).train(forever, steps=1)
    model.evaluate(forever, steps=1)
    hook = stopping.stop_if_no_decrease_hook(
        model, "loss", 2, run_every_secs=None, run_every_steps=1, min_delta=min_delta
    )

    specs = TrainSpec(forever, 7, [hook]), EvalSpec(models.one_epoch, every_n_steps=1)

    assert train_and_evaluate(model, *specs)[0]["global_step"] == last


def test_a_metric_that_never_appears_is_reported_once(tmp_path, caplog):
    model = Estimator(models.model_fn, tmp_path)
    hook = stopping.stop_if_higher_hook(model, "acuracy", 0.9, None, 0, None, 1)

    train_and_evaluate(model, TrainSpec(forever, 3, [hook]), EvalSpec(forever, 1, every_n_steps=1))

    (warning,) = [message for message in caplog.messages if "acuracy" in message]
    assert "['loss']" in warning


@pytest.mark.parametrize(
    ("timer", "evaluations", "way_out"),
    [
        ({}, {"every_n_steps": 1}, "run_every_secs"),
        ({"run_every_secs": None, "run_every_steps": 50}, {"every_n_steps": 1}, "run_every_steps"),
        ({"run_every_secs": None, "run_every_steps": 1}, {}, "throttle_secs"),
        ({"run_every_secs": None, "run_every_steps": 1}, {"every_n_steps": 1}, None),
    ],
)
def test_early_stopping_that_cannot_act_says_why(tmp_path, caplog, timer, evaluations, way_out):
    model = scripted(tmp_path, [5, 4, 3, 2, 1])
    hook = stopping.stop_if_no_decrease_hook(model, "loss", 1, **timer)

    train_and_evaluate(model, TrainSpec(forever, 4, [hook]), EvalSpec(forever, 1, **evaluations))

    warnings = [message for message in caplog.messages if "no chance" in message]
    assert [way_out in warning for warning in warnings] == [True] * bool(way_out)


def test_early_stopping_is_quiet_about_evaluations_between_calls_of_train(tmp_path, caplog):
    model = scripted(tmp_path, [7, 6, 5, 4, 3, 2, 1])
    hook = stopping.stop_if_lower_hook(model, "loss", 0)
    for _ in range(2):
        model.train(forever, [hook], steps=3).evaluate(forever, steps=1)

    assert "no chance" not in caplog.text


def test_the_best_are_remembered_across_restarts_and_can_be_trained_on(tmp_path):
    model = scripted(tmp_path, [9, 3, 1, 4, 2, float("nan"), 5])
    for max_steps in (2, 6):
        exporters = [BestCheckpoints(keep=2), BestExporter("best", models.receiver_fn)]
        spec = EvalSpec(forever, 1, "held", exporters=exporters, every_n_steps=1)
        train_and_evaluate(model, TrainSpec(forever, max_steps), spec)

    exports = sorted((tmp_path / "export/best").iterdir())
    steps = [tf.train.load_variable(f"{e}/variables/variables", "global_step") for e in exports]
    assert steps == [1, 2]
    folder = tmp_path / "export/best_checkpoints"
    assert sorted(path.stem for path in folder.glob("*.index")) == ["model.ckpt-2", "model.ckpt-4"]
    best = Estimator(models.model_fn, folder)
    assert best.get_variable_value("slope") == pytest.approx(models.SLOPE_AFTER_ONE_EPOCH)
    assert best.train(forever, steps=1).get_variable_value("global_step") == 3


class Reader:
    """Trains a model whose loss is its input, and keeps what it has read."""

    def __init__(self, directory, **config):
        self.seen = []
        self.model = Estimator(self.model_fn, directory, RunConfig(**config))

    def model_fn(self, features, mode):
        def note(values):
            self.seen.append(int(values["x"]))
            return ""

        hook = train.LoggingTensorHook({"x": features}, every_n_iter=1, formatter=note)
        step = v1.train.get_global_step().assign_add(1)
        return EstimatorSpec(mode, None, tf.cast(features, tf.float32), step, training_hooks=[hook])


def numbers():
    return tf.data.Dataset.range(7).shuffle(7, seed=1).prefetch(2)


def test_input_goes_on_from_the_step_of_the_weights(tmp_path):
    class Crash(train.SessionRunHook):
        def before_run(self, run_context):
            if len(reader.seen) == 3:
                raise KeyboardInterrupt

    whole = Reader(tmp_path / "whole")
    whole.model.train(numbers)
    reader = Reader(tmp_path, resume_input=True, save_checkpoints_steps=2, keep_checkpoint_max=1)

    with pytest.raises(KeyboardInterrupt):
        reader.model.train(numbers, [Crash()])
    reader.model.train(numbers, steps=3).train(numbers).train(numbers, steps=1)

    assert reader.seen == whole.seen[:3] + whole.seen[2:] + whole.seen[:1]
    assert os.listdir(tmp_path / "input-state") == ["8"]


def test_the_hook_resumes_input_too_and_refuses_a_generator(tmp_path):
    reader = Reader(tmp_path)
    hooks = [CheckpointInputPipelineHook(reader.model)]
    for _ in range(2):
        reader.model.train(lambda: tf.data.Dataset.range(9), hooks, steps=2)
    assert reader.seen == [0, 1, 2, 3]

    with pytest.raises(ValueError, match="cannot save its position"):
        reader.model.train(lambda: tf.data.Dataset.from_generator(lambda: [1], tf.int64), hooks)


def test_progress_bar_is_drawn_on_a_terminal_or_when_asked(tmp_path, capsys, monkeypatch):
    def drawn(**config):
        model = Estimator(models.model_fn, tmp_path, RunConfig(**config))
        model.train(forever, steps=4).evaluate(forever, steps=3)
        return capsys.readouterr().err

    assert "step" not in drawn()
    asked = drawn(progress_bar=True)
    assert all(part in asked for part in ("train: 100%", "8/8", "loss=", "evaluate: 100%", "3/3"))
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    assert "12/12" in drawn()
    assert "step" not in drawn(progress_bar=False)
