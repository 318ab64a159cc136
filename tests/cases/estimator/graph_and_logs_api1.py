"""What an Estimator logs and puts in its graphs, seeded weights, scaffolds and private methods."""
# api: 1
import glob
import logging
import os
import re

import numpy as np
import tensorflow as tf

X = np.random.RandomState(0).uniform(-1, 1, (12, 2)).astype(np.float32)
Y = (X.dot([[2.0], [-1.0]]) + 0.5).astype(np.float32)
Spec = tf.estimator.EstimatorSpec


def rounded(values):
    return ["%.4f" % value for value in np.ravel(values)]


def one_epoch():
    return tf.data.Dataset.from_tensor_slices(({"x": X}, Y)).batch(4)


def forever():
    return one_epoch().repeat()


def line_model(features, labels, mode):
    output = tf.matmul(features["x"], tf.get_variable("w", initializer=tf.zeros([2, 1])))
    if mode == "infer":
        return Spec(mode, {"y": output})
    loss = tf.reduce_mean(tf.square(output - labels))
    train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    return Spec(mode, output, loss, train_op, {"mean": tf.metrics.mean(output)})


def tags(directory):
    tf.summary.FileWriterCache.clear()
    paths = glob.glob(os.path.join(directory, "events.out.*"))
    events = [event for path in paths for event in tf.train.summary_iterator(path)]
    return sorted({value.tag for event in events for value in event.summary.value})


def log_lines():
    kept = re.compile("Calling model|Done calling|Saving dict|Saving 'check|Loss for|Evaluation|Skipping|Could not|Restoring")

    class Printer(logging.Handler):
        def emit(self, record):
            if kept.match(record.getMessage()):
                print("log:", re.sub(r"\d+\.\d+", lambda m: "%.4f" % float(m.group()), record.getMessage()))

    handler = Printer()
    tf.get_logger().addHandler(handler)
    tf.logging.set_verbosity(tf.logging.INFO)
    estimator = tf.estimator.Estimator(line_model, "logs")
    estimator.evaluate(one_epoch)
    estimator.train(forever, max_steps=2).train(forever, max_steps=2)
    estimator.evaluate(one_epoch, steps=5)
    estimator.evaluate(forever, steps=43)
    tf.logging.set_verbosity(tf.logging.ERROR)
    tf.get_logger().removeHandler(handler)


def collections_and_hook_order():
    calls = []

    class Recorder(tf.train.SessionRunHook):
        def __init__(self, name):
            self.name = name

        def begin(self):
            if self.name == "caller":
                for key in ("summaries", "losses", "savers", "eval_step", "iterators", "local_variables"):
                    print(" ", key, len(tf.get_collection(key)))

        def before_run(self, context):
            calls.append(self.name)

        def end(self, session):
            calls.append("end " + self.name)

    def model_fn(features, labels, mode):
        hooks = [Recorder("spec")]
        return line_model(features, labels, mode)._replace(evaluation_hooks=hooks, prediction_hooks=hooks)

    estimator = tf.estimator.Estimator(model_fn, "collections")
    for name, call in [
        ("train", lambda hooks: estimator.train(one_epoch, hooks, steps=1)),
        ("evaluate", lambda hooks: estimator.evaluate(one_epoch, 2, hooks)),
        ("predict", lambda hooks: list(estimator.predict(lambda: one_epoch().take(1), hooks=hooks))),
    ]:
        print(name)
        del calls[:]
        call([Recorder("caller")])
        print(" ", calls)


def seeded_weights():
    def model_fn(features, labels, mode):
        hidden = tf.matmul(features["x"], tf.get_variable("w", [2, 2]))
        loss = tf.losses.mean_squared_error(labels, tf.layers.dense(hidden, 1))
        return Spec(mode, loss=loss, train_op=tf.assign_add(tf.train.get_global_step(), 1))

    estimator = tf.estimator.Estimator(model_fn, "seeded", tf.estimator.RunConfig(tf_random_seed=3))
    print("seeded, untrained:", rounded(estimator.evaluate(one_epoch)["loss"]))
    estimator.train(one_epoch, steps=1)
    for name in ("w", "dense/kernel"):
        print("seeded", name, rounded(estimator.get_variable_value(name)))


