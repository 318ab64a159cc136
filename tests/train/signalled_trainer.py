"""Trains until it is signalled: `signalled_trainer.py DIRECTORY KIND [handler]`."""

import signal
import sys
import threading
import time

import tensorflow as tf

from compat import train
from compat.runtime import Session
from compat.train.sessions import termination

v1 = tf.compat.v1
directory, kind, *options = sys.argv[1:]


def say(text):
    print(text, flush=True)


def slowly(value):
    if value == 3:
        say("ready")
    time.sleep(0.05)
    return value


if "handler" in options:
    signal.signal(signal.SIGTERM, lambda *_: (say("own handler"), sys.exit(7)))

if kind == "native":
    first, second = tf.Variable(0), tf.Variable(0)

    def step():
        second.assign(slowly(first.assign_add(1).numpy()))

    state = tf.train.Checkpoint(first=first, second=second)
    with train.MonitoredTrainingSession(checkpoint_dir=directory, checkpoint=state) as session:
        while True:
            session.run(step)

with tf.Graph().as_default():
    if kind == "remote":
        server, take = v1.train.Server.create_local_server(), v1.FIFOQueue(1, tf.int32).dequeue()
        v1.train.get_or_create_global_step()
        termination.STEP_GRACE_SECS = 0.2
        with train.MonitoredTrainingSession(server.target, checkpoint_dir=directory) as session:
            threading.Timer(1, say, ["ready"]).start()
            session.run(take)
    if kind == "blocked":
        signal.signal(signal.SIGINT, signal.default_int_handler)
        queue = v1.FIFOQueue(1, tf.int32)
        with tf.control_dependencies([tf.numpy_function(slowly, [3], tf.int32)]):
            take = queue.dequeue()
        with Session() as session:
            try:
                session.run(take)
            except KeyboardInterrupt:
                session.run(queue.enqueue(5))
                say(f"interrupted, then took {session.run(queue.dequeue())}")
        sys.exit()
    first, second = v1.Variable(0, name="first"), v1.Variable(0, name="second")
    global_step = v1.train.get_or_create_global_step()
    with tf.control_dependencies(
        [second.assign(tf.numpy_function(slowly, [first.assign_add(1)], tf.int32))]
    ):
        step = global_step.assign_add(1)
    with train.MonitoredTrainingSession(checkpoint_dir=directory) as session:
        session.run_until_stop(step)
