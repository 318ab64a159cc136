"""`Experiment` and `learn_runner.run`, which came before `train_and_evaluate`."""

from __future__ import annotations

import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from compat import train
from compat._legacy.contrib.learn import monitors
from compat._types import InputFn
from compat.estimator import Estimator, LatestExporter, RunConfig
from compat.estimator.building.distribution import strategies
from compat.estimator.jobs import tasks
from compat.runtime.internals.estimator import fn_args
from compat.runtime.logs import logger
from compat.train import checkpoints

_Metrics = dict[str, Any]
_Hooks = Iterable[monitors.BaseMonitor | train.SessionRunHook]
_Listeners = Iterable[train.CheckpointSaverListener]
_Predicate = Callable[..., bool]
_WAITING_STEPS = 8000
_SCHEDULES = {"master": "train_and_evaluate", "ps": "run_std_server", "worker": "train"}


class ExportStrategy(NamedTuple):
    """A folder under `export`, and the function that writes to it."""

    name: str
    export_fn: Callable[..., Any]

    def export(
        self,
        estimator: Estimator,
        export_path: str,
        checkpoint_path: str | None = None,
        eval_result: _Metrics | None = None,
    ) -> Any:
        offered = {"checkpoint_path": checkpoint_path, "eval_result": eval_result}
        wanted = offered.keys() & fn_args(self.export_fn)
        return self.export_fn(estimator, export_path, **{key: offered[key] for key in wanted})


def make_export_strategy(
    serving_input_fn: Callable[[], Any],
    default_output_alternative_key: None = None,
    assets_extra: dict[str, str] | None = None,
    as_text: bool = False,
    exports_to_keep: int | None = 5,
) -> ExportStrategy:
    if default_output_alternative_key is not None:
        raise ValueError("With tf.estimator, choose the default output in export_outputs.")
    exporter = LatestExporter("Servo", serving_input_fn, assets_extra, as_text, exports_to_keep)

    def export_fn(estimator: Estimator, folder: str, checkpoint_path: str | None = None) -> Any:
        return exporter.export(estimator, folder, checkpoint_path, None, False)

    return ExportStrategy(exporter.name, export_fn)


