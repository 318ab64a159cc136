"""The call-order guarantees, over random hooks, stops and failures, for every kind of step."""

import itertools
from dataclasses import dataclass, field

import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from compat import train
from compat.train.loop.hook_loop import HookLoop
from compat.train.sessions.monitored import _MonitoredSession
from tests.train.drivers import DRIVERS, Job

ERRORS = {
    "ValueError": ValueError,
    "KeyboardInterrupt": KeyboardInterrupt,
    "StopIteration": StopIteration,
    "OutOfRangeError": lambda: tf.errors.OutOfRangeError(None, None, "on purpose"),
    "AbortedError": lambda: tf.errors.AbortedError(None, None, "on purpose"),
    "UnavailableError": lambda: tf.errors.UnavailableError(None, None, "on purpose"),
}
END_OF_INPUT = {"StopIteration", "OutOfRangeError"}
PREEMPTION = {"AbortedError", "UnavailableError"}
POINTS = ["begin", "created", "before", "step", "after", "end"]

requests = st.none() | st.recursive(
    st.sampled_from(["ticks:0", "negated:0"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.tuples(inner)
        | st.dictionaries(st.sampled_from("ab"), inner)
    ),
    max_leaves=3,
)


@dataclass
class Scenario:
    """`fault` and `stop` are (point, hook, which call there), and a fault also names its error."""

    hooks: list
    steps: int
    fault: tuple | None
    stop: tuple | None
    events: list = field(default_factory=list)
    wrong_values: list = field(default_factory=list)

    def reach(self, point, hook, run_context=None):
        self.events.append((point, hook))
        here = (point, hook, self.events.count((point, hook)))
        if here == self.stop:
            run_context.request_stop()
        if self.fault and here == self.fault[:3]:
            raise ERRORS[self.fault[3]]()


@st.composite
def scenarios(draw):
    kinds = st.sampled_from([train.SessionRunHook, tf.compat.v1.train.SessionRunHook])
    hooks = draw(
        st.lists(
            st.tuples(kinds, st.lists(requests, min_size=1, max_size=2)), min_size=1, max_size=3
        )
    )
    steps = draw(st.integers(1, 4))
    some_hook, some_step = st.integers(0, len(hooks) - 1), st.integers(1, steps)
    fault = None
    if draw(st.integers(0, 4)):
        point = draw(st.sampled_from(POINTS))
        call = draw(some_step) if point in ("before", "step", "after") else 1
        # Within a graph, Python's exceptions arrive as the nearest of TensorFlow's.
        errors = ["ValueError", "StopIteration"] if point == "step" else list(ERRORS)
        fault = (
            point,
            None if point == "step" else draw(some_hook),
            call,
            draw(st.sampled_from(errors)),
        )
    stop = draw(st.none() | st.tuples(st.sampled_from(["before", "after"]), some_hook, some_step))
    return Scenario(hooks, steps, fault, stop)


def make_hook(scenario, job, index):
    base, asks = scenario.hooks[index]
    asks = itertools.cycle(asks)

    class Hook(base):
        def begin(self):
            scenario.reach("begin", index)
            assert not tf.compat.v1.get_default_graph().finalized

        def after_create_session(self, session, coord):
            scenario.reach("created", index)
            assert session.graph.finalized

        def before_run(self, run_context):
            scenario.reach("before", index, run_context)
            self.asked = next(asks)
            return None if self.asked is None else train.SessionRunArgs(self.asked)

        def after_run(self, run_context, run_values):
            values = {"ticks:0": job.ticks, "negated:0": -job.ticks, None: None}
            if run_values.results != tf.nest.map_structure(values.get, self.asked):
                scenario.wrong_values.append((self.asked, run_values.results))
            scenario.reach("after", index, run_context)

        def end(self, session):
            scenario.reach("end", index)

    return Hook()


def expected(scenario, restarts_count):
    """The guarantees, written as the events that they allow, and whether the run raises."""
    script = Scenario(scenario.hooks, scenario.steps, scenario.fault, scenario.stop)
    everyone = range(len(scenario.hooks))

    class Context:
        stopped = False

        def request_stop(self):
            self.stopped = True

    def passes(*points, context=None):
        try:
            for point in points:
                for hook in [None] if point == "step" else everyone:
                    script.reach(point, hook, context)
        except BaseException:
            return False
        return True

    error = scenario.fault and scenario.fault[3]
    if not passes("begin"):
        return script.events, True
    if not passes("created") and not (error in PREEMPTION and passes("created")):
        return script.events, True
    done = 0
    while done < scenario.steps:
        context = Context()
        if passes("before", "step", "after", context=context):
            done += 1
            if context.stopped:
                break
        elif error in PREEMPTION:
            passes("created")
            done = 0 if restarts_count else done
        elif error in END_OF_INPUT:
            break
        else:
            return script.events, True
    return script.events, not passes("end")


def check(driver, scenario):
    job = Job(lambda: scenario.reach("step", None))
    hooks = [make_hook(scenario, job, index) for index in range(len(scenario.hooks))]
    raised = False
    try:
        DRIVERS[driver](job, hooks, scenario.steps)
    except (ValueError, KeyboardInterrupt, StopIteration, tf.errors.OpError):
        raised = True
    # Without a checkpoint, an Estimator's global step starts again with its session.
    assert (scenario.events, raised) == expected(scenario, restarts_count=driver == "estimator")
    assert not scenario.wrong_values


@pytest.mark.parametrize("driver", DRIVERS)
@settings(max_examples=80)
@given(scenarios())
def test_hooks_are_called_as_guaranteed(driver, scenario):
    check(driver, scenario)


def reverse_after_run(monkeypatch):
    real = HookLoop._call_after_run

    def broken(self, step, outputs, ringing):
        for index in reversed(self._schedule.awake):
            with monkeypatch.context() as patch:
                patch.setattr(self._schedule, "awake", [index])
                real(self, step, outputs, ringing)

    monkeypatch.setattr(HookLoop, "_call_after_run", broken)


def always_call_end(monkeypatch):
    real = _MonitoredSession._close
    monkeypatch.setattr(
        _MonitoredSession, "_close", lambda self, call_end: real(self, call_end=True)
    )


def ignore_stop_requests(monkeypatch):
    monkeypatch.setattr(train.SessionRunContext, "request_stop", lambda self: None)


def hand_out_stale_values(monkeypatch):
    real, seen = HookLoop.close_step, {}

    def broken(self, step, outputs):
        return real(self, step, seen.setdefault((self, repr(step.fetches)), outputs))

    monkeypatch.setattr(HookLoop, "close_step", broken)


@pytest.mark.parametrize(
    "sabotage", [reverse_after_run, always_call_end, ignore_stop_requests, hand_out_stale_values]
)
def test_the_property_notices_a_broken_loop(monkeypatch, sabotage):
    sabotage(monkeypatch)
    prop = settings(max_examples=80, phases=["generate"])(
        given(scenarios())(lambda scenario: check("eager", scenario))
    )
    with pytest.raises(AssertionError):
        prop()
