"""Evaluates and exports a job's checkpoints as they appear."""

from __future__ import annotations

import math
import os
import time
from typing import Any

import tensorflow as tf

from compat import train
from compat._types import SessionLike
from compat.estimator.estimator import Estimator
from compat.estimator.jobs.exporters import FinalExporter
from compat.estimator.jobs.train_specs import EvalSpec
from compat.estimator.running.training import SavingHook
from compat.runtime.logs import logger
from compat.train.loop.schedule import Alarm


class Evaluator:
    """Runs one `EvalSpec`, and keeps its latest `metrics` and `exports`."""

    def __init__(self, estimator: Estimator, spec: EvalSpec, max_steps: int | None) -> None:
        self.spec = spec
        self.metrics: dict[str, Any] | None = None
        self.exports: list[Any] | None = None
        self.finished = False
        self.step = 0
        self._estimator = estimator
        self._max_steps = max_steps
        self._checkpoint: str | None = None
        self._started = -math.inf

    def is_due(self, step: int) -> bool:
        every = self.spec.every_n_steps
        if every:
            return step // every > self.step // every
        return time.monotonic() >= self._started + self.spec.throttle_secs

    def run(self) -> None:
        """Evaluates and exports the newest checkpoint, unless that has been done."""
        estimator, spec = self._estimator, self.spec
        checkpoint = estimator.latest_checkpoint()
        if checkpoint is None or checkpoint == self._checkpoint:
            return
        self._started = time.monotonic()
        metrics = estimator.evaluate(
            input_fn=spec.input_fn,
            steps=spec.steps,
            name=spec.name,
            checkpoint_path=checkpoint,
            hooks=spec.hooks,
        )
        step = int(metrics["global_step"])
        final = bool(self._max_steps and step >= self._max_steps)
        self.exports = [
            exporter.export(
                estimator=estimator,
                export_path=os.path.join(estimator.model_dir, "export", exporter.name),
                checkpoint_path=checkpoint,
                eval_result=metrics,
                is_the_final_export=final,
            )
            for exporter in spec.exporters
        ]
        self.metrics, self.step, self.finished, self._checkpoint = metrics, step, final, checkpoint

    def run_last(self) -> None:
        self.run()
        if not self.finished and any(isinstance(e, FinalExporter) for e in self.spec.exporters):
            logger.warning(
                "FinalExporter exports at max_steps, and training ended at step %d without "
                "reaching that. Call export_saved_model, or use a LatestExporter.",
                self.step,
            )


class EvaluationListener(train.CheckpointSaverListener):
    """Evaluates in the training process, which waits meanwhile."""

    def __init__(self, evaluators: list[Evaluator]) -> None:
        self._evaluators = evaluators
        self._opened = False

    def after_save(self, session: SessionLike, global_step_value: int) -> None:
        for evaluator in self._evaluators:
            if not self._opened:  # This save holds what training started from.
                evaluator.step = int(global_step_value)
            elif evaluator.is_due(int(global_step_value)):
                evaluator.run()
        self._opened = True

    def end(self, session: SessionLike, global_step_value: int) -> None:
        for evaluator in self._evaluators:
            evaluator.run_last()


class SaveForEvaluationHook(SavingHook):
    """Adds a checkpoint at each multiple of these numbers of steps."""

    def __init__(self, intervals: list[int]) -> None:
        self._intervals = intervals
        self._next = 0

    def after_create_session(self, session: SessionLike, coord: tf.train.Coordinator) -> None:
        self._plan(int(session.run(self._global_step_tensor)))

    def _alarm(self) -> Alarm | None:
        return Alarm(step=self._next)

    def _wake(self, run_context: train.SessionRunContext) -> None:
        step = int(run_context.session.run(self._global_step_tensor))
        if step >= self._next:
            self._plan(step)
            saved = self.saver._timer.last_triggered_step() == step
            if not saved and self.saver._save(run_context.session, step):
                run_context.request_stop()

    def _plan(self, step: int) -> None:
        self._next = min((step // every + 1) * every for every in self._intervals)
