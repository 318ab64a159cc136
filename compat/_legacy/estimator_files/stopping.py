"""What frameworks build their own rules for early stopping from."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import tensorflow as tf

from compat import train
from compat.estimator import Estimator
from compat.estimator.jobs import early_stopping, history


class _StopOnPredicateHook(early_stopping._DecidingHook):
    def __init__(
        self,
        should_stop_fn: Callable[[], bool],
        run_every_secs: float | None = 60,
        run_every_steps: int | None = None,
    ) -> None:
        if not callable(should_stop_fn):
            raise TypeError(f"should_stop_fn must be a function, given: {should_stop_fn!r}.")
        timer = train.SecondOrStepTimer(run_every_secs, run_every_steps)
        super().__init__(None, should_stop_fn, timer)


def _summaries(eval_dir: str) -> Iterator[tf.compat.v1.Event]:
    for path in history.matching(eval_dir, "*tfevents*"):
        yield from tf.compat.v1.train.summary_iterator(path)


def _stop_if_threshold_crossed_hook(
    estimator: Estimator,
    metric_name: str,
    threshold: float,
    higher_is_better: bool,
    eval_dir: str | None,
    min_steps: int,
    run_every_secs: float | None,
    run_every_steps: int | None,
) -> train.SessionRunHook:
    make = early_stopping.stop_if_lower_hook
    if higher_is_better:
        make = early_stopping.stop_if_higher_hook
    return make(
        estimator, metric_name, threshold, eval_dir, min_steps, run_every_secs, run_every_steps
    )


def _stop_if_no_metric_improvement_hook(
    estimator: Estimator,
    metric_name: str,
    max_steps_without_improvement: int,
    higher_is_better: bool,
    eval_dir: str | None,
    min_steps: int,
    run_every_secs: float | None,
    run_every_steps: int | None,
) -> train.SessionRunHook:
    make: Callable[..., train.SessionRunHook] = early_stopping.stop_if_no_decrease_hook
    if higher_is_better:
        make = early_stopping.stop_if_no_increase_hook
    patience = max_steps_without_improvement
    return make(
        estimator, metric_name, patience, eval_dir, min_steps, run_every_secs, run_every_steps
    )
