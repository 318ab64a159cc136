"""One task of a cluster with a chief, a worker and a parameter server. It runs several jobs."""

import os
import signal
import sys
import time

import tensorflow as tf

from compat import estimator, train
from compat.train import checkpoints
from tests.estimator import replicated_models as models

v1 = tf.compat.v1
v1.disable_eager_execution()
restarted = "restarted" in sys.argv
config = estimator.RunConfig(experimental_max_worker_delay_secs=0, save_checkpoints_steps=5)
role = config.task_type


def mark(name):
    open(name, "w").close()


def wait_for(name):
    while not os.path.exists(name):
        time.sleep(0.05)


class AfterRun(train.SessionRunHook):
    def __init__(self, action):
        self._action = action

    def after_run(self, run_context, run_values):
        time.sleep(0.02)
        self._action(run_context)


def job(model, hooks):
    training = estimator.TrainSpec(lambda: models.batches().repeat(), hooks=hooks)
    estimator.train_and_evaluate(model, training, estimator.EvalSpec(models.batches))


def rejoin(run_context):
    if role == "worker" and not restarted:
        os.kill(os.getpid(), signal.SIGKILL)
    elif role == "worker":
        mark("rejoined")
    elif os.path.exists("rejoined"):
        run_context.request_stop()


def forget_variables(name):
    """Starts a job on a clean server, once the worker has left the one before."""
    if role == "worker":
        mark(f"{name}.ready")
        wait_for(f"{name}.clean")
    else:
        wait_for(f"{name}.ready")
        v1.Session.reset(config.master, config=config.session_config)
        mark(f"{name}.clean")


def early_stopping_under_a_strategy():
    strategy = v1.distribute.experimental.ParameterServerStrategy()
    model = estimator.Estimator(models.model_fn, "early", config.replace(train_distribute=strategy))
    stop = estimator.experimental.make_early_stopping_hook(
        model, lambda: os.path.exists("worker.trained"), None, 1
    )
    hooks = [stop, AfterRun(lambda _: mark(f"{role}.trained"))]
    model.train(lambda: models.batches().repeat(), hooks)


def stopping_at_a_checkpoint():
    model = estimator.Estimator(models.model_fn, "checkpointed", config)
    stop = estimator.experimental.make_stop_at_checkpoint_step_hook(model, 12, 0.05)
    model.train(lambda: models.batches().repeat(), [stop])
    assert checkpoints.latest_step("checkpointed") >= 12


def synchronous_replicas():
    setter = v1.train.replica_device_setter(
        cluster=config.cluster_spec, worker_device=f"/job:{role}/task:0"
    )
    with tf.Graph().as_default(), v1.device(setter):
        step = v1.train.get_or_create_global_step()
        weight = v1.get_variable("weight", initializer=0.0)
        optimizer = v1.train.SyncReplicasOptimizer(v1.train.GradientDescentOptimizer(1.0), 2, 2)
        update = optimizer.minimize(weight * (1.0 if config.is_chief else 3.0), step)
        hook = optimizer.make_session_run_hook(config.is_chief, num_tokens=0)
        with train.MonitoredTrainingSession(
            config.master,
            config.is_chief,
            "sync",
            hooks=[hook],
            config=config.session_config,
            stop_grace_period_secs=1,
        ) as session:
            for count in range(3):
                session.run(update)
                # Or else a quick task could take the other's turn.
                mark(f"sync.{role}.{count}")
                wait_for(f"sync.chief.{count}")
                wait_for(f"sync.worker.{count}")


if role != "ps":
    job(estimator.Estimator(models.model_fn, "rejoin", config), [AfterRun(rejoin)])
    for scenario in (
        early_stopping_under_a_strategy,
        stopping_at_a_checkpoint,
        synchronous_replicas,
    ):
        forget_variables(scenario.__name__)
        scenario()
    mark(f"{role}.done")
else:
    job(estimator.Estimator(models.model_fn, "rejoin", config), [])
    wait_for("chief.done")
    wait_for("worker.done")
