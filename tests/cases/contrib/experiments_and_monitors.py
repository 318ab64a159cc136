"""An Estimator under the Experiment, learn_runner and monitors of tf.contrib.learn."""
# api: 1
import os

import tensorflow as tf
from tensorflow.contrib.learn import monitors
from tensorflow.contrib.learn.python.learn import learn_runner

learn = tf.contrib.learn


def input_fn():
    return tf.data.Dataset.from_tensors({"x": [1.0]}).repeat()


def model_fn(features, mode):
    output = tf.get_variable("slope", initializer=0.0) * features["x"]
    loss = tf.reduce_sum((output - 2) ** 2, name="cost")
    step = tf.train.GradientDescentOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, {"y": output}, loss, step)


def serving_fn():
    x = {"x": tf.placeholder(tf.float32, [None])}
    return tf.estimator.export.ServingInputReceiver(x, x)


def experiment_fn(run_config, hparams):
    model = tf.estimator.Estimator(model_fn, config=run_config)
    strategy = learn.make_export_strategy(serving_fn, exports_to_keep=1)
    return learn.Experiment(
        model,
        input_fn,
        input_fn,
        train_steps=hparams.steps,
        eval_steps=1,
        eval_delay_secs=0,
        export_strategies=[strategy],
        train_steps_per_iteration=4,
    )


def run(folder, schedule=None):
    config = learn.RunConfig(model_dir=folder)
    hparams = tf.contrib.training.HParams(steps=6)
    return learn_runner.run(experiment_fn, schedule=schedule, run_config=config, hparams=hparams)


for folder, schedule in (("a", None), ("b", "continuous_train_and_eval")):
    metrics, exports = run(folder, schedule)
    print(schedule, metrics["global_step"], metrics["loss"], len(exports), os.listdir(folder + "/export"))
print("trained", run("c", "train").get_variable_value("global_step"), run("c", "evaluate")["loss"])
run("c", "continuous_eval")
print(sorted(name for name in os.listdir("c") if os.path.isdir("c/" + name)))


class Report(monitors.EveryN):
    def every_n_step_begin(self, step):
        return ["cost"]

    def every_n_step_end(self, step, outputs):
        print("cost", outputs["cost"])


model = tf.estimator.Estimator(model_fn, "d", tf.estimator.RunConfig(save_checkpoints_steps=1))
hooks = monitors.replace_monitors_with_hooks([Report(1), tf.train.StopAtStepHook(3)], model)
print([type(hook).__name__ for hook in hooks])
model.train(input_fn, hooks)
validation = monitors.ValidationMonitor(
    input_fn=input_fn,
    eval_steps=1,
    every_n_steps=1,
    early_stopping_rounds=2,
    early_stopping_metric_minimize=False,
    check_interval_secs=None,
)
model.train(input_fn, monitors.replace_monitors_with_hooks([validation], model), steps=20)
print("stopped early", validation.early_stopped, validation.best_value, model.get_variable_value("global_step") < 9)
