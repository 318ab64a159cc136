"""Unusual arguments that real programs pass to an Estimator."""
# api: 1
import argparse
import collections
import functools
import os
import pathlib

import numpy as np
import tensorflow as tf

X = np.arange(6, dtype=np.float32).reshape(6, 1)
Spec, Estimator, RunConfig = tf.estimator.EstimatorSpec, tf.estimator.Estimator, tf.estimator.RunConfig


def attempt(label, function):
    try:
        print(label + ":", function())
    except Exception as error:
        print(label + ":", type(error).__name__)


def input_fn():
    return tf.data.Dataset.from_tensor_slices((X, X)).batch(2)


def model_fn(features, labels, mode):
    w = tf.get_variable("w", initializer=1.0)
    loss = tf.reduce_sum(features * w)
    with tf.control_dependencies([loss]):
        train_op = tf.assign_add(tf.train.get_global_step(), 1)
    return Spec(mode, features * w, loss, train_op)


def changed(**changes):
    def changed_fn(features, labels, mode):
        return model_fn(features, labels, mode)._replace(**{key: make() for key, make in changes.items()})

    return Estimator(changed_fn, "model")


def step(estimator):
    return estimator.get_variable_value("global_step")


def queued():
    return tuple(tf.train.batch(tf.train.slice_input_producer([X, X], num_epochs=1, shuffle=False), 2))


def fed():
    x = tf.placeholder(tf.float32, name="fed")
    return x, x


class Model(object):
    def method(self, features, labels, mode):
        return model_fn(features, labels, mode)


Pair = collections.namedtuple("Pair", "features labels")
estimator = Estimator(model_fn, pathlib.Path("model"))
feed = tf.train.FeedFnHook(lambda: {"fed:0": X})
step_op = lambda: tf.train.get_global_step()

attempt("empty model_dir", lambda: os.path.isabs(Estimator(model_fn, "").model_dir))
attempt("empty model_dir beside a config", lambda: Estimator(model_fn, "", RunConfig("there")).model_dir)
attempt("Path", lambda: repr(estimator.model_dir))
attempt("float steps", lambda: step(estimator.train(input_fn, steps=2.0)))
attempt("fractional evaluation steps", lambda: estimator.evaluate(input_fn, steps=1.5)["loss"])
attempt("NumPy max_steps", lambda: step(estimator.train(input_fn, max_steps=np.int64(3))))
attempt("hooks in a tuple", lambda: step(estimator.train(input_fn, hooks=(tf.train.StopAtStepHook(1),))))
attempt("bound method", lambda: step(Estimator(Model().method, "method").train(input_fn)))
attempt("partial input_fn", lambda: estimator.evaluate(functools.partial(lambda mode: print(mode) or input_fn(), mode="mine"))["loss"])
attempt("namespace as params", lambda: Estimator(lambda features, params: 0, "x", params=argparse.Namespace(a=1)).params.a)
attempt("empty list as params", lambda: Estimator(lambda features, params: 0, "x", params=[]).params)
attempt("named pair", lambda: estimator.evaluate(lambda: input_fn().map(Pair))["loss"])
attempt("queue runners", lambda: step(Estimator(model_fn, "queued").train(queued)))
attempt("queue runners, predicting", lambda: len(list(estimator.predict(queued))))
attempt("fed by a hook", lambda: estimator.evaluate(fed, steps=2, hooks=[feed])["loss"])
attempt("NumPy input", lambda: estimator.evaluate(lambda: (X, X), steps=1)["loss"])
attempt("no input", lambda: np.array(list(Estimator(lambda features: Spec("infer", tf.ones([1])), "none").predict(
    lambda: None, hooks=[tf.train.StopAtStepHook(last_step=0)]))).tolist())
attempt("variable as a metric", lambda: changed(eval_metric_ops=lambda: {"s": (step_op(), tf.no_op())}).evaluate(input_fn)["s"])
attempt("nested metric", lambda: np.array(changed(eval_metric_ops=lambda: {"n": ([tf.constant(1), tf.constant(2)], tf.no_op())}).evaluate(input_fn)["n"]).tolist())
attempt("text metric", lambda: changed(eval_metric_ops=lambda: {"t": (tf.constant("hi"), tf.no_op())}).evaluate(input_fn)["t"])
attempt("variable as a prediction", lambda: next(changed(predictions=lambda: {"s": step_op()}).predict(input_fn, yield_single_examples=False))["s"] > 0)
attempt("sparse prediction", lambda: next(changed(predictions=lambda: {"s": tf.SparseTensor([[0]], [1], [1])}).predict(input_fn, yield_single_examples=False))["s"].values)
attempt("variable as the loss", lambda: changed(loss=lambda: tf.trainable_variables()[0]).evaluate(input_fn, 1)["loss"])
attempt("double loss", lambda: changed(loss=lambda: tf.constant(2.0, tf.float64)).evaluate(input_fn, 1)["loss"])
attempt("tuple keys", lambda: list(next(changed(predictions=lambda: {("a", "b"): tf.ones([1])}).predict(input_fn))))
attempt("tensor name with an index", lambda: estimator.get_variable_value("w:0"))
attempt("zero save steps", lambda: Estimator(model_fn, "zero", RunConfig(save_checkpoints_steps=0)).train(input_fn).latest_checkpoint())
attempt("no summary steps", lambda: step(Estimator(model_fn, "quiet", RunConfig(save_summary_steps=None, keep_checkpoint_max=None)).train(input_fn)))
attempt("spec is a tuple", lambda: [Spec("infer", tf.ones([1]))[0], list(Spec("infer", tf.ones([1]))._asdict())[:2]])
