"""One tiny job, a counter, under each kind of step and each loop that calls hooks."""

import contextlib

import tensorflow as tf

from compat import estimator, train

v1 = tf.compat.v1


class Job:
    """Each step calls `on_step` and then offers `ticks`, the number of steps that have finished."""

    def __init__(self, on_step):
        self.on_step = on_step
        self.ticks = 0

    def tick(self):
        self.on_step()
        self.ticks += 1
        return self.ticks

    def tick_op(self):
        return tf.reshape(tf.numpy_function(self.tick, [], tf.int64), [])


def loop(step, hooks, steps):
    with train.MonitoredTrainingSession(hooks=hooks) as session:
        for _ in range(steps):
            if session.should_stop():
                break
            session.run(step)


def run_graph(job, hooks, steps):
    with tf.Graph().as_default():
        ticks = tf.identity(job.tick_op(), "ticks")
        tf.negative(ticks, "negated")
        loop(ticks.op, hooks, steps)


def run_eager(job, hooks, steps):
    def step():
        ticks = tf.constant(job.tick())
        train.expose("negated", -ticks)
        return {"ticks": ticks}

    loop(step, hooks, steps)


def run_function(job, hooks, steps):
    @tf.function(autograph=False)
    def step():
        ticks = job.tick_op()
        train.expose("negated", -ticks)
        return {"ticks": ticks}

    loop(step, hooks, steps)


def run_estimator(job, hooks, steps):
    def model_fn(features, mode):
        with tf.control_dependencies([features]):
            ticks = tf.identity(job.tick_op(), "ticks")
        tf.negative(ticks, "negated")
        with tf.control_dependencies([ticks]):
            train_op = v1.train.get_global_step().assign_add(1)
        return estimator.EstimatorSpec(mode, loss=tf.constant(0.0), train_op=train_op)

    config = estimator.RunConfig(
        save_checkpoints_secs=None, save_summary_steps=None, log_step_count_steps=None
    )
    model = estimator.Estimator(model_fn, config=config)
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(tf.io.gfile.rmtree, model.model_dir)
        model.train(lambda: tf.data.Dataset.range(1).repeat(), hooks=hooks, steps=steps)


DRIVERS = {
    "graph": run_graph,
    "eager": run_eager,
    "function": run_function,
    "estimator": run_estimator,
}
