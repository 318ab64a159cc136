"""Six hooks as they are written for TensorFlow 1. `train.py` runs them under two loops."""

import numpy as np
import tensorflow.compat.v1 as tf


class AverageWeights(tf.train.SessionRunHook):
    """Keeps a moving average of the weights during training, for `SwapInAverages`."""

    def __init__(self, decay):
        self.decay = decay
        self.averages = None

    def begin(self):
        average = tf.train.ExponentialMovingAverage(self.decay)
        self.update = average.apply(tf.trainable_variables())
        self.shadows = [average.average(weight) for weight in tf.trainable_variables()]

    def after_run(self, run_context, run_values):
        run_context.session.run(self.update)

    def end(self, session):
        self.averages = session.run(self.shadows)


class SwapInAverages(tf.train.SessionRunHook):
    """Evaluates with the averages, and then puts the trained weights back."""

    def __init__(self, source):
        self.source = source

    def begin(self):
        self.weights = tf.trainable_variables()

    def after_create_session(self, session, coord):
        self.trained = session.run(self.weights)
        for weight, value in zip(self.weights, self.source.averages):
            weight.load(value, session)

    def end(self, session):
        for weight, value in zip(self.weights, self.trained):
            weight.load(value, session)


class Prune(tf.train.SessionRunHook):
    """Zeroes a growing share of a kernel's smallest entries, up to `sparsity` at `last_step`."""

    def __init__(self, scope, sparsity, last_step):
        self.scope, self.sparsity, self.last_step = scope, sparsity, last_step

    def begin(self):
        with tf.variable_scope(self.scope, reuse=True):
            kernel = tf.get_variable("kernel")
        done = tf.minimum(tf.cast(tf.train.get_global_step(), tf.float32) / self.last_step, 1.0)
        count = tf.cast(done * self.sparsity * kernel.shape.num_elements(), tf.int32)
        threshold = tf.sort(tf.reshape(tf.abs(kernel), [-1]))[count]
        self.prune = kernel.assign(kernel * tf.cast(tf.abs(kernel) >= threshold, tf.float32))

    def after_run(self, run_context, run_values):
        run_context.session.run(self.prune)


class WarmUp(tf.train.SessionRunHook):
    """Feeds a learning rate that grows to `rate` over the first `steps` steps."""

    def __init__(self, rate, steps):
        self.rate, self.steps = rate, steps

    def begin(self):
        self.step = tf.train.get_global_step()
        self.fed = tf.get_default_graph().get_tensor_by_name("learning_rate:0")

    def before_run(self, run_context):
        share = min((run_context.session.run(self.step) + 1) / self.steps, 1)
        return tf.train.SessionRunArgs([], {self.fed: share * self.rate})


class GradientNorms(tf.train.SessionRunHook):
    """Notes the global norm of the gradients at each step."""

    def __init__(self, weights):
        self.weights, self.norms = weights, []

    def begin(self):
        find = tf.get_default_graph().get_tensor_by_name
        self.norm = tf.global_norm([find(f"gradients/{name}:0") for name in self.weights])

    def before_run(self, run_context):
        return tf.train.SessionRunArgs(self.norm)

    def after_run(self, run_context, run_values):
        self.norms.append(run_values.results)


class KeepBest(tf.train.SessionRunHook):
    """Saves the weights after each step whose loss is the lowest so far."""

    def __init__(self, prefix):
        self.prefix, self.best, self.path = prefix, np.inf, None

    def begin(self):
        self.step = tf.train.get_global_step()
        self.saver = tf.train.Saver(tf.trainable_variables(), max_to_keep=1)

    def before_run(self, run_context):
        return tf.train.SessionRunArgs("loss:0")

    def after_run(self, run_context, run_values):
        if run_values.results < self.best:
            self.best = run_values.results
            self.path = self.saver.save(run_context.session, self.prefix, self.step)


class ConfusionMatrix(tf.train.SessionRunHook):
    """Counts the examples by their label, in rows, and their predicted class, in columns."""

    def __init__(self, classes):
        self.matrix = np.zeros((classes, classes), int)

    def before_run(self, run_context):
        return tf.train.SessionRunArgs(["labels:0", "outputs:0"])

    def after_run(self, run_context, run_values):
        labels, outputs = run_values.results
        np.add.at(self.matrix, (labels, outputs.argmax(axis=1)), 1)
