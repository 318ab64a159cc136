"""Estimators under distribution strategies, on two logical CPUs."""
# api: 1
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
        return tf.estimator.EstimatorSpec(mode, loss=loss, eval_metric_ops=metrics)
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
def canned():
    x = tf.feature_column.numeric_column("x", [2])
    mean = v1.losses.Reduction.SUM_OVER_BATCH_SIZE
    linear = tf.estimator.LinearRegressor([x], "linear", optimizer="Adagrad", config=config(), loss_reduction=mean)
    show("linear", weights(linear.train(batches)))
    show("linear", linear.evaluate(batches))
    strategy = tf.contrib.distribute.MirroredStrategy(CPUS)
    bundled = tf.estimator.RunConfig(experimental_distribute=tf.contrib.distribute.DistributeConfig(strategy), session_config=SESSION)
    deep = tf.estimator.DNNRegressor([3], [x], "deep", config=bundled, loss_reduction=mean)
    print(deep.train(batches).get_variable_names(), deep.evaluate(batches)["global_step"])


@scenario
def seeded():
    def random_line(features, labels, mode):
        loss = v1.losses.mean_squared_error(labels, v1.layers.dense(features["x"], 1))
        step = v1.train.GradientDescentOptimizer(0.1).minimize(loss, v1.train.get_global_step())
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=step)

    for count in (1, 2):
        seeded = config(tf.distribute.MirroredStrategy(CPUS[:count]), tf_random_seed=7)
        model = tf.estimator.Estimator(random_line, "seeded%d" % count, seeded)
        show("seeded", weights(model.train(lambda: batches().shuffle(6), steps=1)))
