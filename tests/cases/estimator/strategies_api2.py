"""Estimators under distribution strategies, on two logical CPUs."""
# api: 2
import glob
import traceback

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
X = np.random.RandomState(0).uniform(-1, 1, (22, 2)).astype(np.float32)
Y = (X.dot([[2.0], [-1.0]]) + 0.5).astype(np.float32)
CPUS = ["/cpu:0", "/cpu:1"]
SESSION = v1.ConfigProto(device_count={"CPU": 2}, allow_soft_placement=True)
cpu, = tf.config.experimental.list_physical_devices("CPU")
tf.config.experimental.set_virtual_device_configuration(cpu, [tf.config.experimental.VirtualDeviceConfiguration()] * 2)


def show(label, values):
    parts = ["%s=%s" % (k, " ".join("%.5g" % x for x in np.ravel(values[k]))) for k in sorted(values)]
    print("%s: %s" % (label, ", ".join(parts)))


def weights(model):
    return {name: model.get_variable_value(name) for name in model.get_variable_names()}


def scenario(function):
    try:
        function()
    except Exception as error:
        traceback.print_exc()
        print(function.__name__, "UNEXPECTED", type(error).__name__)


def batches():
    """Six batches, of which the last is short."""
    return tf.data.Dataset.from_tensor_slices(({"x": X}, Y)).batch(4)


def config(strategy=None, **settings):
    strategy = strategy or tf.distribute.MirroredStrategy(CPUS)
    return tf.estimator.RunConfig(train_distribute=strategy, eval_distribute=strategy, session_config=SESSION, **settings)


class Named(tf.estimator.SessionRunHook):
    def __init__(self, name):
        self.name = name

    def end(self, session):
        print("end of", self.name)


def model_fn(features, labels, mode, params):
    x = v1.layers.batch_normalization(features["x"], training=mode == "train", momentum=0.5)
    output = v1.layers.dense(x, 1, kernel_initializer=v1.constant_initializer(0.1))
    loss = v1.losses.mean_squared_error(labels, output, reduction=params.get("reduction", "weighted_sum_by_nonzero_weights"))
    v1.summary.scalar("mean_output", tf.reduce_mean(output))
    if mode == "eval":
        keras_metric = tf.keras.metrics.MeanAbsoluteError()
        keras_metric.update_state(labels, output)
        metrics = {"keras": keras_metric, "rmse": v1.metrics.root_mean_squared_error(labels, output)}
        return tf.estimator.EstimatorSpec(mode, loss=loss, eval_metric_ops=metrics, evaluation_hooks=[Named("evaluation hook")])
    step = v1.train.MomentumOptimizer(0.02, 0.9).minimize(loss, v1.train.get_global_step())
    return tf.estimator.EstimatorSpec(
        mode, loss=loss, train_op=tf.group(step, v1.get_collection(v1.GraphKeys.UPDATE_OPS)),
        training_hooks=[Named("hook")], training_chief_hooks=[Named("chief hook")],
        scaffold=v1.train.Scaffold(init_fn=lambda scaffold, session: print("init_fn")))


@scenario
def layers_metrics_summaries_and_hooks():
    for reduction in ("weighted_sum_by_nonzero_weights", "weighted_sum"):
        model = tf.estimator.Estimator(model_fn, reduction, config(save_summary_steps=1), {"reduction": reduction})
        show(reduction, weights(model.train(batches)))
        show("evaluate", model.evaluate(batches))
        events = [e for path in glob.glob(reduction + "/events*") for e in v1.train.summary_iterator(path)]
        first = {v.tag: v.simple_value for e in events if e.step == 1 for v in e.summary.value}
        show("summaries", first)


@scenario
def a_batch_too_few_for_a_step():
    model = tf.estimator.Estimator(model_fn, "odd", config()).train(lambda: batches().take(5))
    show("five batches", {k: v for k, v in weights(model).items() if "batch_norm" not in k})


