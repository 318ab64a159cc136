"""Properties of the order of calls, under each loop and through each adapter."""

import contextlib
import functools

import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from compat import train
from compat.callbacks import as_hook, as_keras_callback, as_paddle_callback
from tests.callbacks.support import (
    HookRecorder,
    KerasRecorder,
    NativeLoop,
    PaddleRecorder,
    fit,
    keras_model,
    paddle_model,
)

RECORDERS = {"hook": HookRecorder, "keras": KerasRecorder, "paddle": PaddleRecorder}
ADAPTERS = {"hook": as_hook, "keras": as_keras_callback, "paddle": as_paddle_callback}
STYLES = st.sampled_from(list(RECORDERS))
HOSTS = pytest.mark.parametrize("host", list(RECORDERS))
ERRORS = [KeyError, KeyboardInterrupt, lambda: tf.errors.InternalError(None, None, "failed")]
few = settings(max_examples=15)


@functools.cache
def loop_of(host):
    """One model serves all examples, which also shows that a failed run leaves it usable."""
    return {"hook": NativeLoop, "keras": keras_model, "paddle": paddle_model}[host]()


def drive(host, listed, epochs, validate):
    """Runs three steps an epoch, and returns how many were taken."""
    loop = loop_of(host)
    before = int(loop.optimizer.iterations.numpy())
    if host == "hook":
        scores = (lambda: {"loss": 1.0}) if validate else None
        loop.run([as_hook(listed, steps_per_epoch=3, validate=scores)], limit=3 * epochs)
    else:
        fit(loop, [ADAPTERS[host](listed)], epochs, validate)
    return int(loop.optimizer.iterations.numpy()) - before


def still_open(events):
    """Asserts that each end closes the latest begin, and returns the begins that are left."""
    stack = []
    for name, index in events:
        span, _, edge = name.rpartition("_")
        if edge == "begin":
            stack.append((span, index))
        else:
            assert stack.pop() == (span, index)
    return stack


def whole_sequence(style, epochs, validate):
    if style == "hook":
        return ["begin", "after_create_session", *["before_run", "after_run"] * 3 * epochs, "end"]
    phase = "test" if style == "keras" else "eval"
    scoring = [f"{phase}_{e}" for e in ("begin", "batch_begin", "batch_end", "end")] * validate
    ending = [*scoring, "epoch_end"] if style == "keras" else ["epoch_end", *scoring]
    epoch = ["epoch_begin", *["train_batch_begin", "train_batch_end"] * 3, *ending]
    return ["train_begin", *epoch * epochs, "train_end"]


@HOSTS
@few
@given(st.lists(STYLES, min_size=1, max_size=4), st.integers(1, 2), st.booleans())
def test_each_style_gets_its_own_sequence_in_list_order(host, styles, epochs, validate):
    journal = []
    listed = [RECORDERS[style](journal) for style in styles]

    drive(host, listed, epochs, validate)

    for style, recorder in zip(styles, listed):
        assert recorder.names == whole_sequence(style, epochs, validate)
    for names in [("before_run", "train_batch_begin"), ("after_run", "train_batch_end")]:
        assert [who for who, name in journal if name in names] == listed * 3 * epochs


@HOSTS
@few
@given(st.lists(STYLES, max_size=2), STYLES, st.integers(0, 12), st.booleans())
def test_after_a_stop_request_the_step_finishes_and_events_nest(host, styles, style, nth, validate):
    stopper = RECORDERS[style](nth=nth)
    listed = [stopper, *(RECORDERS[each]() for each in styles)]

    steps = drive(host, listed, 2, validate)

    for recorder in listed:
        if isinstance(recorder, HookRecorder):
            run = ["before_run", "after_run"] * steps
            assert recorder.names == ["begin", "after_create_session", *run, "end"]
        else:
            assert not still_open(recorder.events)
            assert recorder.names.count("train_batch_end") == steps
    names = stopper.names[: nth + 1]
    if names[-1].endswith("_run") or (style == "keras" and names[-1].startswith("train_batch")):
        assert steps == names.count("before_run") + names.count("train_batch_begin")
    elif style == "paddle":
        assert steps == 3 * max(names.count("epoch_begin"), 1)


@HOSTS
@few
@given(st.lists(STYLES, max_size=2), STYLES, st.integers(0, 7), st.sampled_from(ERRORS), st.data())
def test_nothing_is_called_after_an_error(host, styles, style, nth, make_error, data):
    journal, error = [], make_error()
    listed = [RECORDERS[each](journal) for each in styles]
    culprit = RECORDERS[style](journal, nth, error)
    listed.insert(data.draw(st.integers(0, len(listed))), culprit)

    with pytest.raises(type(error)):
        drive(host, listed, 1, False)

    assert journal[-1][0] is culprit
    assert len(culprit.events) == nth + 1


@pytest.mark.parametrize("host", ["keras", "paddle"])
@few
@given(
    st.integers(2, 10),
    st.sampled_from([StopIteration(), tf.errors.OutOfRangeError(None, None, "")]),
)
def test_end_of_input_from_a_hook_ends_training_cleanly(host, nth, error):
    hook = HookRecorder(nth=nth, error=error)

    steps = drive(host, [hook], 2, False)

    assert steps == (nth - 1) // 2
    assert hook.names[nth + 1 :] == ["end"]


@pytest.mark.parametrize("make", [keras_model, paddle_model])
def test_failed_step_skips_after_run_and_end(make):
    def loss(y_true, y_pred):
        return tf.debugging.check_numerics(y_pred / 0.0, "loss")

    model, hook = make(), HookRecorder(fetches="loss")
    (getattr(model, "prepare", None) or model.compile)("sgd", loss)
    adapt = as_keras_callback if make is keras_model else as_paddle_callback

    with pytest.raises(tf.errors.InvalidArgumentError, match="loss"):
        fit(model, [adapt(hook)])

    assert hook.names == ["begin", "after_create_session", "before_run"]


@HOSTS
@few
@given(
    st.lists(STYLES, min_size=1, max_size=3), st.integers(1, 2), st.booleans(), st.integers(0, 20)
)
def test_round_trip_keeps_the_sequence(host, route, count, validate, nth):
    direct, travelled = ([RECORDERS[host](nth=nth) for _ in range(count)] for _ in range(2))
    adapted = functools.reduce(lambda inner, style: ADAPTERS[style](inner), route, travelled)

    drive(host, direct, 2, validate)
    drive(host, adapted, 2, validate)

    assert [each.events for each in travelled] == [each.events for each in direct]


@few
@given(st.sampled_from(["keras", "paddle"]), st.integers(0, 7), st.none() | st.integers(1, 3))
def test_events_nest_when_a_session_closes_in_mid_epoch(style, steps, steps_per_epoch):
    recorder = RECORDERS[style]()

    loop_of("hook").run([as_hook(recorder, steps_per_epoch=steps_per_epoch)], limit=steps)

    assert not still_open(recorder.events)
    assert recorder.names.count("epoch_end") == -(-steps // (steps_per_epoch or 99))


def test_step_that_is_tried_again_after_recovery_is_one_batch(graph):
    failures = [tf.errors.AbortedError(None, None, "preempted")]

    class Preempt(train.SessionRunHook):
        def before_run(self, run_context):
            with contextlib.suppress(IndexError):
                raise failures.pop()

    recorder, loss = PaddleRecorder(), tf.constant(1.0, name="loss")
    with train.MonitoredSession(hooks=[as_hook(recorder), Preempt()]) as session:
        session.run(loss)

    assert not still_open(recorder.events)
    assert recorder.names[:3] == ["train_begin", "epoch_begin", "train_batch_begin"]
