"""Session hooks under the Paddle-style `Model`."""

import keras
import numpy as np

from compat import train
from compat.callbacks import Model, as_paddle_callback


class ActivationWatcher(train.SessionRunHook):
    def before_run(self, run_context):
        return train.SessionRunArgs({"step": "global_step", "hidden": "hidden"})

    def after_run(self, run_context, run_values):
        results = run_values.results
        print(f"step {results['step']}: mean activation {results['hidden'].mean():.3f}")


rng = np.random.default_rng(0)
x = rng.normal(size=(64, 4)).astype("float32")
y = x.sum(axis=1, keepdims=True)
network = keras.Sequential(
    [keras.Input((4,)), keras.layers.Dense(8, name="hidden"), keras.layers.Dense(1)]
)
model = Model(network)
model.prepare(keras.optimizers.SGD(0.05), "mse")

hooks = [ActivationWatcher(), train.NanTensorHook("loss"), train.StopAtStepHook(last_step=6)]
model.fit((x, y), batch_size=16, epochs=100, verbose=0, callbacks=as_paddle_callback(hooks))
