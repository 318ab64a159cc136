"""What published programs do to the built-in hooks and sessions: subclass them and reach inside."""
# api: 1
import glob
import os

import numpy as np
import tensorflow as tf


def text(value):
    """Formats a fetched value the same way on every Python and NumPy version."""
    if isinstance(value, (np.ndarray, np.generic)):
        return text(value.tolist())
    if isinstance(value, float):
        return "%.5g" % value
    if isinstance(value, dict):
        return "{%s}" % ", ".join("%s: %s" % (key, text(value[key])) for key in sorted(value))
    if isinstance(value, (list, tuple)):
        brackets = "[%s]" if isinstance(value, list) else "(%s)"
        return brackets % ", ".join(text(item) for item in value)
    return repr(value) if isinstance(value, bytes) else str(value)


def show(label, value):
    print("%s: %s" % (label, text(value)))


def attempt(label, action, *args, **kwargs):
    """Shows what a call returns, or the class of the exception it raises."""
    try:
        result = action(*args, **kwargs)
    except Exception as error:
        result = "raises " + type(error).__name__
    show(label, result)


def seeded(seed, *shape):
    return np.random.RandomState(seed).uniform(-0.5, 0.5, shape).astype(np.float32)


def listing(directory):
    """Sorted file names, without the time and host that event files carry."""
    return sorted("events" if "tfevents" in name else name for name in os.listdir(directory))


def read_events(directory):
    paths = sorted(glob.glob(os.path.join(directory, "*tfevents*")))
    return [event for path in paths for event in tf.train.summary_iterator(path)]


def scenario(function):
    """Runs the function now, in a fresh graph; a failure does not stop later scenarios."""
    show("scenario", function.__name__)
    try:
        with tf.Graph().as_default():
            function()
    except Exception as error:
        show("unexpected", type(error).__name__)


def counter():
    step = tf.train.get_or_create_global_step()
    total = tf.get_variable("total", initializer=0.0)
    with tf.control_dependencies([tf.assign_add(total, 1.0)]):
        return total, tf.assign_add(step, 1).op


def run(train, hooks, **options):
    with tf.train.MonitoredTrainingSession(hooks=hooks, **options) as sess:
        while not sess.should_stop():
            sess.run(train)


def checkpoints(directory):
    return sorted(name[:-6] for name in os.listdir(directory) if name.endswith(".index"))


@scenario
def saver_hook_that_skips_the_first_save():
    class NoInitialSave(tf.train.CheckpointSaverHook):
        def after_create_session(self, session, coord):
            self._timer.update_last_triggered_step(session.run(self._global_step_tensor))

    _, train = counter()
    run(train, [NoInitialSave("skip", save_steps=3), tf.train.StopAtStepHook(7)])
    show("saved", checkpoints("skip"))


@scenario
def saver_hook_with_a_save_of_its_own():
    class Plain(tf.train.CheckpointSaverHook):
        def _save(self, session, step):
            self._get_saver().save(session, self._save_path + "-mine", global_step=step)
            self._summary_writer.flush()

    _, train = counter()
    run(train, [Plain("own", save_steps=4), tf.train.StopAtStepHook(5)])
    show("saved", checkpoints("own"))


@scenario
def saver_hook_without_the_base_constructor():
    class Bare(tf.train.CheckpointSaverHook):
        def __init__(self):
            self.calls = 0

        def begin(self):
            pass

        def after_create_session(self, session, coord):
            pass

        def before_run(self, run_context):
            pass

        def after_run(self, run_context, run_values):
            self.calls += 1

        def end(self, session):
            show("calls", self.calls)

    _, train = counter()
    run(train, [Bare(), tf.train.StopAtStepHook(2)])


@scenario
def logging_hook_that_keeps_the_values():
    class Keeper(tf.train.LoggingTensorHook):
        def _log_tensors(self, tensor_values):
            self._timer.update_last_triggered_step(self._iter_count)
            show("logged at run %d" % self._iter_count, [tensor_values[tag] for tag in self._tag_order])

    class Peeker(tf.train.LoggingTensorHook):
        def after_run(self, run_context, run_values):
            if self._should_trigger:
                show("peeked at run %d" % self._iter_count, sorted(run_values.results))
            super(Peeker, self).after_run(run_context, run_values)

    _, train = counter()
    value = tf.constant(5)
    run(train, [Keeper({"v": value}, 3), Peeker({"w": value}, 4), tf.train.StopAtStepHook(7)])


