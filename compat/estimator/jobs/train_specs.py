"""`TrainSpec` and `EvalSpec`: the two halves of a training job, checked up front."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable
from typing import Any

from compat.estimator.config import arguments
from compat.estimator.jobs.exporters import Exporter

_TrainFields = collections.namedtuple("_TrainFields", "input_fn max_steps hooks saving_listeners")
_EvalFields = collections.namedtuple(
    "_EvalFields", "input_fn steps name hooks exporters start_delay_secs throttle_secs"
)


class TrainSpec(_TrainFields):
    """The arguments of `Estimator.train` for a job.

    Args:
        input_fn, hooks, saving_listeners: As for `Estimator.train`.
        max_steps: The global step at which the job ends. None sets no limit.

    Raises:
        TypeError: `input_fn` is no function, or a hook or listener is of another class.
        ValueError: `max_steps` is not positive.
    """

    def __new__(
        cls,
        input_fn: Callable[..., Any],
        max_steps: int | None = None,
        hooks: Iterable[Any] | None = None,
        saving_listeners: Iterable[Any] | None = None,
    ) -> TrainSpec:
        _check_input_fn(input_fn)
        arguments.check_positive("max_steps", max_steps)
        return super().__new__(
            cls,
            input_fn,
            max_steps,
            tuple(arguments.hook_list(hooks)),
            tuple(arguments.listener_list(saving_listeners)),
        )


class EvalSpec(_EvalFields):
    """The arguments of `Estimator.evaluate` for a job, with its timing and exporters.

    With `every_n_steps`, it runs at each multiple of that step, whatever `throttle_secs` says.

    Args:
        input_fn, steps, name, hooks: As for `Estimator.evaluate`.
        exporters: One `Exporter` or several, each asked after every evaluation.
        start_delay_secs: How long a cluster's evaluator waits before its first evaluation.
        throttle_secs: The least time from the start of one evaluation to the next.

    Raises:
        TypeError: An argument is of the wrong kind.
        ValueError: A count or a delay is out of range, or two exporters share a name.
    """

    every_n_steps: int | None = None

    def __new__(
        cls,
        input_fn: Callable[..., Any],
        steps: int | None = 100,
        name: str | None = None,
        hooks: Iterable[Any] | None = None,
        exporters: Exporter | Iterable[Exporter] | None = None,
        start_delay_secs: float = 120,
        throttle_secs: float = 600,
        *,
        every_n_steps: int | None = None,
    ) -> EvalSpec:
        _check_input_fn(input_fn)
        arguments.check_positive("steps", steps)
        if name is not None and not isinstance(name, str):
            raise TypeError(f"name must be a string, given: {name!r}.")
        delays = {"start_delay_secs": start_delay_secs, "throttle_secs": throttle_secs}
        for argument, seconds in delays.items():
            if seconds < 0:
                raise ValueError(f"Must specify {argument} >= 0, given: {seconds}.")
        hooks = tuple(arguments.hook_list(hooks))
        arguments.check_positive("every_n_steps", every_n_steps)
        spec = super().__new__(cls, input_fn, steps, name, hooks, _checked(exporters), **delays)
        spec.every_n_steps = every_n_steps
        return spec

    def _replace(self, **changes: Any) -> EvalSpec:
        every_n_steps = changes.pop("every_n_steps", self.every_n_steps)
        return EvalSpec(*super()._replace(**changes), every_n_steps=every_n_steps)


def _check_input_fn(input_fn: Any) -> None:
    if not callable(input_fn):
        raise TypeError(f"input_fn must be a function that builds the input, given: {input_fn!r}.")


def _checked(exporters: Exporter | Iterable[Exporter] | None) -> tuple[Exporter, ...]:
    listed = (exporters,) if isinstance(exporters, Exporter) else tuple(exporters or ())
    names = set()
    for exporter in listed:
        if not isinstance(exporter, Exporter):
            raise TypeError(
                f"exporters must be an Exporter or a list of them, given: {exporter!r}."
            )
        if not exporter.name or not isinstance(exporter.name, str):
            raise ValueError(f"An Exporter's name must be a string, given: {exporter.name!r}.")
        if exporter.name in names:
            raise ValueError(
                f"Two exporters are called {exporter.name!r} and would share a folder. Rename one."
            )
        names.add(exporter.name)
    return listed
