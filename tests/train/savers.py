"""Every way to save a checkpoint and to read one, on the same model: 500 equal weights."""

import os
import sys

import numpy as np
import tensorflow as tf

from compat import callbacks, estimator, migrate, train
from compat.runtime import Session
from compat.train.checkpoints.reader import Reader

keras = sys.modules["keras"]  # Keras 3, which `import keras` is not after `install`
v1 = tf.compat.v1
SIZE = 500


def _graph_model(size):
    step = v1.train.get_or_create_global_step()
    weights = v1.get_variable("symmetric", initializer=tf.zeros([size]), use_resource=True)
    ratio = v1.get_variable("ratio", initializer=0.0, trainable=False, use_resource=True)
    return step, weights, ratio


def _update(step, weights, ratio, value, statistic):
    return tf.group(
        step.assign_add(1), weights.assign(weights * 0 + value), ratio.assign(statistic)
    )


class Monitored:
    """`save` takes one step that gives every weight `value`. Each reader returns one weight."""

    def scaffold(self, step, weights, ratio):
        return None

    def save(self, folder, value, statistic=0.0):
        with tf.Graph().as_default():
            model = _graph_model(SIZE)
            update, scaffold = _update(*model, value, statistic), self.scaffold(*model)
            with train.MonitoredTrainingSession(checkpoint_dir=folder, scaffold=scaffold) as run:
                run.run(update)

    def resume(self, folder, size=SIZE):
        with tf.Graph().as_default():
            model = _graph_model(size)
            creator = train.ChiefSessionCreator(self.scaffold(*model), checkpoint_dir=folder)
            with train.MonitoredSession(creator) as session:
                return session.run(model[1])[0]


class MonitoredByObjects(Monitored):
    def scaffold(self, step, weights, ratio):
        return train.Scaffold(saver=tf.train.Checkpoint(step=step, symmetric=weights, ratio=ratio))


class Native:
    def _model(self, size):
        ratio = tf.Variable(0.0, trainable=False)
        return tf.train.Checkpoint(symmetric=tf.Variable(tf.zeros(size)), ratio=ratio)

    def save(self, folder, value, statistic=0.0):
        model = self._model(SIZE)
        with train.MonitoredTrainingSession(checkpoint_dir=folder, checkpoint=model) as session:
            session.run(
                lambda: (model.symmetric.assign([value] * SIZE), model.ratio.assign(statistic))
            )

    def resume(self, folder, size=SIZE):
        model = self._model(size)
        creator = train.ChiefSessionCreator(train.Scaffold(saver=model), checkpoint_dir=folder)
        train.MonitoredSession(creator).close()
        return model.symmetric.numpy()[0]


class Estimator:
    def _made(self, folder, size=SIZE, value=0.0, statistic=0.0, **options):
        def model_fn(features, mode):
            step, weights, ratio = _graph_model(size)
            return estimator.EstimatorSpec(
                mode,
                predictions={"y": features["x"] * weights[0]},
                loss=weights[0] if mode == "eval" else tf.constant(0.0),
                train_op=_update(step, weights, ratio, value, statistic),
            )

        return estimator.Estimator(model_fn, folder, **options)

    @staticmethod
    def _input():
        return tf.data.Dataset.from_tensors({"x": [1.0]})

    def save(self, folder, value, statistic=0.0):
        self._made(folder, SIZE, value, statistic).train(self._input, steps=1)

    def evaluate(self, folder, size=SIZE):
        return self._made(folder, size).evaluate(self._input, steps=1)["loss"]

    def predict(self, folder, size=SIZE):
        return next(self._made(folder, size).predict(self._input))["y"]

    def predictor(self, folder, size=SIZE):
        return self._made(folder, size).predictor()({"x": np.float32([1])})["y"][0]

    def export(self, folder, size=SIZE):
        def receiver():
            x = {"x": v1.placeholder(tf.float32, [None])}
            return estimator.export.ServingInputReceiver(x, x)

        path = self._made(folder, size).export_saved_model(f"{folder}-export", receiver)
        return Reader(os.path.join(os.fsdecode(path), "variables", "variables"))["symmetric"][0]

    def warm_start(self, folder, size=SIZE):
        fresh = self._made(f"{folder}-warm", size, warm_start_from=folder)
        return fresh.evaluate(self._input, steps=1)["loss"]

    def get_variable_value(self, folder):
        return self._made(folder).get_variable_value("symmetric")[0]

    def load_weights(self, folder, size=SIZE):
        layer = Weights(size)
        migrate.load_weights(layer, folder, mapping={layer.symmetric.path: "symmetric"})
        return layer.symmetric.numpy()[0]


class Weights(keras.Model):
    def __init__(self, size):
        super().__init__()
        self.symmetric = self.add_weight((size,), "zeros", name="symmetric")
        self.built = True

    def call(self, x):
        return x * self.symmetric


class PaddleModel:
    def _made(self, size):
        network = Weights(size)
        network.inner = keras.layers.Layer()
        network.inner.ratio = network.inner.add_weight((), "zeros", trainable=False)
        return callbacks.Model(network)

    def save(self, folder, value, statistic=0.0):
        model = self._made(SIZE)
        model.network.symmetric.assign([value] * SIZE)
        model.network.inner.ratio.assign(statistic)
        model.save(os.path.join(folder, f"value{value}"))

    def load(self, folder, size=SIZE):
        model = self._made(size)
        model.load(folder)
        return model.network.symmetric.numpy()[0]


class OwnSaver:
    """A program's own calls, over one path. Only `install` gives these any guarantee."""

    def save(self, folder, value):
        with tf.Graph().as_default(), Session() as session:
            update = _update(*_graph_model(SIZE), value, 0.0)
            session.run(v1.global_variables_initializer())
            session.run(update)
            v1.train.Saver().save(session, os.path.join(folder, "best"))

    def restore(self, folder):
        with tf.Graph().as_default(), Session() as session:
            weights = _graph_model(SIZE)[1]
            v1.train.Saver().restore(session, v1.train.latest_checkpoint(folder))
            return session.run(weights)[0]

    def load_variable(self, folder):
        return v1.train.load_variable(str(folder), "symmetric")[0]
