"""A TF_CONFIG cluster of real processes on localhost."""

import contextlib
import json
import os
import socket
import subprocess
import sys

from compat.estimator.history import read_eval_metrics
from compat.train import checkpoints
from tests.programs import ROOT, TIMEOUT_S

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


def free_addresses(count):
    with contextlib.ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("localhost", 0))) for _ in range(count)
        ]
        return [f"localhost:{server.getsockname()[1]}" for server in servers]


def test_every_task_exits_when_the_chief_is_done(tmp_path):
    cluster = {job: [at] for job, at in zip(("chief", "worker", "ps"), free_addresses(3))}
    # What an earlier run left must not end this one.
    (tmp_path / "model/.tasks").mkdir(parents=True)
    (tmp_path / "model/.tasks/done").write_text("earlier")
    tasks = {}
    with contextlib.ExitStack() as stack:
        for job in ("ps", "evaluator", "worker", "chief"):
            tf_config = json.dumps({"cluster": cluster, "task": {"type": job, "index": 0}})
            tasks[job] = subprocess.Popen(
                [sys.executable, "-c", PROGRAM],
                cwd=tmp_path,
                env={**os.environ, "TF_CONFIG": tf_config, "PYTHONPATH": str(ROOT)},
                stderr=stack.enter_context((tmp_path / f"{job}.log").open("w")),
            )
            stack.callback(tasks[job].kill)
        for job, task in reversed(tasks.items()):
            assert task.wait(TIMEOUT_S) == 0, (tmp_path / f"{job}.log").read_text()[-3000:]

    evaluations = read_eval_metrics(tmp_path / "model/eval")
    assert max(evaluations) == checkpoints.latest_step(tmp_path / "model") > 0
    assert evaluations[max(evaluations)]["loss"] < 30  # The loss of the untrained model.
