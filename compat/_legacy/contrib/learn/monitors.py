"""Monitors, which came before hooks, and the hook that runs them."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Mapping
from typing import Any

import tensorflow as tf

from compat import train
from compat._types import Fetch, InputFn
from compat.estimator import Estimator
from compat.estimator.config import arguments
from compat.runtime import Session
from compat.runtime.logs import logger

Outputs = Mapping[Fetch, Any]


class BaseMonitor:
    """Sees each step, numbered by the global step that it will reach."""

    _estimator: Any = None
    _max_steps: int | None = None
    _current_epoch: int | None = None
    _current_step: int | None = None

    @property
    def run_on_all_workers(self) -> bool:
        return False

    def set_estimator(self, estimator: Estimator) -> None:
        self._estimator = estimator

    def begin(self, max_steps: int | None = None) -> None:
        self._max_steps = max_steps

    def end(self, session: Session | None = None) -> None:
        self._current_step = None

    def epoch_begin(self, epoch: int) -> None:
        self._current_epoch = epoch

    def epoch_end(self, epoch: int) -> None:
        self._current_epoch = None

    def step_begin(self, step: int) -> list[Fetch]:
        """Returns the tensors, or their names, whose values `step_end` is to get."""
        self._current_step = step
        return []

    def step_end(self, step: int, output: Outputs) -> bool | None:
        """Returns whether training should stop."""
        self._current_step = None
        return False

    def post_step(self, step: int, session: Session) -> None:
        """Follows every monitor's `step_end`, and may use the session."""


class EveryN(BaseMonitor):
    """Calls its `every_n_` methods for the first steps, and then at an interval."""

    def __init__(self, every_n_steps: int = 100, first_n_steps: int = 1) -> None:
        self._every_n_steps = every_n_steps
        self._first_n_steps = first_n_steps
        self._last_active_step = 0
        self._last_successful_step: int | None = None
        self._active = False

    def every_n_step_begin(self, step: int) -> list[Fetch]:
        return []

    def every_n_step_end(self, step: int, outputs: Outputs) -> bool | None:
        return False

    def every_n_post_step(self, step: int, session: Session | None) -> None:
        """Is also called for the last step of all."""

    def step_begin(self, step: int) -> list[Fetch]:
        super().step_begin(step)
        due = step - self._last_active_step >= self._every_n_steps
        self._active = due or step <= self._first_n_steps or step == self._max_steps
        return self.every_n_step_begin(step) if self._active else []

    def step_end(self, step: int, output: Outputs) -> bool | None:
        super().step_end(step, output)
        return self._active and self.every_n_step_end(step, output)

    def post_step(self, step: int, session: Session) -> None:
        self._last_successful_step = step
        if self._active:
            self.every_n_post_step(step, session)
            self._last_active_step = step

    def end(self, session: Session | None = None) -> None:
        super().end(session)
        last = self._last_successful_step
        if last is not None and last != self._last_active_step:
            self.every_n_post_step(last, session)


class StopAtStep(BaseMonitor):
    def __init__(self, num_steps: int | None = None, last_step: int | None = None) -> None:
        if (num_steps is None) == (last_step is None):
            raise ValueError("Give exactly one of num_steps and last_step.")
        self._num_steps = num_steps or 0
        self._last_step = last_step

    @property
    def run_on_all_workers(self) -> bool:
        return True

    def step_end(self, step: int, output: Outputs) -> bool:
        if self._last_step is None:
            self._last_step = step - 1 + self._num_steps
        return step >= self._last_step


class PrintTensor(EveryN):
    def __init__(
        self,
        tensor_names: Mapping[str, Fetch] | Iterable[str],
        every_n: int = 100,
        first_n: int = 1,
    ) -> None:
        super().__init__(every_n, first_n)
        labelled = isinstance(tensor_names, Mapping)
        self._tensors: Any = tensor_names if labelled else {name: name for name in tensor_names}

    def every_n_step_begin(self, step: int) -> list[Fetch]:
        return list(self._tensors.values())

    def every_n_step_end(self, step: int, outputs: Outputs) -> None:
        shown = (f"{label} = {outputs[name]!s}" for label, name in self._tensors.items())
        logger.info("Step %d: %s", step, ", ".join(shown))


class CaptureVariable(EveryN):
    """Keeps a tensor's `values` by step."""

    def __init__(self, var_name: str, every_n: int = 100, first_n: int = 1) -> None:
        super().__init__(every_n, first_n)
        self._var_name = var_name
        self.values: dict[int, Any] = {}

    def every_n_step_begin(self, step: int) -> list[Fetch]:
        return [self._var_name]

    def every_n_step_end(self, step: int, outputs: Outputs) -> None:
        self.values[step] = outputs[self._var_name]