@scenario
def other_strategies():
    for name, strategy in [
        ("one device", tf.distribute.OneDeviceStrategy("/cpu:1")),
        ("central storage", tf.distribute.experimental.CentralStorageStrategy(CPUS, "/cpu:0")),
        ("one worker", tf.distribute.experimental.MultiWorkerMirroredStrategy()),
        ("no parameter server", v1.distribute.experimental.ParameterServerStrategy()),
        ("v1 class", v1.distribute.MirroredStrategy(CPUS)),
    ]:
        def line(features, labels, mode):
            output = v1.layers.dense(features["x"], 1, kernel_initializer=v1.zeros_initializer())
            loss = v1.losses.mean_squared_error(labels, output)
            step = v1.train.AdamOptimizer(0.1).minimize(loss, v1.train.get_global_step()) if mode == "train" else None
            return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=step)

        model = tf.estimator.Estimator(line, name, config(strategy)).train(batches, steps=2)
        show(name, dict(weights(model), **model.evaluate(batches)))


@scenario
def keras_optimizer_and_tape():
    def taped(features, labels, mode):
        layer = tf.keras.layers.Dense(1, kernel_initializer="zeros", name="line")
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.square(layer(features["x"]) - labels)) / 8
        optimizer = getattr(tf.keras.optimizers, "legacy", tf.keras.optimizers).SGD(0.1)
        optimizer.iterations = v1.train.get_global_step()
        step = optimizer.apply_gradients(zip(tape.gradient(loss, layer.weights), layer.weights))
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=step)

    show("tape", weights(tf.estimator.Estimator(taped, "tape", config()).train(batches)))


@scenario
def train_and_evaluate_and_warm_start():
    model = tf.estimator.Estimator(model_fn, "job", config(save_checkpoints_steps=2))
    metrics, _ = tf.estimator.train_and_evaluate(
        model, tf.estimator.TrainSpec(lambda: batches().repeat(), 2), tf.estimator.EvalSpec(batches, throttle_secs=0))
    show("job", metrics)
    warm = tf.estimator.Estimator(model_fn, "warm", config(), warm_start_from="job")
    show("warm start", weights(warm.train(batches, steps=1)))


@scenario
def canned():
    x = tf.feature_column.numeric_column("x", [2])
    words = tf.feature_column.categorical_column_with_vocabulary_list("word", ["a", "b", "c"])
    embedded = tf.feature_column.embedding_column(words, 2, initializer=v1.constant_initializer(0.3))

    def examples():
        features = {"x": X, "word": ["a", "b", "c"] * 7 + ["a"]}
        return tf.data.Dataset.from_tensor_slices((features, (Y > 0.5).astype(np.int32))).batch(4)

    linear = tf.estimator.LinearClassifier([x, words], "linear", config=config())
    show("linear", weights(linear.train(examples)))
    metrics = linear.evaluate(examples)
    del metrics["accuracy_baseline"]  # The original gets it wrong under replicas.
    show("linear", metrics)
    deep = tf.estimator.DNNLinearCombinedClassifier(
        "deep", [words], dnn_feature_columns=[x, embedded], dnn_hidden_units=[3], batch_norm=True, config=config())
    print(deep.train(examples).get_variable_names(), deep.evaluate(examples)["global_step"])


@scenario
def seeded():
    def random_line(features, labels, mode):
        loss = v1.losses.mean_squared_error(labels, v1.layers.dense(features["x"], 1, kernel_initializer=v1.glorot_uniform_initializer()))
        step = v1.train.GradientDescentOptimizer(0.1).minimize(loss, v1.train.get_global_step())
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=step)

    for count in (1, 2):
        seeded = config(tf.distribute.MirroredStrategy(CPUS[:count]), tf_random_seed=7)
        model = tf.estimator.Estimator(random_line, "seeded%d" % count, seeded)
        show("seeded", weights(model.train(lambda: batches().shuffle(6), steps=1)))
