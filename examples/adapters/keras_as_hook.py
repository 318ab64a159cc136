"""Keras callbacks as a hook of a monitored session."""

import keras
import numpy as np
import tensorflow as tf

from compat import train
from compat.callbacks import as_hook

rng = np.random.default_rng(0)
x = rng.normal(size=(64, 4)).astype("float32")
y = x.sum(axis=1, keepdims=True)
network = keras.Sequential(
    [keras.Input((4,)), keras.layers.Dense(8, name="hidden"), keras.layers.Dense(1)]
)
optimizer = keras.optimizers.SGD(0.05)
batches = iter(tf.data.Dataset.from_tensor_slices((x, y)).batch(16).repeat())


@tf.function
def step():
    inputs, labels = next(batches)
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(network(inputs) - labels))
    optimizer.apply(tape.gradient(loss, network.trainable_weights), network.trainable_weights)
    return {"loss": loss}


def report(epoch, logs):
    print(f"epoch {epoch}: loss {logs['loss']:.3f} at rate {logs['learning_rate']:.4f}")


keras_callbacks = [
    keras.callbacks.LearningRateScheduler(lambda epoch: 0.05 / (epoch + 1)),
    keras.callbacks.LambdaCallback(on_epoch_end=report),
]
hook = as_hook(keras_callbacks, steps_per_epoch=4, epochs=3, model=network, optimizer=optimizer)
with train.MonitoredTrainingSession(hooks=[hook]) as session:
    while not session.should_stop():
        session.run(step)
