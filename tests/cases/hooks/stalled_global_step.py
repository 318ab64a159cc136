"""StepCounterHook warns when the train op does not advance the global step."""

# api: 1
import logging

import tensorflow as tf

warned = []


class Listener(logging.Handler):
    def emit(self, record):
        if "has not been increased" in record.getMessage():
            warned.append(record.levelname)


logging.getLogger("tensorflow").addHandler(Listener())

with tf.Graph().as_default():
    step = tf.train.get_or_create_global_step()
    advance, forgetful = tf.assign_add(step, 1), tf.assign_add(tf.Variable(0), 1)
    with tf.train.MonitoredSession(hooks=[tf.train.StepCounterHook()]) as session:
        for _ in range(20):
            session.run(advance)
    print("advancing", warned)
    with tf.train.MonitoredSession(hooks=[tf.train.StepCounterHook()]) as session:
        for _ in range(20):
            session.run(forgetful)
    print("standing still", warned)
