"""A Paddle-style callback under Keras's `fit`."""

import os
import tempfile

import keras
import numpy as np

from compat.callbacks import Callback, as_keras_callback


class SaveEachEpoch(Callback):
    def __init__(self, directory):
        self.directory = directory

    def on_epoch_end(self, epoch, logs=None):
        self.model.save(os.path.join(self.directory, str(epoch)))
        print(f"epoch {epoch}: saved, with the last batch's loss at {logs['loss'][0]:.3f}")


rng = np.random.default_rng(0)
x = rng.normal(size=(64, 4)).astype("float32")
y = x.sum(axis=1, keepdims=True)
network = keras.Sequential(
    [keras.Input((4,)), keras.layers.Dense(8, name="hidden"), keras.layers.Dense(1)]
)
network.compile(keras.optimizers.SGD(0.05), "mse")

with tempfile.TemporaryDirectory() as directory:
    saver = as_keras_callback(SaveEachEpoch(directory))
    network.fit(x, y, batch_size=16, epochs=3, verbose=0, callbacks=[saver])
