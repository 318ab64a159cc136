"""Evaluation during training, without a checkpoint in between."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

from compat import train
from compat._types import SessionLike
from compat.estimator.building import graphs
from compat.estimator.config import arguments
from compat.estimator.estimator import Estimator
from compat.estimator.running import evaluation
from compat.train.loop.schedule import Alarm, SleepingHook


class InMemoryEvaluatorHook(SleepingHook):
    """Evaluates before the first step, every `every_n_iter` steps, and after the last.

    It needs no checkpoint: the evaluation graph is built once, and takes the training session's
    variables by name.

    Args:
        estimator: The one that is trained.
        input_fn, steps, hooks, name: As for `Estimator.evaluate`.
        every_n_iter: The interval in steps.

    Raises:
        ValueError: `every_n_iter` is not positive, or the job has several machines. Once training
            starts, the evaluation's `Scaffold` has a saver or an `init_fn`, or the graph saves more
            than variables.
    """

    def __init__(
        self,
        estimator: Estimator,
        input_fn: Callable[..., Any],
        steps: int | None = None,
        hooks: Iterable[Any] | None = None,
        name: str | None = None,
        every_n_iter: int = 100,
    ) -> None:
        if every_n_iter is None or every_n_iter <= 0:
            raise ValueError(f"every_n_iter must be positive, given: {every_n_iter}.")
        if estimator.config.num_ps_replicas or estimator.config.num_worker_replicas > 1:
            raise ValueError(
                "InMemoryEvaluatorHook supports only a single machine. In a cluster, use "
                "train_and_evaluate with an evaluator task."
            )
        arguments.check_positive("steps", steps)
        self._estimator = estimator
        self._input_fn = input_fn
        self._steps = steps
        self._hooks = arguments.hook_list(hooks)
        self._name = name
        self._every_n_iter = every_n_iter
        self._runs = 0

    def begin(self) -> None:
        recipe = self._estimator._graph_recipe()
        # Reading one of these from several replicas adds ops, for which it would be too late.
        self._reads = {
            variable.name: tf.convert_to_tensor(variable)
            for variable in tf.compat.v1.global_variables()
            if variable.synchronization == tf.VariableSynchronization.ON_READ
        }
        with graphs.fresh_graph(recipe) as self._graph:
            built = recipe.evaluation(self._input_fn)
        scaffold, spec_hooks, input_hooks, self._update_op, self._values = built
        if scaffold.saver or scaffold.init_fn:
            raise ValueError(
                "InMemoryEvaluatorHook copies the variables itself, so the evaluation's Scaffold "
                "can have no saver and no init_fn. Use train_and_evaluate instead."
            )
        self._scaffold = scaffold
        self._all_hooks = [*input_hooks, *self._hooks, *spec_hooks]

    def after_create_session(self, session: SessionLike, coord: tf.train.Coordinator) -> None:
        if saveables := session.graph.get_collection(tf.compat.v1.GraphKeys.SAVEABLE_OBJECTS):
            raise ValueError(
                "InMemoryEvaluatorHook copies variables alone, and would evaluate without "
                f"{[saveable.name for saveable in saveables]}. Use train_and_evaluate instead."
            )
        key = tf.compat.v1.GraphKeys.GLOBAL_VARIABLES
        trained = {variable.name: variable for variable in session.graph.get_collection(key)}
        trained |= self._reads
        self._targets = [v for v in self._graph.get_collection(key) if v.name in trained]
        self._sources = [trained[variable.name] for variable in self._targets]
        self._evaluate(session)

    def before_run(self, run_context: train.SessionRunContext) -> None:
        return None

    def after_run(
        self, run_context: train.SessionRunContext, run_values: train.SessionRunValues
    ) -> None:
        self._runs += 1
        if self._runs >= self._every_n_iter:
            self._evaluate(run_context.session)

    def end(self, session: SessionLike) -> None:
        self._evaluate(session)

    def _alarm(self) -> Alarm | None:
        left = self._every_n_iter - self._runs - 1
        return Alarm(runs=left) if left > 0 else None

    def _slept(self, runs: int) -> None:
        self._runs += runs

    def _evaluate(self, session: SessionLike) -> None:
        self._runs = 0
        initializers = [variable.initializer for variable in self._targets]
        feeds = dict(zip((op.inputs[1] for op in initializers), session.run(self._sources)))
        scaffold = train.Scaffold(
            init_fn=lambda _, session: session.run(initializers, feeds),
            copy_from_scaffold=self._scaffold,
        )
        config, directory = self._estimator.config, self._estimator.eval_dir(self._name)
        with self._graph.as_default():
            results = evaluation.run(
                config, None, scaffold, self._update_op, self._values, self._all_hooks, self._steps
            )
            evaluation.write_summaries(directory, results, None)
