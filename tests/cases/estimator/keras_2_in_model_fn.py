"""Keras 2 layers, optimizers and metric objects inside a model_fn."""
# api: 2
import numpy as np
import tensorflow as tf

X = np.random.RandomState(0).uniform(-1, 1, (12, 2)).astype(np.float32)
Y = (X.dot([[2.0], [-1.0]]) + 0.5).astype(np.float32)


def rounded(values):
    return ["%.4f" % value for value in np.ravel(values)]


def input_fn():
    return tf.data.Dataset.from_tensor_slices(({"x": X}, Y)).batch(4)


def model_fn(features, labels, mode):
    layers = tf.keras.layers
    model = tf.keras.Sequential([
        layers.Dense(2, use_bias=False, kernel_initializer="identity"),
        layers.BatchNormalization(momentum=0.5),
        layers.Dense(1, kernel_initializer="ones"),
    ])
    output = model(features["x"], training=mode == tf.estimator.ModeKeys.TRAIN)
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, {"y": output})
    loss = tf.keras.losses.MeanSquaredError()(labels, output)
    error = tf.keras.metrics.MeanAbsoluteError()
    try:
        tf.estimator.EstimatorSpec(tf.estimator.ModeKeys.EVAL, loss=loss, eval_metric_ops={"mae": error})
    except ValueError:
        print("a metric that is never updated is refused")
    error.update_state(labels, output)
    optimizer = tf.keras.optimizers.legacy.SGD(0.05, momentum=0.5)
    optimizer.iterations = tf.compat.v1.train.get_global_step()
    train_op = tf.group(optimizer.get_updates(loss, model.trainable_variables), model.get_updates_for(features["x"]))
    return tf.estimator.EstimatorSpec(mode, output, loss, train_op, {"mae": error})


estimator = tf.estimator.Estimator(model_fn, "model").train(input_fn).train(input_fn)
for name in estimator.get_variable_names():
    print(name, rounded(estimator.get_variable_value(name)))
print([(key, rounded(value)) for key, value in sorted(estimator.evaluate(input_fn).items())])
print(rounded([row["y"] for row in estimator.predict(input_fn)][:3]))
receiver = tf.estimator.export.build_raw_serving_input_receiver_fn({"x": tf.ones([1, 2])})
loaded = tf.saved_model.load(estimator.export_saved_model("export", receiver))
print(rounded(loaded.signatures["serving_default"](x=tf.constant(X[:3]))["y"]), tf.executing_eagerly())