class Experiment:
    """A `tf.estimator.Estimator` with its inputs. Each public method is a schedule."""

    def __init__(
        self,
        estimator: Estimator,
        train_input_fn: InputFn,
        eval_input_fn: InputFn,
        eval_metrics: None = None,
        train_steps: int | None = None,
        eval_steps: int | None = 100,
        train_monitors: _Hooks | None = None,
        eval_hooks: Iterable[train.SessionRunHook] | None = None,
        local_eval_frequency: int | None = None,
        eval_delay_secs: float = 120,
        continuous_eval_throttle_secs: float = 60,
        min_eval_frequency: int | None = None,
        delay_workers_by_global_step: bool = False,
        export_strategies: ExportStrategy | Sequence[ExportStrategy] | None = None,
        train_steps_per_iteration: int | None = None,
        checkpoint_and_export: bool = False,
        saving_listeners: _Listeners | None = None,
        check_interval_secs: float | None = 5,
    ) -> None:
        if not isinstance(estimator, Estimator):
            raise ValueError(f"estimator must be a tf.estimator.Estimator, given: {estimator!r}.")
        if eval_metrics is not None:
            raise ValueError("With tf.estimator, put eval_metrics in the model's eval_metric_ops.")
        if checkpoint_and_export:
            raise ValueError("For checkpoint_and_export, use tf.estimator.train_and_evaluate.")
        self._estimator = estimator
        self._train_input_fn, self._eval_input_fn = train_input_fn, eval_input_fn
        self._train_steps, self._eval_steps = train_steps, eval_steps
        self._train_monitors = list(train_monitors or ())
        self._eval_hooks = list(eval_hooks or ())
        self._local_eval_frequency = local_eval_frequency
        self._eval_delay_secs = eval_delay_secs
        self._continuous_eval_throttle_secs = continuous_eval_throttle_secs
        self._min_eval_frequency = 1 if min_eval_frequency is None else min_eval_frequency
        self._delay_workers_by_global_step = delay_workers_by_global_step
        self._train_steps_per_iteration = train_steps_per_iteration
        self._saving_listeners = list(saving_listeners or ())
        self._check_interval_secs = check_interval_secs
        self._export_strategies: list[ExportStrategy] = []
        self.reset_export_strategies(export_strategies)

    @property
    def estimator(self) -> Estimator:
        return self._estimator

    @property
    def train_steps(self) -> int | None:
        return self._train_steps

    @property
    def eval_steps(self) -> int | None:
        return self._eval_steps

    def extend_train_hooks(self, additional_hooks: _Hooks) -> None:
        self._train_monitors.extend(additional_hooks)

    def reset_export_strategies(
        self, new_export_strategies: ExportStrategy | Sequence[ExportStrategy] | None = None
    ) -> list[ExportStrategy]:
        """Replaces the strategies, and returns the former ones."""
        old, new = self._export_strategies, new_export_strategies
        self._export_strategies = [new] if isinstance(new, ExportStrategy) else list(new or ())
        return old

    def train(self, delay_secs: float | None = None) -> Estimator:
        """Trains up to `train_steps`. The workers of a cluster start one after another."""
        config, hooks = self._estimator.config, []
        if config.cluster_spec and config.master:
            strategies.start_server(config)
        if delay_secs is None and self._delay_workers_by_global_step:
            hooks = [train.GlobalStepWaiterHook(int(_WAITING_STEPS * math.log1p(config.task_id)))]
        elif delay_secs is None:
            delay_secs = min(config.task_id * tasks._DELAY_SECS_PER_WORKER, tasks._MAX_DELAY_SECS)
        time.sleep(delay_secs or 0)
        return self._train(hooks, max_steps=self._train_steps)

    def evaluate(self, delay_secs: float | None = None, name: str | None = None) -> _Metrics:
        time.sleep(self._eval_delay_secs if delay_secs is None else delay_secs)
        return self._evaluate(name or "one_pass")

    def train_and_evaluate(self) -> tuple[_Metrics, list[Any]]:
        """Trains while evaluating new checkpoints, and then evaluates and exports the last."""
        return self._train_validating(self._min_eval_frequency)

    def local_run(self) -> tuple[_Metrics, list[Any]]:
        return self._train_validating(self._local_eval_frequency)

    def continuous_train_and_eval(
        self, continuous_eval_predicate_fn: _Predicate | None = None
    ) -> tuple[_Metrics | None, list[Any] | None]:
        """Takes turns, by default of a tenth of `train_steps`, while the function agrees."""
        tenth = 1000 if self._train_steps is None else max(1, self._train_steps // 10)
        metrics = exports = None
        while self._goes_on(continuous_eval_predicate_fn, metrics) and not self._reached_the_end():
            self._train([], steps=self._train_steps_per_iteration or tenth)
            metrics = self._evaluate("one_pass")
            exports = self._export(metrics)
        return metrics, exports

    def continuous_eval(
        self,
        delay_secs: float | None = None,
        throttle_delay_secs: float | None = None,
        evaluate_checkpoint_only_once: bool = True,
        continuous_eval_predicate_fn: _Predicate | None = None,
        name: str = "continuous",
    ) -> None:
        """Evaluates and exports checkpoints as they appear, up to that of `train_steps`."""
        time.sleep(self._eval_delay_secs if delay_secs is None else delay_secs)
        if throttle_delay_secs is None:
            throttle_delay_secs = self._continuous_eval_throttle_secs
        metrics = seen = None
        while self._goes_on(continuous_eval_predicate_fn, metrics):
            started, path = time.monotonic(), self._estimator.latest_checkpoint()
            metrics = {}
            if path and not (evaluate_checkpoint_only_once and path == seen):
                metrics, seen = self._evaluate(name, path), path
                self._export(metrics, path)
                if self._train_steps and metrics["global_step"] >= self._train_steps:
                    return
            time.sleep(max(0, started + throttle_delay_secs - time.monotonic()))

    def run_std_server(self) -> None:
        """Serves as a parameter server until the process is ended."""
        if not self._estimator.config.cluster_spec:
            raise ValueError("A server needs a cluster. Describe one in TF_CONFIG.")
        strategies.start_server(self._estimator.config)
        threading.Event().wait()

    def test(self) -> _Metrics:
        """Trains, evaluates and exports with one step each."""
        self._train([], steps=1)
        metrics = self._estimator.evaluate(self._eval_input_fn, 1, name="one_pass")
        self._export(metrics)
        return metrics

    def _train(self, extra: _Hooks, **limit: int | None) -> Estimator:
        model = self._estimator
        hooks = monitors.replace_monitors_with_hooks([*self._train_monitors, *extra], model)
        listeners = self._saving_listeners
        return model.train(self._train_input_fn, hooks, saving_listeners=listeners, **limit)

    def _train_validating(self, every_n_steps: int | None) -> tuple[_Metrics, list[Any]]:
        given = list(self._train_monitors)
        if every_n_steps:
            validation = monitors.ValidationMonitor(
                input_fn=self._eval_input_fn,
                eval_steps=self._eval_steps,
                every_n_steps=every_n_steps,
                hooks=self._eval_hooks,
                name="one_pass",
                check_interval_secs=self._check_interval_secs,
            )
            self._train_monitors.append(validation)
        try:
            self.train(delay_secs=0)
        finally:
            self._train_monitors = given
        metrics = self._evaluate("one_pass")
        return metrics, self._export(metrics)

    def _evaluate(self, name: str, checkpoint_path: str | None = None) -> _Metrics:
        return self._estimator.evaluate(
            self._eval_input_fn, self._eval_steps, self._eval_hooks, checkpoint_path, name
        )

    def _export(self, metrics: _Metrics, checkpoint_path: str | None = None) -> list[Any]:
        base = os.path.join(self._estimator.model_dir, "export")
        return [
            strategy.export(
                self._estimator, os.path.join(base, strategy.name), checkpoint_path, metrics
            )
            for strategy in self._export_strategies
        ]

    def _goes_on(self, predicate: _Predicate | None, metrics: _Metrics | None) -> bool:
        if predicate is None:
            return True
        if "checkpoint_path" not in fn_args(predicate):
            return predicate(metrics)
        path = self._estimator.latest_checkpoint() if metrics else None
        return predicate(metrics, checkpoint_path=path)

    def _reached_the_end(self) -> bool:
        step = checkpoints.latest_step(self._estimator.model_dir)
        if self._train_steps is None or step < self._train_steps:
            return False
        logger.info("Stop training model as max steps reached")
        return True


def run(
    experiment_fn: Callable[..., Experiment],
    output_dir: str | None = None,
    schedule: str | None = None,
    run_config: RunConfig | None = None,
    hparams: object = None,
) -> Any:
    """Makes the experiment, and calls its method `schedule`, by default that for this task."""
    if (output_dir is None) == (run_config is None) or (run_config is None and hparams is not None):
        raise ValueError("Give either output_dir alone, or run_config with any hparams.")
    if run_config is None:
        experiment = experiment_fn(output_dir=output_dir)
    else:
        experiment = experiment_fn(run_config=run_config, hparams=hparams)
    config = experiment.estimator.config
    if schedule is None:
        schedule = _SCHEDULES.get(config.task_type if config.cluster_spec else "master")
    method = getattr(experiment, schedule or "", None)
    if not callable(method):
        raise ValueError(f"schedule must name a method of the Experiment, given: {schedule!r}.")
    return method()
