"""A framework's own executor, early stopping, evaluation and exporter, on Estimator's private names."""
# api: 1
import json
import os

import numpy as np
import tensorflow as tf
from tensorflow.python.estimator.estimator import _dict_to_str  # Before Estimator has loaded.
from tensorflow.python.estimator import estimator as estimator_lib
from tensorflow.python.estimator import training
from tensorflow.python.estimator.canned import dnn, dnn_linear_combined, head, linear
from tensorflow_estimator.python.estimator import early_stopping
from tensorflow_estimator.python.estimator.export import export


def input_fn():
    return tf.data.Dataset.from_tensors(({"x": [[1.0]]}, [[2.0]])).repeat()


def model_fn(features, labels, mode):
    output = tf.get_variable("slope", initializer=0.0) * features["x"]
    loss = tf.reduce_sum((output - 2) ** 2)
    step = tf.train.GradientDescentOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, {"y": output, "z": -output}, loss, step)


def serving_fn():
    x = {"x": tf.placeholder(tf.float32, [None, 1])}
    return tf.estimator.export.ServingInputReceiver(x, x)


def new_model(folder, model_fn=model_fn):
    return tf.estimator.Estimator(model_fn, folder, tf.estimator.RunConfig(save_checkpoints_steps=2))


class Listener(training._ContinuousEvalListener):
    def after_eval(self, result):
        print("listener", result.status, result.metrics and result.metrics["global_step"])
        return result.metrics is not None and result.metrics["global_step"] < 4


train_spec = tf.estimator.TrainSpec(input_fn, 20)
eval_spec = tf.estimator.EvalSpec(input_fn, 1, start_delay_secs=0, throttle_secs=0)
model = new_model("local")
result, _ = training._TrainingExecutor(model, train_spec, eval_spec, None, Listener()).run()
print("stopped by the listener", result["global_step"])

evaluator = training._TrainingExecutor._Evaluator(model, eval_spec, 4)
print([evaluator.evaluate_and_export()[0].status for _ in "ab"], evaluator.is_final_export_triggered)


class Executor(training._TrainingExecutor):
    def run_evaluator(self):
        print("own evaluator")
        super().run_evaluator()


task = {"type": "evaluator", "index": 0}
os.environ["TF_CONFIG"] = json.dumps({"cluster": {"chief": ["localhost:1"]}, "task": task})
for folder in ("local", "empty"):
    Executor(new_model(folder), train_spec, eval_spec, None, Listener()).run()
del os.environ["TF_CONFIG"]

answers = iter([False, False, True])
stopper = early_stopping._StopOnPredicateHook(lambda: next(answers), None, 2)
stopped = new_model("stopped").train(input_fn, [stopper, early_stopping._CheckForStoppingHook()])
print("predicate", *map(stopped.get_variable_value, ("global_step", "signal_early_stopping/STOP")))
hook = early_stopping._stop_if_threshold_crossed_hook(stopped, "loss", 1, False, "local/eval", 0, None, 1)
print("threshold", stopped.train(input_fn, [hook], steps=9).get_variable_value("global_step"))

with tf.Graph().as_default():
    path, hooks = model.latest_checkpoint(), model._convert_eval_steps_to_hooks(3)
    built = model._evaluate_build_graph(input_fn, hooks, path)
    print("by hand", _dict_to_str(model._evaluate_run(path, *built, "by_hand")))
estimator_lib._write_dict_to_summary("by_hand", {"score": 0.5}, 9)
print("read back", sorted(early_stopping.read_eval_metrics("by_hand")))
print("tags", [v.tag for event in early_stopping._summaries("by_hand") for v in event.summary.value])
print(model._extract_keys({"y": 1, "z": 2}, ["z"]), model._extract_batch_length({"y": np.ones(3)}))


def unsupervised_fn():
    x = {"x": tf.placeholder(tf.float32, [None, 1])}
    return export.UnsupervisedInputReceiver(x, x)


supervised_fn = export.build_supervised_input_receiver_fn_from_input_fn(input_fn)
path = model.experimental_export_all_saved_models("all", {"train": unsupervised_fn, "eval": supervised_fn})
for mode in ("train", "eval"):
    with tf.Session(graph=tf.Graph()) as session:
        print(mode, sorted(tf.saved_model.load(session, [mode], path.decode()).signature_def[mode].inputs))

best = tf.estimator.BestExporter("best", serving_fn, exports_to_keep=1)
for _ in range(2):
    best._saved_model_exporter.export(model, "best", model.latest_checkpoint(), None, False)
print("exports", len(os.listdir("best")), best._garbage_collect_exports("best"), len(os.listdir("best")))

columns, regression = [tf.feature_column.numeric_column("x")], head._regression_head()
for name, canned in [
    ("dnn", lambda *a: dnn._dnn_model_fn(*a, regression, [2], columns)),
    ("linear", lambda *a: linear._linear_model_fn(*a, regression, columns, "SGD", None, None)),
    ("wide", lambda *a: dnn_linear_combined._dnn_linear_combined_model_fn(*a, regression, columns)),
]:
    trained = new_model(name, lambda features, labels, mode: canned(features, labels, mode))
    print(name, trained.train(input_fn, steps=2).get_variable_names())
    if name != "dnn":
        print(name, trained.evaluate(input_fn, 1)["loss"])

with tf.Session(graph=tf.Graph()) as session:
    labels, scores = tf.constant([[1.0], [0], [1], [1]]), tf.constant([[0.9], [0.6], [0.2], [0.7]])
    weights = tf.constant([[1.0], [2], [3], [1]])
    metrics = {
        "auc": head._auc(labels, scores, weights),
        "baseline": head._accuracy_baseline(head._indicator_labels_mean(labels, weights)),
        "mean": head._predictions_mean(scores, weights),
        "accuracy": head._accuracy_at_threshold(labels, scores, weights, 0.5),
        "precision": head._precision_at_threshold(labels, scores, weights, 0.5),
        "recall": head._recall_at_threshold(labels, scores, weights, 0.5),
    }
    update, values = estimator_lib._extract_metric_update_ops(metrics)
    session.run(tf.local_variables_initializer())
    session.run(update)
    print(_dict_to_str(session.run(values)))


class Profiler(tf.train.ProfilerHook):
    def _save(self, step, save_path, step_stats):
        print("timeline", step, save_path)


new_model("profiled").train(input_fn, [Profiler(2, output_dir="traces")], steps=3)

from tensorboard import summary

with tf.Session(graph=tf.Graph()) as session:
    print(tf.Summary.FromString(session.run(summary.scalar("cost", 1.5))).value[0].tag)
print(summary.histogram_pb("spread", [1, 2], bucket_count=2).value[0].tag)
