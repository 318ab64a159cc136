"""A TensorFlow 1 Estimator program that trains, evaluates, predicts and exports.

It runs as it is on TensorFlow 1.15. On current TensorFlow:

    python -m compat run examples/legacy_estimator.py
"""

import os
import tempfile

import numpy as np
import tensorflow as tf

tf.flags.DEFINE_integer("steps", 600, "Number of training steps.")
FLAGS = tf.flags.FLAGS

ARMS = 3


def spiral(count, seed):
    """Returns points on three interleaved spiral arms, and the arm of each."""
    random = np.random.RandomState(seed)
    arms = random.randint(ARMS, size=count)
    radius = random.uniform(0.1, 1.0, count)
    angle = 2 * np.pi * arms / ARMS + 4 * radius + random.normal(0, 0.2, count)
    points = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)
    return {"point": points.astype(np.float32)}, arms


def train_input_fn():
    return tf.data.Dataset.from_tensor_slices(spiral(2048, seed=0)).repeat().batch(64)


def test_input_fn():
    return tf.data.Dataset.from_tensor_slices(spiral(512, seed=1)).batch(128)


def serving_input_receiver_fn():
    features = {"point": tf.placeholder(tf.float32, [None, 2], name="point")}
    return tf.estimator.export.ServingInputReceiver(features, features)


def model_fn(features, labels, mode, params):
    hidden = features["point"]
    for units in params["hidden_units"]:
        hidden = tf.layers.dense(hidden, units, activation=tf.nn.relu)
    logits = tf.layers.dense(hidden, ARMS)
    arms = tf.argmax(logits, axis=1)
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, {"arm": arms, "scores": tf.nn.softmax(logits)})

    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    if mode == tf.estimator.ModeKeys.EVAL:
        metrics = {"accuracy": tf.metrics.accuracy(labels, arms)}
        return tf.estimator.EstimatorSpec(mode, loss=loss, eval_metric_ops=metrics)

    optimizer = tf.train.AdamOptimizer(params["learning_rate"])
    train_op = optimizer.minimize(loss, global_step=tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


def main(_):
    tf.logging.set_verbosity(tf.logging.WARN)
    with tempfile.TemporaryDirectory() as folder:
        estimator = tf.estimator.Estimator(
            model_fn,
            model_dir=os.path.join(folder, "model"),
            config=tf.estimator.RunConfig(tf_random_seed=1),
            params={"hidden_units": [32, 32], "learning_rate": 0.01},
        )
        estimator.train(train_input_fn, max_steps=FLAGS.steps)

        metrics = estimator.evaluate(test_input_fn)
        print("step {global_step}: loss {loss:.3f}, accuracy {accuracy:.3f}".format(**metrics))

        predicted = [int(row["arm"]) for row in estimator.predict(test_input_fn)]
        print("predicted arms:", predicted[:8])
        print("true arms:     ", spiral(512, seed=1)[1][:8].tolist())

        path = estimator.export_saved_model(
            os.path.join(folder, "export"), serving_input_receiver_fn
        )
        print("exported:", sorted(os.listdir(path.decode())))


if __name__ == "__main__":
    tf.app.run()
