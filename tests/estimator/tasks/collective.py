"""One of two collective workers. With `restarted`, it is a TF2 program that runs eagerly."""

import json
import os
import signal
import sys

import tensorflow as tf

from compat import estimator, train
from tests.estimator import replicated_models as models

restarted = "restarted" in sys.argv
if not restarted:
    tf.compat.v1.disable_eager_execution()
strategy = tf.distribute.MultiWorkerMirroredStrategy()
config = estimator.RunConfig(
    train_distribute=strategy,
    eval_distribute=strategy,
    save_checkpoints_steps=2,
    save_summary_steps=3,
)


def input_fn(input_context):
    return models.batches(4).shard(
        input_context.num_input_pipelines, input_context.input_pipeline_id
    )


def endless(input_context):
    return input_fn(input_context).repeat()


def job(name, input_fn, max_steps=None, hooks=lambda model: ()):
    model = estimator.Estimator(models.model_fn, name, config)
    training = estimator.TrainSpec(input_fn, max_steps, hooks(model))
    estimator.train_and_evaluate(model, training, estimator.EvalSpec(models.batches))
    return model


class Crash(train.SessionRunHook):
    def after_run(self, run_context, run_values):
        if run_context.session.run(tf.compat.v1.train.get_global_step()) == 5:
            os.kill(os.getpid(), signal.SIGKILL)


if restarted:
    estimator.Estimator(models.keras_model_fn, "keras", config).train(endless, steps=3)
    model = job("killed", endless, 6)
    if config.is_chief:
        with open("results.json", "w") as file:
            json.dump(
                [
                    float(model.evaluate(models.batches)["loss"]),
                    len([*model.predict(models.batches)]),
                ],
                file,
            )
else:
    job("doubled", endless, 5, lambda model: [train.CheckpointSaverHook("doubled", save_steps=2)])
    # The second worker has two batches, and the chief three.
    job("uneven", lambda input_context: input_fn(input_context).take(3 - config.task_id))
    stop = estimator.experimental.make_early_stopping_hook
    job("early", endless, None, lambda model: [stop(model, iter([0, 0, 1]).__next__, None, 1)])
    job("killed", endless, None, lambda model: [] if config.is_chief else [Crash()])
