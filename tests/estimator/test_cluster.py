"""A TF_CONFIG cluster of real processes on localhost."""

import json
import signal
import threading
from pathlib import Path

import pytest
import tensorflow as tf

from compat import train
from compat.estimator import Estimator, EvalSpec, RunConfig, TrainSpec, train_and_evaluate
from compat.estimator.building.distribution import lockstep
from compat.estimator.jobs.history import read_eval_metrics
from compat.train import checkpoints
from tests.estimator import replicated_models as models
from tests.estimator.clusters import Cluster, free_addresses
from tests.programs import TIMEOUT_S

TASKS = Path(__file__).parent / "tasks"

# There is no max_steps: the chief stops once the worker has trained and the evaluator has reported.
PROGRAM = """
import os, sys, time
from compat import estimator, train
from compat.estimator.jobs import train_and_evaluate
from tests.estimator import models

config = estimator.RunConfig(save_checkpoints_secs=1, experimental_max_worker_delay_secs=0)
model = estimator.Estimator(models.model_fn, "model", config)

class Pace(train.SessionRunHook):
    def after_run(self, run_context, run_values):
        time.sleep(0.05)
        open(config.task_type + ".trained", "w").close()
        if config.is_chief and os.path.exists("worker.trained") and os.path.isdir("model/export"):
            run_context.request_stop()

exporter = estimator.LatestExporter("latest", models.receiver_fn)
assert None is train_and_evaluate(
    model,
    estimator.TrainSpec(lambda: models.one_epoch().repeat(), hooks=[Pace()]),
    estimator.EvalSpec(models.one_epoch, exporters=exporter, start_delay_secs=0),
)
"""


def test_every_task_exits_when_the_chief_is_done(tmp_path):
    # What an earlier run left must not end this one.
    (tmp_path / "model/.tasks").mkdir(parents=True)
    (tmp_path / "model/.tasks/done").write_text("earlier")
    jobs = ("chief", "worker", "evaluator", "ps")
    with Cluster(tmp_path, ["-c", PROGRAM], chief=1, worker=1, ps=1) as cluster:
        for job in reversed(jobs):
            cluster.start(job)
        for job in jobs:
            cluster.expect_exit(job)

    evaluations = read_eval_metrics(tmp_path / "model/eval")
    assert max(evaluations) == checkpoints.latest_step(tmp_path / "model") > 0
    assert evaluations[max(evaluations)]["loss"] < 30  # The loss of the untrained model.


@pytest.fixture(scope="module")
def collective(tmp_path_factory):
    """The folder of two workers that ran several jobs, lost one of them, and were restarted."""
    folder = tmp_path_factory.mktemp("collective")
    with Cluster(folder, [TASKS / "collective.py"], worker=2) as cluster:
        cluster.start("worker", 0)
        cluster.start("worker", 1)
        cluster.expect_exit("worker", 1, -signal.SIGKILL)
        assert "Restart every worker" in cluster.expect_exit("worker", 0, 1)
        assert checkpoints.latest_step(folder / "killed") == 4
        cluster.start("worker", 0, "restarted")
        cluster.start("worker", 1, "restarted")
        cluster.expect_exit("worker", 1)
        cluster.expect_exit("worker", 0)
    return folder


@pytest.mark.parametrize(("job", "steps"), [("doubled", 5), ("uneven", 2), ("early", 3)])
def test_two_workers_give_the_weights_of_one_on_the_doubled_batch(collective, tmp_path, job, steps):
    alone = Estimator(models.model_fn, tmp_path)
    alone.train(lambda: models.batches(8).repeat(), steps=steps)

    models.assert_same_variables(collective / job, alone)


def test_two_workers_train_keras_3_layers(collective, tmp_path):
    alone = Estimator(models.keras_model_fn, tmp_path).train(models.batches)

    found = tf.train.load_variable(str(collective / "keras"), "line/kernel")

    assert found == pytest.approx(alone.get_variable_value("line/kernel"), rel=1e-4)


def test_each_variable_is_shared_and_pooled_once(graph):
    plain = tf.compat.v1.get_variable("plain", [])
    with tf.distribute.MirroredStrategy(["/cpu:0"]).scope():
        average = tf.Variable(
            0.0,
            trainable=False,
            synchronization=tf.VariableSynchronization.ON_READ,
            aggregation=tf.VariableAggregation.MEAN,
        )

    assert len(tf.compat.v1.global_variables()) == 3
    assert list(map(id, lockstep.whole_variables())) == [id(plain), id(average)]


def test_only_the_chief_writes(collective):
    assert len(list((collective / "doubled").rglob("events.*"))) == 1
    assert [path.name for path in (collective / "doubled/.tasks").iterdir()] == ["done"]


def test_restarted_workers_resume_from_the_checkpoint(collective, tmp_path):
    alone = Estimator(models.model_fn, tmp_path)
    for steps in (4, 2):
        alone.train(lambda: models.batches(8).repeat(), steps=steps)

    models.assert_same_variables(collective / "killed", alone)
    loss = pytest.approx(alone.evaluate(models.batches)["loss"], rel=1e-4)
    assert json.loads((collective / "results.json").read_text()) == [loss, 24]


def test_killed_worker_rejoins_and_goes_on_to_other_jobs(tmp_path):
    with Cluster(tmp_path, [TASKS / "parameter_server.py"], chief=1, worker=1, ps=1) as cluster:
        for job in ("ps", "chief", "worker"):
            cluster.start(job)
        cluster.expect_exit("worker", 0, -signal.SIGKILL)
        cluster.start("worker", 0, "restarted")
        for job in ("worker", "chief", "ps"):
            cluster.expect_exit(job)

    assert tf.train.load_variable(str(tmp_path / "early"), "signal_early_stopping/STOP")
    # Each of the three synchronous steps applied the mean of the gradients 1 and 3.
    assert tf.train.load_variable(str(tmp_path / "sync"), "weight") == -6


def test_master_evaluates_and_leaves_the_summaries_to_the_first_worker(tmp_path, monkeypatch):
    cluster = {job: [at] for job, at in zip(("master", "worker", "ps"), free_addresses(3))}
    worker_has_trained, returned = threading.Event(), []

    class Pace(train.SessionRunHook):
        def __init__(self, job):
            self.job = job

        def after_run(self, run_context, run_values):
            if self.job == "worker":
                worker_has_trained.set()
            elif worker_has_trained.wait(TIMEOUT_S):
                run_context.request_stop()

    def run(model):
        job = model.config.task_type
        training = TrainSpec(lambda: models.batches().repeat(), hooks=[Pace(job)])
        train_and_evaluate(model, training, EvalSpec(models.batches))
        returned.append(job)

    threads = []
    for job in cluster:
        tf_config = {"cluster": cluster, "task": {"type": job, "index": 0}}
        monkeypatch.setenv("TF_CONFIG", json.dumps(tf_config))
        config = RunConfig(experimental_max_worker_delay_secs=0)
        model = Estimator(models.model_fn, tmp_path, config)
        threads.append(threading.Thread(target=run, args=[model], daemon=True))
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(TIMEOUT_S)

    assert sorted(returned) == ["master", "ps", "worker"]
    assert checkpoints.latest_step(tmp_path) in read_eval_metrics(tmp_path / "eval")
    assert any("seen" in values for values in read_eval_metrics(tmp_path).values())
