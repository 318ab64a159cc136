"""Hooks that stop training by the evaluations so far, on every task of a cluster."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable

import tensorflow as tf

from compat import train
from compat._types import SessionLike
from compat.estimator.estimator import Estimator
from compat.estimator.jobs.history import read_eval_metrics
from compat.runtime.logs import logger
from compat.train import checkpoints
from compat.train.hooks.timer import next_due
from compat.train.loop.schedule import Alarm, GlobalStepHook

v1 = tf.compat.v1

_Series = list[tuple[int, float]]
_SIGNAL = "signal_early_stopping/STOP"
_TOO_FEW_CHECKS = (
    "its timer was not due in time. Pass a smaller run_every_secs (the default is 60), or "
    "run_every_secs=None and a smaller run_every_steps."
)
_TOO_FEW_EVALUATIONS = (
    "too few evaluations came before the end. One needs a new checkpoint (RunConfig's "
    "save_checkpoints_steps or save_checkpoints_secs), and EvalSpec's throttle_secs (the default "
    "is 600) to have passed. Lower those, or give EvalSpec every_n_steps."
)


def make_early_stopping_hook(
    estimator: Estimator,
    should_stop_fn: Callable[[], bool],
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> train.SessionRunHook:
    """Returns a hook that stops training once `should_stop_fn()` is true.

    The chief calls the function after its first step and then at the given interval. The other
    workers stop when it has said so. If training ends without that interval having passed, or
    without the evaluations that a `stop_if_*` hook needs, the hook warns that it could not act.

    Args:
        estimator: The one that is trained.
        should_stop_fn: Takes no arguments.
        run_every_secs, run_every_steps: The interval. Exactly one must be None.

    Raises:
        TypeError: `estimator` is no `Estimator`.
        ValueError: Both intervals are set, or neither.
    """
    _check_estimator(estimator)
    if run_every_secs is not None and run_every_steps is not None:
        raise ValueError(
            f"Only one of run_every_secs and run_every_steps may be set, given: {run_every_secs} "
            f"and {run_every_steps}. Pass run_every_secs=None to count in steps."
        )
    if not estimator.config.is_chief:
        return _FollowerHook(estimator)
    timer = train.SecondOrStepTimer(run_every_secs, run_every_steps)
    return _DecidingHook(estimator, should_stop_fn, timer)


def stop_if_higher_hook(
    estimator: Estimator,
    metric_name: str,
    threshold: float,
    eval_dir: str | None = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> train.SessionRunHook:
    """Returns a hook that stops training once an evaluation has a metric above `threshold`.

    Args:
        estimator, run_every_secs, run_every_steps: As for `make_early_stopping_hook`.
        metric_name: A key of the evaluations' results. If it does not appear, the hook warns.
        threshold: The value to pass.
        eval_dir: Where the evaluations' summaries are. By default, `estimator.eval_dir()`.
        min_steps: Evaluations before this global step do not count.
    """
    rule = _Rule(estimator, metric_name, eval_dir, min_steps, _crossed(threshold, 1))
    return make_early_stopping_hook(estimator, rule, run_every_secs, run_every_steps)


def stop_if_lower_hook(
    estimator: Estimator,
    metric_name: str,
    threshold: float,
    eval_dir: str | None = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> train.SessionRunHook:
    """Returns a hook that stops training once an evaluation has a metric below `threshold`.

    Args:
        estimator, metric_name, threshold, eval_dir, min_steps, run_every_secs, run_every_steps: As
            for `stop_if_higher_hook`.
    """
    rule = _Rule(estimator, metric_name, eval_dir, min_steps, _crossed(threshold, -1))
    return make_early_stopping_hook(estimator, rule, run_every_secs, run_every_steps)


def stop_if_no_increase_hook(
    estimator: Estimator,
    metric_name: str,
    max_steps_without_increase: int,
    eval_dir: str | None = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
    *,
    min_delta: float = 0,
) -> train.SessionRunHook:
    """Returns a hook that stops training once a metric has stopped rising.

    Args:
        max_steps_without_increase: How many steps after the best evaluation to give up.
        min_delta: A rise must exceed this to count.
        estimator, metric_name, eval_dir, min_steps, run_every_secs, run_every_steps: As for
            `stop_if_higher_hook`.

    Raises:
        ValueError: `min_delta` is negative.
    """
    stalled = _stalled(max_steps_without_increase, min_delta, 1)
    rule = _Rule(estimator, metric_name, eval_dir, min_steps, stalled, needs=2)
    return make_early_stopping_hook(estimator, rule, run_every_secs, run_every_steps)


def stop_if_no_decrease_hook(
    estimator: Estimator,
    metric_name: str,
    max_steps_without_decrease: int,
    eval_dir: str | None = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
    *,
    min_delta: float = 0,
) -> train.SessionRunHook:
    """Returns a hook that stops training once a metric has stopped falling.

    Args:
        max_steps_without_decrease: How many steps after the best evaluation to give up.
        min_delta: A fall must exceed this to count.
        estimator, metric_name, eval_dir, min_steps, run_every_secs, run_every_steps: As for
            `stop_if_higher_hook`.

    Raises:
        ValueError: `min_delta` is negative.
    """
    stalled = _stalled(max_steps_without_decrease, min_delta, -1)
    rule = _Rule(estimator, metric_name, eval_dir, min_steps, stalled, needs=2)
    return make_early_stopping_hook(estimator, rule, run_every_secs, run_every_steps)


def make_stop_at_checkpoint_step_hook(
    estimator: Estimator, last_step: int, wait_after_file_check_secs: float = 30
) -> train.SessionRunHook:
    """Returns a hook that stops the chief at a step, and other workers once that is saved.

    Args:
        estimator: The one that is trained.
        last_step: The global step at which to stop.
        wait_after_file_check_secs: How long a worker pauses after finding no such checkpoint.
    """
    if estimator.config.is_chief:
        return train.StopAtStepHook(last_step=last_step)
    return _StopAtCheckpointHook(estimator.model_dir, last_step, wait_after_file_check_secs)


def _check_estimator(estimator: object) -> None:
    if not isinstance(estimator, Estimator):
        raise TypeError(f"estimator must be an Estimator, given: {estimator!r}.")


def _crossed(threshold: float, sign: int) -> Callable[[_Series], bool]:
    return lambda series: any(sign * value > sign * threshold for _, value in series)


def _stalled(patience: int, min_delta: float, sign: int) -> Callable[[_Series], bool]:
    if not min_delta >= 0:
        raise ValueError(f"min_delta is the size of an improvement, so >= 0, given: {min_delta}.")

    def stalled(series: _Series) -> bool:
        best, best_step = -math.inf, series[0][0]
        for step, value in series:
            if sign * value > best + min_delta:
                best, best_step = sign * value, step
            if step - best_step >= patience:
                return True
        return False

    return stalled


class _Rule:
    """Applies a test to one metric's history, and warns if there is no such metric.

    `needs` is the number of evaluations without which the test has nothing to go by.
    """

    def __init__(
        self,
        estimator: Estimator,
        metric: str,
        eval_dir: str | None,
        min_steps: int,
        test: Callable[[_Series], bool],
        needs: int = 1,
    ) -> None:
        _check_estimator(estimator)
        self._needs = needs
        self._seen: _Series = []
        self._metric = metric
        self._directory = os.fspath(eval_dir or estimator.eval_dir())
        self._min_steps = min_steps
        self._test = test
        self._warned = False

    def __call__(self) -> bool:
        self._seen = self.series(ended=False)
        series = [point for point in self._seen if point[0] >= self._min_steps]
        return bool(series) and self._test(series)

    def obstacle(self, first_step: int, last_step: int) -> str | None:
        """What kept the rule from ever judging the training between these steps, if anything."""
        series = self.series(ended=True)

        def suffices(points: _Series) -> bool:
            return len(points) >= self._needs and points[-1][0] > first_step

        if not series or series[-1][0] <= first_step:
            return None  # the program evaluates between its calls of `train`
        if not suffices([point for point in series if point[0] < last_step]):
            return _TOO_FEW_EVALUATIONS
        return None if suffices(self._seen) else _TOO_FEW_CHECKS

    def series(self, *, ended: bool) -> _Series:
        history = read_eval_metrics(self._directory)
        series = [(step, m[self._metric]) for step, m in history.items() if self._metric in m]
        if not series and (history or ended) and not self._warned:
            self._warned = True
            logger.warning(
                "Early stopping waits for the metric %r, which has not appeared in %s. The metrics "
                "there are %s. For a named evaluation, pass eval_dir=estimator.eval_dir(name).",
                self._metric,
                self._directory,
                sorted({name for metrics in history.values() for name in metrics}),
            )
        return series


def _signal(estimator: Estimator | None = None) -> tf.Variable:
    """The variable through which the chief stops the others. Several hooks share it."""
    for variable in v1.global_variables() + v1.local_variables():
        if variable.name == f"{_SIGNAL}:0":
            return variable
    # A run that began without early stopping has no such variable to restore.
    fresh = estimator is None or estimator.latest_checkpoint() is None
    saved = fresh or (estimator is not None and _SIGNAL in estimator.get_variable_names())
    key = v1.GraphKeys.GLOBAL_VARIABLES if saved else v1.GraphKeys.LOCAL_VARIABLES
    with v1.get_default_graph().name_scope(None):
        return v1.Variable(
            False, trainable=False, collections=[key], name=_SIGNAL, use_resource=True
        )


class _DecidingHook(GlobalStepHook):
    """Frameworks derive from this and `_FollowerHook`, so the members keep their old names."""

    _first_step = _checks = 0
    _fired = _warned = False

    def __init__(
        self,
        estimator: Estimator | None,
        should_stop: Callable[[], bool],
        timer: train.SecondOrStepTimer,
    ) -> None:
        self._estimator = estimator
        self._should_stop_fn = should_stop
        self._timer = timer

    def begin(self) -> None:
        super().begin()
        self._timer.reset()
        self._stop_var = _signal(self._estimator)
        self._lower, self._stop_op = (self._stop_var.assign(value).op for value in (False, True))

    def after_create_session(self, session: SessionLike, coord: tf.train.Coordinator) -> None:
        session.run(self._lower)
        if self._timer.last_triggered_step() is None:  # and not a session that replaces a lost one
            self._first_step = int(session.run(self._global_step_tensor))
            self._checks, self._fired = 0, False

    def end(self, session: SessionLike) -> None:
        first, last = self._first_step, int(session.run(self._global_step_tensor))
        if isinstance(self._should_stop_fn, _Rule):
            obstacle = self._should_stop_fn.obstacle(first, last)
        else:
            obstacle = _TOO_FEW_CHECKS if self._checks == 1 else None
        if obstacle and last > first + 1 and not (self._fired or self._warned):
            self._warned = True
            logger.warning(
                "Early stopping had no chance to act from step %d to %d: %s", first, last, obstacle
            )

    def _alarm(self) -> Alarm | None:
        return next_due(self._timer)

    def _wake(self, run_context: train.SessionRunContext) -> None:
        step = run_context.session.run(self._global_step_tensor)
        if self._timer.should_trigger_for_step(step):
            self._timer.update_last_triggered_step(step)
            self._checks += 1
            if self._should_stop_fn():
                self._fired = True
                logger.info("Requesting early stopping at global step %d", step)
                run_context.session.run(self._stop_op)
                run_context.request_stop()


class _FollowerHook(train.SessionRunHook):
    def __init__(self, estimator: Estimator | None = None) -> None:
        self._estimator = estimator

    def begin(self) -> None:
        self._stop_var = _signal(self._estimator)

    def before_run(self, run_context: train.SessionRunContext) -> train.SessionRunArgs:
        return train.SessionRunArgs(self._stop_var)

    def after_run(
        self, run_context: train.SessionRunContext, run_values: train.SessionRunValues
    ) -> None:
        if run_values.results:
            logger.info("Early stopping requested, suspending run.")
            run_context.request_stop()


class _StopAtCheckpointHook(GlobalStepHook):
    def __init__(
        self, model_dir: str, last_step: int, wait_after_file_check_secs: float = 30
    ) -> None:
        if last_step is None:
            raise ValueError("last_step must be a step number, but it is None.")
        self._model_dir = model_dir
        self._last_step = last_step
        self._wait_secs = wait_after_file_check_secs

    def _alarm(self) -> Alarm | None:
        return Alarm(step=self._last_step)

    def _wake(self, run_context: train.SessionRunContext) -> None:
        if run_context.session.run(self._global_step_tensor) < self._last_step:
            return
        if checkpoints.latest_step(self._model_dir) >= self._last_step:
            run_context.request_stop()
        else:
            time.sleep(self._wait_secs)