def scaffolds_and_own_savers():
    def model_fn(features, labels, mode):
        spec = line_model(features, labels, mode)
        tf.get_variable("unsaved", initializer=1.0)
        weights = tf.trainable_variables()[0]
        saver = tf.train.Saver([weights, tf.train.get_global_step()], max_to_keep=1)
        scaffold = tf.train.Scaffold(saver=saver, init_fn=lambda _, session: weights.load([[1], [1]], session))
        hook = tf.train.CheckpointSaverHook("scaffold", save_steps=1, scaffold=scaffold, checkpoint_basename="own")
        return spec._replace(scaffold=scaffold, training_chief_hooks=[hook])

    estimator = tf.estimator.Estimator(model_fn, "scaffold").train(one_epoch)
    print("scaffold:", estimator.get_variable_names(), rounded(estimator.get_variable_value("w")))
    print("scaffold files:", sorted(glob.glob("scaffold/*.index")))


def private_members():
    estimator = tf.estimator.Estimator(line_model, "logs")
    print("private:", estimator._model_dir, estimator._config.model_dir, estimator._model_fn is line_model, estimator._params)
    with tf.Graph().as_default() as graph:
        estimator._create_and_assert_global_step(graph)
        features, labels, hooks = estimator._get_features_and_labels_from_input_fn(one_epoch, "eval")
        spec = estimator._call_model_fn(features, labels, "eval", estimator.config)
        creator = tf.train.ChiefSessionCreator(checkpoint_filename_with_path=estimator.latest_checkpoint())
        with tf.train.MonitoredSession(creator, hooks) as session:
            print("own loop:", rounded(session.run(spec.loss)))


def exporting_every_mode():
    features = {"x": tf.placeholder(tf.float32, [None, 2], name="x")}
    labelled = tf.estimator.experimental.build_raw_supervised_input_receiver_fn(features, tf.placeholder(tf.float32, [None, 1]))
    receivers = {"train": labelled, "eval": labelled, "infer": tf.estimator.export.build_raw_serving_input_receiver_fn(features)}
    path = tf.estimator.Estimator(line_model, "logs").experimental_export_all_saved_models("all", receivers)
    for tag in ("train", "eval", "serve"):
        with tf.Session(graph=tf.Graph()) as session:
            graph = tf.saved_model.loader.load(session, [tag], path)
            for name, signature in graph.signature_def.items():
                inputs = {key: info.name for key, info in signature.inputs.items()}
                print(tag, name, sorted(inputs.items()), sorted(signature.outputs), "saved_model_train_op" in graph.collection_def)
            print(" ", rounded(session.run("w:0")))


def tpu_host_call():
    tpu = tf.estimator.tpu

    def model_fn(features, labels, mode, params):
        spec = line_model(features, labels, mode)
        print("tpu:", tf.train.get_global_step().dtype.name, params.batch_size, params.use_tpu)

        def host_fn(loss):
            return tf.py_func(lambda value: print("host call:", rounded(value)), [loss], [])

        return tpu.TPUEstimatorSpec(mode, loss=spec.loss, train_op=spec.train_op, host_call=(host_fn, [spec.loss]))

    config = tpu.RunConfig(model_dir="tpu", log_step_count_steps=1)
    params = tf.contrib.training.HParams(rate=1)
    estimator = tpu.TPUEstimator(model_fn, config=config, params=params, use_tpu=False, train_batch_size=4)
    estimator.train(lambda params: one_epoch())
    print("tpu summaries:", tags("tpu"))


def linear_classifier():
    column = tf.feature_column.numeric_column("x", [2])
    for n_classes, vocabulary in [(2, None), (3, ["a", "b", "c"])]:
        ids = np.arange(12) % n_classes
        labels = np.array(vocabulary)[ids] if vocabulary else ids
        features = {"x": X, "weight": np.abs(Y[:, 0])}
        directory = "linear%d" % n_classes

        def input_fn():
            return tf.data.Dataset.from_tensor_slices((features, labels)).batch(4)

        estimator = tf.estimator.LinearClassifier([column], directory, n_classes, "weight", vocabulary).train(input_fn)
        print(estimator.get_variable_names(), tags(directory))
        print([(key, rounded(value)) for key, value in sorted(estimator.evaluate(input_fn).items())])
        row = list(estimator.predict(input_fn))[0]
        print([(key, rounded(value) if value.dtype == np.float32 else value.tolist()) for key, value in sorted(row.items())])


for scenario in (log_lines, collections_and_hook_order, seeded_weights, scaffolds_and_own_savers, private_members,
                 exporting_every_mode, tpu_host_call, linear_classifier):
    try:
        scenario()
    except Exception as error:
        logging.exception(scenario.__name__)
        print(scenario.__name__, "UNEXPECTED", type(error).__name__)
