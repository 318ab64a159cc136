# api: 1
"""A signal that arrives during a step has a handler that saves, closes the session and exits."""
import os
import signal
import sys

import tensorflow as tf


def signal_at_three(step):
    if step == 3:
        os.kill(os.getpid(), signal.SIGUSR1)
    return step


def leave(*_):
    print("saved", saver.save(session.raw_session(), "model/last"))
    session.close()
    print("closed", session.should_stop())
    sys.exit(0)


number = tf.data.Dataset.range(1, 99).prefetch(2).make_one_shot_iterator().get_next()
total = tf.Variable(0, dtype=tf.int64, name="total")
step = total.assign_add(tf.reshape(tf.py_func(signal_at_three, [number], tf.int64), []))
saver = tf.train.Saver()
session = tf.train.SingularMonitoredSession()
signal.signal(signal.SIGUSR1, leave)
try:
    while True:
        print(session.run(step))
finally:
    print("stored", tf.train.load_variable("model/last", "total"))
