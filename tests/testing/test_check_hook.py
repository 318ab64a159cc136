import sys

import pytest
import tensorflow as tf

from compat import train
from compat.testing import check_hook

QUICK = {"drivers": ["graph", "eager"], "max_examples": 5}


class Watcher(train.SessionRunHook):
    def __init__(self, react):
        self.react = react
        self.seen = []

    def before_run(self, run_context):
        return train.SessionRunArgs("loss:0")

    def after_run(self, run_context, run_values):
        self.react(self, run_context, run_values.results)


def stop_on_a_rise(hook, context, loss):
    hook.seen.append(loss)
    if loss > min(hook.seen):
        context.request_stop()


@pytest.mark.parametrize(
    "make_hook",
    [lambda: Watcher(stop_on_a_rise), lambda: tf.compat.v1.train.StopAtStepHook(num_steps=3)],
    ids=["own", "TensorFlow's"],
)
def test_portable_hook_passes_under_every_driver(make_hook):
    made = []
    check_hook(lambda: made.append(make_hook()) or made[-1], max_examples=2)
    assert len(made) == 6 * 3


@pytest.mark.parametrize(
    ("effect", "message"),
    [
        (lambda hook, context: hook.seen.append(1), r"hook\['seen'\] has 1 items, expected 0"),
        (lambda hook, context: print("eager"), "printed lines has 1 items"),
        (lambda hook, context: context.request_stop(), "the number of steps is 1, expected 2"),
        (lambda hook, context: 1 / 0, "ended with ZeroDivisionError"),
    ],
    ids=["state", "output", "stop", "error"],
)
def test_a_difference_is_reported_on_a_small_job(effect, message):
    def react(hook, context, loss):
        if callable(context.original_args.fetches):
            effect(hook, context)

    with pytest.raises(AssertionError, match=rf"'eager'.*Job\(targets=\(0,( 0)?\).*{message}"):
        check_hook(lambda: Watcher(react), **QUICK)


def test_observe_chooses_what_is_compared():
    def react(hook, context, loss):
        hook.seen.append(loss)
        hook.kind = type(context.session).__name__

    check_hook(lambda: Watcher(react), observe=lambda hook: hook.seen, **QUICK)
    with pytest.raises(AssertionError, match=r"observe\(hook\) is"):
        check_hook(lambda: Watcher(react), observe=lambda hook: hook.kind, **QUICK)


def test_an_error_under_every_driver_passes_only_if_it_is_meant():
    def react(hook, context, loss):
        raise FloatingPointError

    check_hook(lambda: Watcher(react), raises=FloatingPointError, **QUICK)
    with pytest.raises(AssertionError, match=r"'graph'.*FloatingPointError"):
        check_hook(lambda: Watcher(react), **QUICK)


def test_misuse_names_the_way_out(monkeypatch):
    with pytest.raises(TypeError, match="lambda: Watcher"):
        check_hook(Watcher(None))
    with pytest.raises(ValueError, match="two or more of"):
        check_hook(train.SessionRunHook, drivers=["graph", "torch"])
    with tf.Graph().as_default(), pytest.raises(RuntimeError, match="needs eager"):
        check_hook(train.SessionRunHook)
    monkeypatch.setitem(sys.modules, "hypothesis", None)
    monkeypatch.setitem(sys.modules, "hypothesis.strategies", None)
    with pytest.raises(ImportError, match=r"tf-compat\[testing\]"):
        check_hook(train.SessionRunHook)


@pytest.mark.parametrize("disabled", ["", "all"])
def test_fetching_the_global_step_with_the_step_is_found_to_differ(monkeypatch, disabled):
    monkeypatch.setenv("TF_COMPAT_DISABLE", disabled)

    class Counter(Watcher):
        def before_run(self, run_context):
            return train.SessionRunArgs(tf.compat.v1.train.get_global_step())

    def keep(hook, context, step):
        hook.seen.append(step)

    with pytest.raises(AssertionError, match=r"hook\['seen'\]\[\d+\] is"):
        check_hook(lambda: Counter(keep), **QUICK)
