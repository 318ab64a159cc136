"""`_TrainingExecutor` and its companions, over the jobs that `train_and_evaluate` runs."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import Any, NamedTuple

from compat import train
from compat._types import SessionLike
from compat.estimator import Estimator, EvalSpec, RunConfig, TrainSpec
from compat.estimator.building.distribution import strategies
from compat.estimator.config import arguments
from compat.estimator.config.cluster import TaskType
from compat.estimator.jobs import evaluators, tasks


class _EvalStatus:
    EVALUATED = "evaluated"
    MISSING_CHECKPOINT = "missing checkpoint"
    NO_NEW_CHECKPOINT = "no new checkpoint"


class _EvalResult(NamedTuple):
    status: str
    metrics: dict[str, Any] | None = None
    checkpoint_path: str | None = None


class _ContinuousEvalListener:
    """Is asked before and after each evaluation. A false answer ends the task."""

    def before_eval(self) -> bool:
        return True

    def after_eval(self, eval_result: _EvalResult) -> bool:
        return True


def _assert_eval_spec(eval_spec: object) -> None:
    if not isinstance(eval_spec, EvalSpec):
        raise TypeError(f"eval_spec must be an EvalSpec, given: {eval_spec!r}.")


class _Evaluator(evaluators.Evaluator):
    def __init__(
        self, estimator: Estimator, eval_spec: EvalSpec, max_training_steps: int | None
    ) -> None:
        _assert_eval_spec(eval_spec)
        super().__init__(estimator, eval_spec, max_training_steps)

    @property
    def is_final_export_triggered(self) -> bool:
        return self.finished

    def evaluate_and_export(self) -> tuple[_EvalResult, list[Any]]:
        """Returns what became of the newest checkpoint, and what the exporters returned."""
        before = self._checkpoint
        super().run()
        if self._checkpoint is None:
            return _EvalResult(_EvalStatus.MISSING_CHECKPOINT), []
        if self._checkpoint == before:
            return _EvalResult(_EvalStatus.NO_NEW_CHECKPOINT), []
        result = _EvalResult(_EvalStatus.EVALUATED, self.metrics, self._checkpoint)
        return result, self.exports or []


class _WatchedEvaluator(_Evaluator):
    """The evaluator of a cluster, which goes on for as long as a listener lets it."""

    listener: _ContinuousEvalListener

    def run(self) -> None:
        if self.finished:
            return
        self._started = time.monotonic()
        listener = self.listener
        if not (listener.before_eval() and listener.after_eval(self.evaluate_and_export()[0])):
            self.finished = True


class _WatchedEvaluations(evaluators.EvaluationListener):
    """Evaluates in the training process, and stops training when a listener says so."""

    def __init__(self, evaluator: _Evaluator, listener: _ContinuousEvalListener) -> None:
        super().__init__([evaluator])
        self._evaluator = evaluator
        self._listener = listener

    def after_save(self, session: SessionLike, global_step_value: int) -> Any:
        if not self._opened:
            return super().after_save(session, global_step_value)
        if not self._listener.before_eval():
            return True
        if not self._evaluator.is_due(int(global_step_value)):
            return False
        return not self._listener.after_eval(self._evaluator.evaluate_and_export()[0])


class _TrainingExecutor:
    """Does one task's part of a job. `run` picks the method by the task's type."""

    _Evaluator = _Evaluator

    def __init__(
        self,
        estimator: Estimator,
        train_spec: TrainSpec,
        eval_spec: EvalSpec | None,
        train_hooks: Iterable[train.SessionRunHook] | None = None,
        continuous_eval_listener: _ContinuousEvalListener | None = None,
    ) -> None:
        listener = continuous_eval_listener or _ContinuousEvalListener()
        for name, value, kind in (
            ("estimator", estimator, Estimator),
            ("train_spec", train_spec, TrainSpec),
            ("continuous_eval_listener", listener, _ContinuousEvalListener),
        ):
            if not isinstance(value, kind):
                raise TypeError(f"{name} must be of type {kind.__name__}, given: {value!r}.")
        if eval_spec is not None:
            _assert_eval_spec(eval_spec)
        self._estimator = estimator
        self._train_spec = train_spec
        self._eval_spec: Any = eval_spec
        self._train_hooks = arguments.hook_list(train_hooks, "train_hooks")
        self._continuous_eval_listener = listener

    @property
    def estimator(self) -> Estimator:
        return self._estimator

    def run(self) -> tuple[dict[str, Any] | None, list[Any] | None] | None:
        config = self._estimator.config
        if not config.cluster_spec and config.task_type != TaskType.EVALUATOR:
            return self.run_local()
        task = getattr(self, f"run_{config.task_type}", None)
        if task is None or config.task_type == "local":
            raise ValueError(
                f"Task type {config.task_type!r} is not supported. Give a subclass a method for it."
            )
        task()
        return None

    def run_local(self) -> tuple[dict[str, Any] | None, list[Any] | None]:
        evaluator = self._Evaluator(self._estimator, self._eval_spec, self._train_spec.max_steps)
        self._job(_WatchedEvaluations(evaluator, self._continuous_eval_listener)).train()
        return evaluator.metrics, evaluator.exports

    def run_chief(self) -> None:
        self._job_as(TaskType.CHIEF).run_task()

    def run_worker(self) -> None:
        self._job_as(TaskType.WORKER).run_task()

    def run_master(self) -> None:
        _assert_eval_spec(self._eval_spec)
        self._job_as(TaskType.MASTER).run_task()

    def run_ps(self) -> None:
        self._job_as(TaskType.PS).run_task()

    def run_evaluator(self) -> None:
        evaluator = _WatchedEvaluator(self._estimator, self._eval_spec, self._train_spec.max_steps)
        evaluator.listener = self._continuous_eval_listener
        job = self._job_as(TaskType.EVALUATOR)
        job.evaluators = [evaluator]
        job.run_task()

    def _start_std_server(self, config: RunConfig) -> None:
        strategies.start_server(config)

    def _job(self, *listeners: train.CheckpointSaverListener) -> tasks._Job:
        spec = self._train_spec._replace(
            hooks=(*self._train_spec.hooks, *self._train_hooks),
            saving_listeners=(*self._train_spec.saving_listeners, *listeners),
        )
        # The tasks that accept no EvalSpec never evaluate.
        return tasks._Job(self._estimator, spec, self._eval_spec or EvalSpec(spec.input_fn))

    def _job_as(self, role: str) -> tasks._Job:
        actual = self._estimator.config.task_type
        if actual != role:
            raise ValueError(
                f"run_{role} needs TF_CONFIG to make this process a {role!r} task, not {actual!r}."
            )
        return self._job()


def should_run_distribute_coordinator(config: RunConfig) -> bool:
    """False for every config, since each task of an executor joins its strategy by itself."""
    return False


def train_and_evaluate(
    estimator: Estimator,
    train_spec: TrainSpec,
    eval_spec: EvalSpec,
    executor_cls: type[_TrainingExecutor],
) -> None:
    executor_cls(estimator, train_spec, eval_spec).run()


class _StopAtSecsHook(train.SessionRunHook):
    def __init__(self, stop_after_secs: float) -> None:
        self._stop_after_secs = stop_after_secs

    def begin(self) -> None:
        self._start_time = time.time()

    def after_run(
        self, run_context: train.SessionRunContext, run_values: train.SessionRunValues
    ) -> None:
        if time.time() >= self._start_time + self._stop_after_secs:
            run_context.request_stop()
