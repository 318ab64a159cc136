"""Session hooks, one of them TensorFlow's own, under Keras's `fit`."""

import keras
import numpy as np
import tensorflow as tf

from compat.callbacks import as_keras_callback


class GradientWatcher(tf.compat.v1.train.SessionRunHook):
    def before_run(self, run_context):
        step = tf.compat.v1.train.get_global_step()
        return tf.compat.v1.train.SessionRunArgs([step, "loss:0", "gradients/hidden/kernel"])

    def after_run(self, run_context, run_values):
        step, loss, gradient = run_values.results
        print(f"step {step}: loss {loss:.3f}, gradient norm {np.linalg.norm(gradient):.3f}")


rng = np.random.default_rng(0)
x = rng.normal(size=(64, 4)).astype("float32")
y = x.sum(axis=1, keepdims=True)
network = keras.Sequential(
    [keras.Input((4,)), keras.layers.Dense(8, name="hidden"), keras.layers.Dense(1)]
)
network.compile(keras.optimizers.SGD(0.05), "mse")

hooks = [GradientWatcher(), tf.compat.v1.train.StopAtStepHook(last_step=6)]
network.fit(x, y, batch_size=16, epochs=100, verbose=0, callbacks=[as_keras_callback(hooks)])
