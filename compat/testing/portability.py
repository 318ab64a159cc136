"""Searches for a job on which a hook behaves differently under two loops."""

from __future__ import annotations

import contextlib
import copy
import io
import numbers
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from types import ModuleType
from typing import Any

import numpy as np
import tensorflow as tf

from compat.testing.comparison import difference
from compat.testing.drivers import DRIVERS, KERNEL, RUNNERS, Job
from compat.testing.recording import RecordingHook
from compat.train import SessionRunContext, SessionRunValues

Errors = type[BaseException] | tuple[type[BaseException], ...]


def check_hook(
    make_hook: Callable[[], Any],
    *,
    observe: Callable[[Any], Any] | None = None,
    drivers: Iterable[str] = DRIVERS,
    raises: Errors = (),
    max_examples: int = 10,
    max_steps: int = 12,
) -> None:
    """Asserts that a hook behaves the same under every driver, on jobs that Hypothesis draws.

    Each job offers the tensor `loss:0`, the global step and the variable `dense/kernel`. The losses
    rise and fall, and another hook may stop the job early. The hook must let the job take the same
    steps, print the same text, and end with the same public attributes, as far as these hold
    numbers, text and arrays. The same jobs are drawn on every run.

    Args:
        make_hook: Returns a new hook. A class will do.
        observe: Given the hook after a job, returns what to compare in place of its attributes and
            its printed text. A hook that keeps times, or only private state, needs it.
        drivers: Two or more of `DRIVERS`. The first is the reference.
        raises: Exceptions that the hook is meant to raise, and must then raise under every driver.
        max_examples: How many jobs to try.
        max_steps: The longest job, which is always tried.

    Raises:
        AssertionError: Names the driver, the difference and the smallest job found that shows it.
        ImportError: Hypothesis is not installed.
    """
    __tracebackhide__ = True
    try:
        import hypothesis.strategies
    except ImportError as error:
        raise ImportError(
            "compat.testing.check_hook needs Hypothesis: pip install 'tf-compat[testing]'"
        ) from error
    names = [drivers] if isinstance(drivers, str) else list(drivers)
    _check_arguments(make_hook, names, max_steps)
    failures: list[AssertionError] = []

    def agrees(job: Job) -> None:
        try:
            reference = _behaviour(names[0], job, make_hook, observe, raises)
            for name in names[1:]:
                _compare(reference, _behaviour(name, job, make_hook, observe, raises), job)
        except AssertionError as failure:
            failures.append(failure)
            raise

    settings = hypothesis.settings(
        max_examples=max_examples,
        derandomize=True,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
    )
    try:
        settings(hypothesis.given(_jobs(hypothesis.strategies, max_steps))(agrees))()
    except hypothesis.errors.Flaky:
        raise AssertionError(
            f"{failures[-1]}\nThis does not happen every time. The hook may depend on the clock, "
            "or fetch a variable that the same step updates; read that in after_run, with "
            "run_context.session.run(variable)."
        ) from None
    agrees(Job(tuple(5 * step % 7 - 3 for step in range(max_steps))))


def _check_arguments(make_hook: object, drivers: list[str], max_steps: int) -> None:
    if not callable(make_hook):
        raise TypeError(
            "Each run needs a new hook, so pass a class or a function, as in "
            f"check_hook(lambda: {type(make_hook).__name__}(...))."
        )
    if len(set(drivers)) < 2 or not set(drivers) <= set(DRIVERS):
        raise ValueError(f"drivers must be two or more of {DRIVERS}, not {drivers}.")
    if max_steps < 1:
        raise ValueError(f"max_steps must be at least 1, not {max_steps}.")
    if not tf.executing_eagerly():
        raise RuntimeError(
            "check_hook needs eager execution. Call it outside any graph, in a process that has "
            "not imported compat.v1, and base the hook on compat.train.SessionRunHook."
        )


def _jobs(strategies: ModuleType, max_steps: int) -> Any:
    @strategies.composite
    def jobs(draw: Callable[..., Any]) -> Job:
        epochs = draw(strategies.integers(1, min(3, max_steps)))
        length = draw(strategies.integers(1, max_steps // epochs))
        targets = draw(strategies.tuples(*[strategies.integers(-8, 8)] * length))
        stop_after = draw(strategies.none() | strategies.integers(1, length * epochs))
        return Job(targets, epochs, stop_after)

    return jobs()


class _Witness(RecordingHook):
    """Records the job from behind the hook under test, and stops it when the job says so."""

    def __init__(self, job: Job) -> None:
        super().__init__(["loss", "global_step", KERNEL])
        self._stop_after = job.stop_after

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        super().after_run(run_context, run_values)
        if len(self.steps) == self._stop_after:
            run_context.request_stop()


def _behaviour(
    driver: str,
    job: Job,
    make_hook: Callable[[], Any],
    observe: Callable[[Any], object] | None,
    raises: Errors,
) -> tuple[str, dict[str, Any]]:
    hooks, witness, printed, raised = [], _Witness(job), io.StringIO(), None

    def make_hooks() -> list[Any]:
        hooks.append(make_hook())
        return [*hooks, witness]

    try:
        with contextlib.redirect_stdout(printed):
            RUNNERS[driver](job, make_hooks)
    except raises as error:
        if not hooks:
            raise
        raised = type(error).__name__
    except Exception as error:
        raise AssertionError(
            f"Under the driver {driver!r}, {job} ended with {type(error).__name__}: {error}"
        ) from error
    seen: dict[str, Any] = {"the exception": raised, "the number of steps": len(witness.steps)}
    seen |= {"steps": witness.steps, "events": witness.events}
    if observe is not None:
        return driver, {**seen, "observe(hook)": copy.deepcopy(observe(hooks[0]))}
    attributes = getattr(hooks[0], "__dict__", {}).items()
    state = {name: _data(value) for name, value in attributes if not name.startswith("_")}
    return driver, {**seen, "hook": state, "printed lines": printed.getvalue().splitlines()}


def _data(value: object) -> object:
    """Keeps numbers, text and arrays. Tensors, sessions and the like differ by their nature."""
    if isinstance(value, Mapping):
        return {key: _data(item) for key, item in value.items() if _data(key) is not None}
    if isinstance(value, (list, tuple, deque)):
        return [_data(item) for item in value]
    plain = isinstance(value, (numbers.Number, str, bytes, np.ndarray, np.generic))
    return copy.copy(value) if plain else None


def _compare(reference: tuple[str, Any], other: tuple[str, Any], job: Job) -> None:
    for name, want in reference[1].items():
        if found := difference(want, other[1][name], name, 1e-5, 1e-6, equal_nan=True):
            raise AssertionError(
                f"The hook behaves differently under {other[0]!r} than under {reference[0]!r}, "
                f"on {job}: {found}"
            )
