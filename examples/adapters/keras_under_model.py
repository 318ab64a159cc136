"""Keras callbacks under the Paddle-style `Model`."""

import keras
import numpy as np

from compat.callbacks import Model, as_paddle_callback

rng = np.random.default_rng(0)
x = rng.normal(size=(64, 4)).astype("float32")
y = x.sum(axis=1, keepdims=True)
network = keras.Sequential(
    [keras.Input((4,)), keras.layers.Dense(8, name="hidden"), keras.layers.Dense(1)]
)
model = Model(network)
model.prepare(keras.optimizers.SGD(0.05), "mse")

keras_callbacks = [
    keras.callbacks.EarlyStopping("val_loss", min_delta=0.01, restore_best_weights=True),
    keras.callbacks.LambdaCallback(
        on_epoch_end=lambda epoch, logs: print(f"epoch {epoch}: val_loss {logs['val_loss']:.4f}")
    ),
]
model.fit(
    (x[:48], y[:48]),
    (x[48:], y[48:]),
    batch_size=16,
    epochs=100,
    verbose=0,
    callbacks=as_paddle_callback(keras_callbacks),
)
