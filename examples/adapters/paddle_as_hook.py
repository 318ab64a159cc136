"""Paddle-style callbacks as a hook of a TF1 graph's monitored session."""

import numpy as np
import tensorflow as tf

from compat import train
from compat.callbacks import ProgBarLogger, as_hook

v1 = tf.compat.v1
x = np.random.default_rng(0).normal(size=(64, 4)).astype("float32")
y = x.sum(axis=1, keepdims=True)

with tf.Graph().as_default():
    kernel = v1.get_variable("kernel", (4, 1))
    loss = tf.reduce_mean(tf.square(tf.matmul(x, kernel) - y))
    optimizer = v1.train.GradientDescentOptimizer(0.1)
    train_op = optimizer.minimize(loss, v1.train.get_or_create_global_step())

    hook = as_hook(ProgBarLogger(log_freq=2), loss=loss, steps_per_epoch=4, epochs=3)
    with train.MonitoredTrainingSession(hooks=[hook]) as session:
        while not session.should_stop():
            session.run(train_op)
