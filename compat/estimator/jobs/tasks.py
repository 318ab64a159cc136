"""What each task of a job does."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from compat.estimator.building.distribution import strategies
from compat.estimator.config.cluster import TaskType
from compat.estimator.estimator import Estimator
from compat.estimator.jobs.evaluators import EvaluationListener, Evaluator, SaveForEvaluationHook
from compat.estimator.jobs.signals import POLL_SECS, Signals, StopWithChiefHook, wait_until
from compat.estimator.jobs.train_specs import EvalSpec, TrainSpec
from compat.runtime.logs import logger
from compat.train import checkpoints
from compat.train.checkpoints import state_file

_DELAY_SECS_PER_WORKER = 5
_MAX_DELAY_SECS = 60
_CHIEF_RESTART_SECS = 120
# A worker that was killed never says that it has left.
_WORKER_EXIT_SECS = 30


def train_and_evaluate(
    estimator: Estimator, train_spec: TrainSpec, eval_spec: EvalSpec | Sequence[EvalSpec]
) -> Any:
    """Trains, and evaluates and exports checkpoints along the way and at the end.

    On its own, a process returns the last evaluation's metrics and the list of what its exporters
    returned, or `(None, None)` if training had already finished. For a list of `EvalSpec`s, both
    are dicts by the specs' names.

    In a `TF_CONFIG` cluster, each task does its part and returns `None` when the chief is done.

    Args:
        estimator: The model.
        train_spec: What to train on, and for how long.
        eval_spec: What to evaluate and export, and how often. A list runs each by its own timing.

    Raises:
        TypeError: An argument is of the wrong class.
        ValueError: `TF_CONFIG` describes a cluster that cannot run this job.

    Examples:
        >>> import tempfile
        >>> import tensorflow as tf
        >>> from compat import estimator
        >>> def input_fn():
        ...     return tf.data.Dataset.from_tensors(({"x": [1.0]}, [2.0])).repeat()
        >>> metrics, exports = estimator.train_and_evaluate(
        ...     estimator.BaselineRegressor(tempfile.mkdtemp()),
        ...     estimator.TrainSpec(input_fn, max_steps=10),
        ...     estimator.EvalSpec(input_fn, steps=1, every_n_steps=5),
        ... )
        >>> int(metrics["global_step"])
        10
    """
    job = _Job(estimator, train_spec, eval_spec)
    config = estimator.config
    if config.cluster_spec or config.task_type == TaskType.EVALUATOR:
        job.run_task()
        return None
    logger.info("Running training and evaluation locally (non-distributed).")
    job.train(evaluating=True)
    if isinstance(eval_spec, EvalSpec):
        return job.evaluators[0].metrics, job.evaluators[0].exports
    named = {evaluator.spec.name: evaluator for evaluator in job.evaluators}
    return {n: e.metrics for n, e in named.items()}, {n: e.exports for n, e in named.items()}


class _Job:
    def __init__(self, estimator: Estimator, train_spec: TrainSpec, eval_spec: Any) -> None:
        if not isinstance(estimator, Estimator):
            raise TypeError(f"estimator must be an Estimator, given: {estimator!r}.")
        if not isinstance(train_spec, TrainSpec):
            raise TypeError(f"train_spec must be a TrainSpec, given: {train_spec!r}.")
        self._estimator = estimator
        self._config = estimator.config
        self._spec = train_spec
        self.evaluators = [
            Evaluator(estimator, s, train_spec.max_steps) for s in _listed(eval_spec)
        ]

    def train(self, *, evaluating: bool = False, hooks: Sequence[Any] = ()) -> None:
        listeners = list(self._spec.saving_listeners)
        if evaluating:
            listeners.append(EvaluationListener(self.evaluators))
        intervals = [e.spec.every_n_steps for e in self.evaluators if e.spec.every_n_steps]
        # First, so that early stopping sees this step's evaluation.
        first = [SaveForEvaluationHook(intervals)] if intervals and self._config.is_chief else []
        self._estimator.train(
            input_fn=self._spec.input_fn,
            hooks=[*first, *self._spec.hooks, *hooks],
            max_steps=self._spec.max_steps,
            saving_listeners=listeners,
        )

    def run_task(self) -> None:
        role = self._config.task_type
        tasks = {
            TaskType.CHIEF: self._run_chief,
            TaskType.MASTER: self._run_chief,
            TaskType.WORKER: self._run_worker,
            TaskType.PS: self._run_parameter_server,
            TaskType.EVALUATOR: self._run_evaluator,
        }
        if role not in tasks:
            raise ValueError(f"Task type {role!r} is not supported. The types are {list(tasks)}.")
        # A chief cannot have trained without its parameter servers, so they cannot come late.
        patience = math.inf if role == TaskType.PS else _CHIEF_RESTART_SECS
        task = self._run_chief if self._config.is_chief else tasks[role]
        task(Signals(self._config.model_dir, self._spec.max_steps, patience))

    def _run_chief(self, signals: Signals) -> None:
        with signals.as_chief():
            strategies.start_server(self._config)
            self.train(evaluating=self._config.task_type == TaskType.MASTER)

    def _run_worker(self, signals: Signals) -> None:
        config = self._config
        if config.train_distribute is not None:
            strategies.check_training(config)
        if strategies.in_lockstep(config):
            self.train()
            return
        if not (config.num_ps_replicas or config.device_fn):
            raise ValueError(
                'This cluster has workers but no "ps" job, so they would share no variables with '
                "the chief. Add a parameter server to TF_CONFIG, or set train_distribute."
            )
        strategies.start_server(config)
        # Workers join one by one, since early updates from all at once often diverge.
        longest = config.experimental_max_worker_delay_secs
        delay = (config.task_id + 1) * _DELAY_SECS_PER_WORKER
        wait_until(
            signals.chief_is_done, min(delay, _MAX_DELAY_SECS if longest is None else longest)
        )
        wait_until(lambda: signals.chief_is_done() or not signals.chief_may_be_done())
        with signals.as_worker(config.task_id):
            if not signals.chief_is_done():
                self.train(hooks=[StopWithChiefHook(signals)])

    def _run_parameter_server(self, signals: Signals) -> None:
        strategies.start_server(self._config)
        wait_until(signals.chief_is_done)
        wait_until(signals.workers_have_left, _WORKER_EXIT_SECS)

    def _run_evaluator(self, signals: Signals) -> None:
        if self._config.task_id:
            raise ValueError(
                f"A cluster has one evaluator, with index 0, given: {self._config.task_id}. "
                "To evaluate several datasets, pass a list of EvalSpecs."
            )
        started = time.monotonic()
        while not all(evaluator.finished for evaluator in self.evaluators):
            done = signals.chief_is_done()
            checkpoint = self._estimator.latest_checkpoint()
            step = 0 if checkpoint is None else state_file.split_step(checkpoint)[1]
            try:
                for evaluator in self.evaluators:
                    begun = time.monotonic() >= started + evaluator.spec.start_delay_secs
                    if done:
                        evaluator.run_last()
                    elif begun and evaluator.is_due(step):
                        evaluator.run()
            except (tf.errors.NotFoundError, ValueError):
                if checkpoints.latest_checkpoint(self._config.model_dir) == checkpoint:
                    raise
                if checkpoint is not None and tf.io.gfile.exists(f"{checkpoint}.index"):
                    raise
                logger.warning("%s was deleted while in use. Going on with the next.", checkpoint)
                continue
            if done:
                return
            time.sleep(POLL_SECS)


def _listed(eval_spec: Any) -> list[EvalSpec]:
    specs = list(eval_spec) if type(eval_spec) in (list, tuple) else [eval_spec]
    if not specs or not all(isinstance(spec, EvalSpec) for spec in specs):
        raise TypeError(f"eval_spec must be an EvalSpec or a list of them, given: {eval_spec!r}.")
    folders = {
        "EvalSpecs": [spec.name or None for spec in specs],
        "exporters": [exporter.name for spec in specs for exporter in spec.exporters],
    }
    for kind, names in folders.items():
        if len(set(names)) < len(names):
            raise ValueError(f"The {kind} {names} would share a folder. Give each its own name.")
    return specs