@scenario
def stop_hook_that_is_moved_by_another():
    stop = tf.train.StopAtStepHook(last_step=100)

    class Impatient(tf.train.SessionRunHook):
        def after_run(self, run_context, run_values):
            stop._last_step = 3

    total, train = counter()
    final = tf.train.FinalOpsHook(total)
    run(train, [Impatient(), stop, final])
    show("total", final.final_ops_values)


@scenario
def one_hook_in_two_sessions_and_twice_in_one():
    total, train = counter()
    saver = tf.train.CheckpointSaverHook("twice", save_steps=2)
    for _ in range(2):
        stop = tf.train.StopAtStepHook(3)
        run(train, [saver, stop, stop], checkpoint_dir="twice", save_checkpoint_secs=None)
    show("saved", checkpoints("twice"))


@scenario
def hook_that_restores_and_one_that_unfinalises():
    class Restore(tf.train.SessionRunHook):
        def begin(self):
            self.saver = tf.train.Saver([total])

        def after_create_session(self, session, coord):
            self.saver.restore(session, tf.train.latest_checkpoint("twice"))

    class Late(tf.train.SessionRunHook):
        def after_run(self, run_context, run_values):
            run_context.session.graph._unsafe_unfinalize()
            show("doubled", run_context.session.run(tf.assign(total, total * 2)))

    total, train = counter()
    run(train, [Restore(), Late(), tf.train.StopAtStepHook(2)])


@scenario
def hooks_driven_by_hand():
    total, train = counter()
    hook = tf.train.StopAtStepHook(num_steps=2)
    hook.begin()
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        hook.after_create_session(sess, None)
        for _ in range(2):
            context = tf.train.SessionRunContext(tf.train.SessionRunArgs(train), sess)
            request = hook.before_run(context)
            results = sess.run([train, request.fetches])[1]
            hook.after_run(context, tf.train.SessionRunValues(results, None, None))
            show("stop", context.stop_requested)


@scenario
def private_session_classes():
    from tensorflow.python.training import monitored_session

    total, train = counter()
    hook = tf.train.FeedFnHook(lambda: show("hook", "called"))
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        hooked = monitored_session._HookedSession(sess, [hook])
        hooked.run(train)
        show("total", [sess.run(total), hooked.should_stop()])


@scenario
def saving_through_the_inner_session():
    total, train = counter()
    saver = tf.train.Saver()
    os.mkdir("inner")
    with tf.train.MonitoredTrainingSession() as sess:
        sess.run(train)
        inner = sess
        while type(inner).__name__ != "Session":
            inner = inner._sess
        show("saved", saver.save(inner, "inner/model"))
        attempt("the monitored session itself", saver.save, sess, "inner/other")


@scenario
def supervisor():
    total, train = counter()
    for _ in range(2):
        tf.get_default_graph()._unsafe_unfinalize()
        manager = tf.train.Supervisor(logdir="supervised", save_model_secs=0, save_summaries_secs=0)
        with manager.managed_session() as sess:
            sess.run(train)
            show("total", sess.run(total))
            manager.saver.save(sess, manager.save_path, global_step=manager.global_step)
            show("kept", [os.path.basename(path) for path in manager.saver.last_checkpoints])


@scenario
def own_saver_prunes_across_restarts():
    for _ in range(3):
        with tf.Graph().as_default():
            _, train = counter()
            saver = tf.train.Saver(max_to_keep=2)
            creator = tf.train.ChiefSessionCreator(tf.train.Scaffold(saver=saver), checkpoint_dir="pruned")
            with tf.train.MonitoredSession(creator) as sess:
                sess.run(train)
                saver.save(sess._tf_sess(), "pruned/model", tf.train.get_global_step())
    show("saved", checkpoints("pruned"))


@scenario
def arguments_of_other_types():
    total, train = counter()
    final = tf.train.FinalOpsHook(total)
    run(train, (hook for hook in [tf.train.StopAtStepHook(last_step=np.int32(2)), final]))
    show("total", final.final_ops_values)
    run(train, [tf.train.StopAtStepHook(num_steps=2.5), final], checkpoint_dir=b"bytes".decode() + "/")
    show("total", [final.final_ops_values, checkpoints("bytes")])
    run(train, [tf.train.StopAtStepHook(last_step=tf.Dimension(2).value), final], config=None, master=None)
    show("total", final.final_ops_values)
