import keras
import numpy as np
import pytest
import tensorflow as tf

import compat
from compat import callbacks, train
from compat.testing import (
    DRIVERS,
    RecordingCallback,
    RecordingHook,
    RecordingKerasCallback,
    assert_runs_match,
)
from compat.testing.drivers import RUNNERS, Job

v1 = tf.compat.v1
DATA = np.ones((2, 1), "float32"), np.array([[4.0], [0.0]], "float32")


def network():
    dense = keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")
    return keras.Sequential([keras.Input((1,)), dense])


@pytest.mark.parametrize("driver", DRIVERS)
def test_hook_records_the_same_calls_and_values_under_every_driver(driver):
    hook = compat.testing.RecordingHook(["global_step", "loss", "kernel"])

    RUNNERS[driver](Job((4, 0)), lambda: [hook])

    assert hook.events == ["begin", "after_create_session", *["before_run", "after_run"] * 2, "end"]
    assert hook.steps == [
        {"global_step": 1, "loss": 16, "kernel": 2},
        {"global_step": 2, "loss": 4, "kernel": 1},
    ]


def test_hook_in_a_graph_takes_tensors_and_the_collected_loss(graph):
    tensor = tf.constant(3.0)
    v1.losses.add_loss(tensor * 2)
    hook = RecordingHook({"given": tensor, "loss": "loss"})
    with train.MonitoredSession(hooks=[hook]) as session:
        session.run(tensor)
    assert hook.steps == [{"given": 3, "loss": 6}]


def test_hook_refuses_names_that_it_cannot_place(graph):
    tf.Variable(0.0, name="a/w"), tf.Variable(0.0, name="b/w")
    with pytest.raises(ValueError, match="any of a/w, b/w"):
        RecordingHook("w").begin()
    with pytest.raises(ValueError, match="no tensor or variable named 'loss'"):
        RecordingHook("loss").begin()
    with pytest.raises(TypeError, match="Pass names, or a dict"):
        RecordingHook(tf.constant(1.0))


def test_callbacks_record_events_and_each_styles_own_loss():
    paddle, native = RecordingCallback(), RecordingKerasCallback()
    model = callbacks.Model(network())
    model.prepare(keras.optimizers.SGD(0.25), "mse")
    model.fit(DATA, batch_size=1, shuffle=False, verbose=0, callbacks=[paddle])
    model = network()
    model.compile(keras.optimizers.SGD(0.25), "mse")
    model.fit(*DATA, batch_size=1, shuffle=False, verbose=0, callbacks=[native])

    batches = ["on_train_batch_begin", "on_train_batch_end"] * 2
    events = ["on_train_begin", "on_epoch_begin", *batches, "on_epoch_end", "on_train_end"]
    assert paddle.events == native.events == events
    assert paddle.logs[:3] == [None] * 3
    assert_runs_match([16, 4], paddle, names="loss")
    assert_runs_match([16, 10], native)


@pytest.mark.parametrize(
    ("expected", "actual", "message"),
    [
        ([1.0, 2.0, 3.0], [1.0, 2.5, 9.0], r"step 2: 'loss' is 2.5, expected 2.0\."),
        ([{"w": np.eye(2)}], [{"w": np.ones((2, 2))}], r"'w'\[0, 1\] is 1.0, .*2 of 4 elements"),
        ([{"w": np.eye(2)}], [{"w": np.ones(4)}], r"shape \(4,\), expected \(2, 2\)"),
        ([{"m": {"a": [1, 2]}}], [{"m": {"a": [1, 3]}}], r"'m'\['a'\]\[1\] is 3, expected 2"),
        ([{"step": 10**6}], [{"step": 10**6 + 1}], "'step' is 1000001"),
        ([{"word": b"a"}], [{"word": b"b"}], "'word' is"),
        ([1.0, 2.0], [1.0], "step 2: the expected run has 2 steps, and the actual run has 1"),
        ([{"a": 1, "b": 2}], [{"a": 1}], "the actual run has no 'b'"),
        ([float("nan")], [float("nan")], "is nan"),
        ([], [], "nothing to compare"),
        ([{}], [{}], "nothing to compare"),
    ],
)
def test_the_first_difference_is_named(expected, actual, message):
    with pytest.raises(AssertionError, match=message):
        assert_runs_match(expected, actual)


def test_tolerance_and_choice_of_names():
    expected, actual = [{"loss": 1.0, "time": 1}], [{"loss": tf.constant([1.01]), "time": 2}]
    assert_runs_match(expected, actual, names=["loss"], rtol=0.02)
    with pytest.raises(AssertionError, match="step 1"):
        assert_runs_match(expected, actual, names=["loss"])
    with pytest.raises(TypeError, match="one entry for each step"):
        assert_runs_match({"loss": [1.0]}, actual)
