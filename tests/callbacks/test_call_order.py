"""Properties of the order of calls, for each style under each loop.

Set `CONFORMANCE_EXAMPLES` to try more than a few examples of each pair.
"""

import contextlib
import functools
import os

import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from compat import train
from compat.callbacks import as_hook, as_keras_callback, as_paddle_callback
from tests.callbacks.loops import EACH_STYLE, LOOPS, NativeSession
from tests.callbacks.support import (
    HookRecorder,
    KerasRecorder,
    PaddleRecorder,
    fit,
    keras_model,
    paddle_model,
)

RECORDERS = {"hook": HookRecorder, "keras": KerasRecorder, "paddle": PaddleRecorder}
ADAPTERS = {"hook": as_hook, "keras": as_keras_callback, "paddle": as_paddle_callback}
STYLES = st.sampled_from(list(RECORDERS))
ERRORS = [KeyError, KeyboardInterrupt, lambda: tf.errors.InternalError(None, None, "failed")]
few = settings(max_examples=int(os.environ.get("CONFORMANCE_EXAMPLES", "3")))


@functools.cache
def loop_of(kind):
    """One model serves all examples, which also shows that a failed run leaves it usable."""
    return kind()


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


@LOOPS
@EACH_STYLE
@few
@given(st.lists(STYLES, max_size=3), st.integers(1, 2), st.booleans())
def test_each_style_gets_its_own_sequence_in_list_order(kind, style, others, epochs, validate):
    journal, styles = [], [*others[:1], style, *others[1:]]
    listed = [RECORDERS[style](journal) for style in styles]

    loop_of(kind).run(listed, epochs, validate)

    for style, recorder in zip(styles, listed):
        assert recorder.names == whole_sequence(style, epochs, validate)
    for names in [("before_run", "train_batch_begin"), ("after_run", "train_batch_end")]:
        assert [who for who, name in journal if name in names] == listed * 3 * epochs


@LOOPS
@EACH_STYLE
@few
@given(st.lists(STYLES, max_size=2), st.integers(2, 12), st.booleans())
def test_after_a_stop_request_the_step_finishes_and_events_nest(kind, style, styles, nth, validate):
    stopper = RECORDERS[style](nth=nth)
    listed = [stopper, *(RECORDERS[each]() for each in styles)]

    steps = loop_of(kind).run(listed, 2, validate)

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


@LOOPS
@EACH_STYLE
@settings(max_examples=max(few.max_examples // 5, 1))
@given(st.permutations(list(RECORDERS)), st.permutations(ERRORS))
def test_nothing_is_called_after_an_error_at_any_event(kind, style, styles, errors):
    sequence = whole_sequence(style, 1, True)
    for nth in range(len(sequence)):
        journal, error = [], errors[nth % len(errors)]()
        listed = [RECORDERS[each](journal) for each in styles[:2]]
        culprit = RECORDERS[style](journal, nth, error)
        listed.insert(nth % 3, culprit)

        with pytest.raises(type(error)):
            loop_of(kind).run(listed, 1, True)

        assert journal[-1][0] is culprit
        assert culprit.names == sequence[: nth + 1]


@LOOPS
@few
@given(
    st.integers(2, 10),
    st.sampled_from([StopIteration(), tf.errors.OutOfRangeError(None, None, "")]),
)
def test_end_of_input_from_a_hook_ends_training_cleanly(kind, nth, error):
    hook = HookRecorder(nth=nth, error=error)

    steps = loop_of(kind).run([hook], 2, False)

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


@LOOPS
@few
@given(
    st.lists(STYLES, min_size=1, max_size=3), st.integers(1, 2), st.booleans(), st.integers(0, 20)
)
def test_round_trip_keeps_the_sequence(kind, route, count, validate, nth):
    direct, travelled = ([RECORDERS[kind.style](nth=nth) for _ in range(count)] for _ in range(2))
    adapted = functools.reduce(lambda inner, style: ADAPTERS[style](inner), route, travelled)

    loop_of(kind).run(direct, 2, validate)
    loop_of(kind).run(adapted, 2, validate)

    assert [each.events for each in travelled] == [each.events for each in direct]


@few
@given(st.sampled_from(["keras", "paddle"]), st.integers(0, 7), st.none() | st.integers(1, 3))
def test_events_nest_when_a_session_closes_in_mid_epoch(style, steps, steps_per_epoch):
    recorder = RECORDERS[style]()

    loop_of(NativeSession).loop.run(
        [as_hook(recorder, steps_per_epoch=steps_per_epoch)], limit=steps
    )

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
