"""Closing a session waits for its input pipelines only where a program could tell."""

import threading

import pytest
import tensorflow as tf

from compat.runtime import Session
from compat.runtime.speedups import pipelines
from compat.runtime.state import functions, session_state

v1 = tf.compat.v1


def numbers():
    return tf.data.Dataset.from_tensor_slices([1, 2, 3])


def from_python():
    return numbers().map(lambda x: tf.numpy_function(lambda value: value, [x], tf.int32))


@pytest.mark.parametrize(
    ("pipeline", "unnoticed"),
    [
        (lambda: numbers().map(tf.negative).cache().prefetch(1), True),
        (lambda: numbers().cache("file"), False),
        (lambda: numbers().flat_map(lambda _: numbers().cache("file")), False),
        (lambda: tf.data.Dataset.from_generator(list, tf.int32), False),
        (from_python, False),
    ],
)
def test_which_pipelines_end_unnoticed(graph, pipeline, unnoticed):
    pipeline()
    assert pipelines.end_unnoticed(graph) == unnoticed


@pytest.mark.parametrize(("pipeline", "awaited"), [(numbers, False), (from_python, True)])
def test_pipeline_that_is_slow_to_stop(graph, monkeypatch, pipeline, awaited):
    may_stop, stopped = threading.Event(), threading.Event()
    release = session_state.SessionState.release_iterators

    def slowly(self):
        may_stop.wait(0.5 if awaited else 60)
        release(self)
        stopped.set()

    monkeypatch.setattr(session_state.SessionState, "release_iterators", slowly)
    element = v1.data.make_one_shot_iterator(pipeline()).get_next()
    with Session() as session:
        assert session.run(element) == 1
    assert stopped.is_set() == awaited
    may_stop.set()
    assert stopped.wait(60)


@pytest.mark.parametrize(
    ("pipeline", "tuned"),
    [
        (lambda: numbers().batch(2).cache().repeat(), False),
        (lambda: numbers().map(tf.negative, tf.data.AUTOTUNE).cache().repeat(), True),
    ],
)
def test_tuner_is_kept_for_a_first_pass_that_has_something_to_tune(graph, pipeline, tuned):
    start = v1.data.make_initializable_iterator(pipeline()).initializer
    definition = functions.new_definition("start")
    pipelines.forgo_threads(definition, start.node_def, start.inputs[0].op)
    given = definition.node_def[0].attr["serialized_options"].s
    options = type(tf.data.Options()._to_proto()).FromString(given)
    assert options.autotune_options.HasField("enabled") != tuned