class ValidationMonitor(EveryN):
    """Evaluates the newest checkpoint, if it is new, and stops once a metric has stalled."""

    def __init__(
        self,
        x: None = None,
        y: None = None,
        input_fn: InputFn | None = None,
        batch_size: None = None,
        eval_steps: int | None = None,
        every_n_steps: int = 100,
        metrics: None = None,
        hooks: Iterable[train.SessionRunHook] | None = None,
        early_stopping_rounds: int | None = None,
        early_stopping_metric: str = "loss",
        early_stopping_metric_minimize: bool = True,
        name: str | None = None,
        check_interval_secs: float | None = 5,
    ) -> None:
        if input_fn is None or any(unused is not None for unused in (x, y, batch_size, metrics)):
            raise ValueError(
                "With tf.estimator, ValidationMonitor takes an input_fn, and none of x, y, "
                "batch_size and metrics. See numpy_input_fn and add_metrics in tf.estimator."
            )
        super().__init__(every_n_steps, first_n_steps=-1)
        self.input_fn, self.eval_steps, self.hooks, self.name = input_fn, eval_steps, hooks, name
        self.early_stopping_rounds = early_stopping_rounds
        self.early_stopping_metric = early_stopping_metric
        self.early_stopping_metric_minimize = early_stopping_metric_minimize
        self.early_stopped = False
        self.best_step: int | None = None
        self.best_value: float | None = None
        self.best_metrics: dict[str, Any] | None = None
        self._interval = check_interval_secs or 0
        self._checked = -math.inf
        self._latest_path: str | None = None

    def every_n_step_end(self, step: int, outputs: Outputs) -> bool:
        if time.monotonic() < self._checked + self._interval:
            return False
        self._checked = time.monotonic()
        path = self._estimator.latest_checkpoint()
        if path in (None, self._latest_path):
            return False
        self._latest_path = path
        metrics = self._estimator.evaluate(
            input_fn=self.input_fn, steps=self.eval_steps, hooks=self.hooks, name=self.name
        )
        logger.info("Validation (step %d): %s", step, metrics)
        if self.early_stopping_rounds is None:
            return False
        if self.early_stopping_metric not in metrics:
            raise ValueError(f"{self.early_stopping_metric!r} is not among {sorted(metrics)}.")
        value = metrics[self.early_stopping_metric]
        sign = 1 if self.early_stopping_metric_minimize else -1
        if (
            self.best_step is None
            or self.best_value is None
            or sign * (value - self.best_value) < 0
        ):
            self.best_step, self.best_value, self.best_metrics = step, value, metrics
        self.early_stopped = step - self.best_step >= self.early_stopping_rounds
        if self.early_stopped:
            logger.info("Stopping. The best step was %d, with %s.", self.best_step, self.best_value)
        return self.early_stopped


class RunHookAdapterForMonitors(train.SessionRunHook):
    def __init__(self, monitors: Iterable[BaseMonitor]) -> None:
        self._monitors = list(monitors)

    def begin(self) -> None:
        self._global_step = tf.compat.v1.train.get_global_step()
        for monitor in self._monitors:
            monitor.begin(max_steps=None)

    def before_run(self, run_context: train.SessionRunContext) -> train.SessionRunArgs:
        self._step = int(run_context.session.run(self._global_step)) + 1
        self._asked = [name for m in self._monitors for name in m.step_begin(self._step) or ()]
        graph = run_context.session.graph
        found = map(graph.as_graph_element, self._asked)
        # An op's name stands for its output.
        fetches = [e.outputs[0] if isinstance(e, tf.Operation) and e.outputs else e for e in found]
        return train.SessionRunArgs(fetches)

    def after_run(
        self, run_context: train.SessionRunContext, run_values: train.SessionRunValues
    ) -> None:
        outputs = dict(zip(self._asked, run_values.results or ()))
        for monitor in self._monitors:
            if monitor.step_end(self._step, outputs):
                run_context.request_stop()
        for monitor in self._monitors:
            monitor.post_step(self._step, run_context.session)

    def end(self, session: Session) -> None:
        for monitor in self._monitors:
            arguments.call_by_name(monitor.end, session=session)


def replace_monitors_with_hooks(
    monitors_or_hooks: Iterable[BaseMonitor | train.SessionRunHook] | None, estimator: Estimator
) -> list[train.SessionRunHook]:
    """Returns the hooks, followed by one that runs those monitors that belong on this task."""
    given = list(monitors_or_hooks or ())
    hooks = [hook for hook in given if isinstance(hook, train.SessionRunHook)]
    monitors = [
        monitor
        for monitor in given
        if not isinstance(monitor, train.SessionRunHook)
        and (estimator.config.is_chief or monitor.run_on_all_workers)
    ]
    for monitor in monitors:
        monitor.set_estimator(estimator)
    return [*hooks, RunHookAdapterForMonitors(monitors)] if monitors else hooks
