"""Sleeping hooks and `run_until_stop` must do exactly what plain stepping does."""

import itertools
import logging
import os
import re
import tempfile

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from hypothesis import given, settings
from hypothesis import strategies as st

from compat import train
from compat.runtime.engine import Engine
from compat.runtime.internals import execution
from compat.train.checkpoints import graph_text
from compat.train.loop import bursts
from tests.train.helpers import events

v1 = tf.compat.v1


def awake(cls):
    """A subclass with a `before_run` of its own, which therefore sees every step."""
    return type(cls.__name__, (cls,), {"before_run": lambda self, c: cls.before_run(self, c)})


class Saves(train.CheckpointSaverListener):
    def __init__(self):
        self.seen = []

    def after_save(self, session, global_step_value):
        self.seen.append((global_step_value, float(session.run("total:0"))))


class Lines(logging.Handler):
    def __init__(self):
        super().__init__()
        self.seen = []

    def emit(self, record):
        if record.getMessage().startswith(("item", "Model diverged")):
            self.seen.append(re.sub(r"[\d.]+ sec", "", record.getMessage()))


def observe(job, kind, drive):
    saves, lines, logger = Saves(), Lines(), tf.get_logger()
    level = logger.level
    with tempfile.TemporaryDirectory() as folder, tf.Graph().as_default():
        data = np.arange(job["length"], dtype=np.float32)
        data[job["nan_at"] : job["nan_at"] + 1] = np.nan
        item = v1.data.make_one_shot_iterator(tf.data.Dataset.from_tensor_slices(data)).get_next()
        total = v1.Variable(0.0, trainable=False, name="total", use_resource=False)
        step = v1.Variable(
            job["start"], dtype=tf.int64, name="global_step", use_resource=job["resource"]
        )
        v1.add_to_collection(v1.GraphKeys.GLOBAL_STEP, step)
        with tf.control_dependencies([total.assign_add(1.0)]):
            train_op = tf.group(step.assign_add(1))
        summary = v1.summary.scalar("item", item)
        hooks = [
            kind(train.NanTensorHook)(item, fail_on_nan_loss=job.get("fatal", False)),
            kind(train.LoggingTensorHook)({"item": item}, job["log"]),
            kind(train.StepCounterHook)(job["count"], output_dir=folder),
            kind(train.SummarySaverHook)(job["summarise"], output_dir=folder, summary_op=summary),
            kind(train.CheckpointSaverHook)(
                folder, save_steps=job["save"], listeners=[saves], save_graph_def=False
            ),
            kind(train.StopAtStepHook)(num_steps=job["steps"]),
        ]
        logger.setLevel(logging.INFO)
        logger.addHandler(lines)
        try:
            with train.MonitoredSession(hooks=hooks) as session:
                last = drive(session, [train_op, item])
        finally:
            logger.removeHandler(lines)
            logger.setLevel(level)
        written = [
            (event.step, value.tag, str(value.simple_value) if value.tag == "item" else None)
            for event in events(folder)
            for value in event.summary.value
        ]
        files = sorted(name for name in os.listdir(folder) if "tfevents" not in name)
    return str(last), saves.seen, lines.seen, written, files


def step_by_step(session, fetches):
    last = None
    while not session.should_stop():
        try:
            last = session.run(fetches)
        except tf.errors.OutOfRangeError:
            break
    return last


intervals = st.integers(1, 25)
jobs = st.fixed_dictionaries(
    {
        "length": st.integers(0, 70),
        "steps": st.integers(1, 70),
        "nan_at": st.integers(0, 150),
        "start": st.integers(0, 5),
        "resource": st.booleans(),
        "log": intervals,
        "count": intervals,
        "summarise": intervals,
        "save": st.integers(3, 40),
    }
)


@settings(max_examples=20)
@given(jobs)
def test_fast_paths_match_plain_stepping(job):
    plain = observe(job, awake, step_by_step)
    assert observe(job, lambda cls: cls, step_by_step) == plain
    assert observe(job, lambda cls: cls, train.MonitoredSession.run_until_stop) == plain


def as_on_an_accelerator(session, fetches):
    session._raw._engine.on_accelerator = True
    return session.run_until_stop(fetches)


@settings(max_examples=10)
@given(jobs)
def test_leaving_results_unread_matches_plain_stepping(job):
    job = {**job, "nan_at": 100, "fatal": True}
    assert observe(job, lambda cls: cls, as_on_an_accelerator) == observe(job, awake, step_by_step)


def test_an_accelerator_is_waited_for_rarely_and_nan_still_names_its_step(graph, monkeypatch):
    step = v1.train.get_or_create_global_step().assign_add(1)
    loss = tf.sqrt(tf.cast(149 - step, tf.float32))
    calls, view, execute = [], execution.view_as_numpy, Engine.execute
    monkeypatch.setattr(execution, "view_as_numpy", lambda t: calls.append("read") or view(t))
    monkeypatch.setattr(Engine, "execute", lambda *args: calls.append("run") or execute(*args))

    hooks = [train.NanTensorHook(loss), train.StopAtStepHook(last_step=1000)]
    with (
        pytest.raises(train.NanLossDuringTrainingError, match="global step 150\\."),
        train.MonitoredSession(hooks=hooks) as session,
    ):
        calls.clear()
        as_on_an_accelerator(session, loss)
    assert list(itertools.pairwise(calls)).count(("run", "read")) <= 150 // bursts.MAX_UNREAD + 3


def test_built_in_hooks_are_not_called_between_their_steps(graph, monkeypatch):
    step, wakes = v1.train.get_or_create_global_step().assign_add(1), []
    real = train.StopAtStepHook._wake
    monkeypatch.setattr(train.StopAtStepHook, "_wake", lambda *args: wakes.append(real(*args)))

    with train.MonitoredSession(hooks=[train.StopAtStepHook(last_step=500)]) as session:
        assert session.run_until_stop(step) == 500
    assert len(wakes) <= 2


def test_max_runs_pauses_without_stopping(graph):
    step = v1.train.get_or_create_global_step().assign_add(1)
    with train.MonitoredSession(hooks=[train.StopAtStepHook(last_step=50)]) as session:
        assert [session.run_until_stop(step, 20) for _ in range(4)] == [20, 40, 50, None]


def test_a_step_that_jumps_does_not_overshoot_by_a_run(graph):
    step = v1.train.get_or_create_global_step().assign_add(7)
    with train.MonitoredSession(hooks=[train.StopAtStepHook(last_step=20)]) as session:
        assert session.run_until_stop(step) == 21


def test_graph_text_is_written_again_only_if_the_graph_or_the_file_changed(graph, tmp_path):
    path = tmp_path / "graph.pbtxt"

    def written():
        graph_text.write(graph.as_graph_def(), str(path))
        return path.stat().st_ino, path.read_text()

    tf.constant(1, name="first")
    original = written()
    assert written() == original
    path.write_text("edited")
    assert written()[1] == original[1]
    path.unlink()
    assert written()[1] == original[1]
    tf.constant(2, name="second")
    assert '"second"' in written()[1]


def test_graph_text_parses_back_to_the_graph(graph):
    data = np.random.default_rng(0).random((40, 10))
    dataset = tf.data.Dataset.from_tensor_slices(data).map(lambda row: (row * data[0], 'a "?" \n'))
    v1.data.make_one_shot_iterator(dataset).get_next()
    tf.constant(data, name="large")

    text = graph_text.render(graph.as_graph_def(add_shapes=True))
    assert text_format.Parse(text, v1.GraphDef()) == graph.as_graph_def(add_shapes=True)
