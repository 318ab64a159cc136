"""Calls `input_fn` once and `model_fn` for each replica, and makes one model of the results."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf

from compat import train
from compat._types import InputFn, Nest
from compat.estimator.building import graphs
from compat.estimator.building.distribution import lockstep, strategies
from compat.estimator.building.distribution.batches import Dealer, ops_of
from compat.estimator.building.metrics import metric_ops
from compat.estimator.building.recipe import Recipe
from compat.estimator.building.tf2 import calling, replicated
from compat.estimator.config.mode_keys import ModeKeys
from compat.estimator.config.spec import EstimatorSpec
from compat.runtime.internals import distribution
from compat.runtime.internals.estimator import fn_args
from compat.runtime.internals.patches import interception
from compat.runtime.lowering.pruning import needed_ops

v1 = tf.compat.v1

_HOST = "/device:CPU:0"


@contextlib.contextmanager
def build(recipe: Recipe, input_fn: InputFn, mode: str) -> Iterator[Any]:
    """Builds the graph for training or evaluation, under the config's strategy if it has one.

    For training it gives a spec and its input's hooks, and else what `_call_model_fn_eval` does.
    """
    config, training = recipe.config, mode == ModeKeys.TRAIN
    strategy = config.train_distribute if training else config.eval_distribute
    with contextlib.ExitStack() as scopes:
        built = None
        if strategy is not None:
            try:
                builder = _for_training if training else _for_evaluation
                built = scopes.enter_context(builder(recipe, input_fn))
            except replicated.CannotReplicate:
                alone = not training or strategies.trains_alone(config)
                if not alone or len(strategy.extended.worker_devices) > 1:
                    raise
                input_fn = _with_sole_context(input_fn)
        if built is None:
            scopes.enter_context(graphs.fresh_graph(recipe, mode if strategy is None else None))
            if strategy is not None:  # A single replica needs nothing of it but the device.
                device = tf.DeviceSpec.from_string(strategy.extended.worker_devices[0])
                scopes.enter_context(tf.device(device.replace(job=None, replica=None, task=None)))
            built = _on_one_device(recipe, input_fn, mode)
        yield built


def _with_sole_context(input_fn: InputFn) -> Callable[..., Any]:
    if "input_context" not in fn_args(input_fn):
        return input_fn
    return functools.partial(input_fn, input_context=tf.distribute.InputContext())


def _on_one_device(recipe: Recipe, input_fn: InputFn, mode: str) -> Any:
    if mode == ModeKeys.EVAL:
        return recipe.evaluation(input_fn)
    features, labels, hooks = recipe.batch(input_fn, mode)
    return recipe.model(features, labels, mode), hooks


@contextlib.contextmanager
def _for_training(recipe: Recipe, input_fn: InputFn) -> Iterator[tuple[EstimatorSpec, list[Any]]]:
    config, mode = recipe.config, ModeKeys.TRAIN
    strategies.check_training(config)
    strategies.start_server(config)
    together = strategies.in_lockstep(config)
    alone = strategies.trains_alone(config)
    pipelines = (1, 0) if alone else (config.num_worker_replicas, config.global_id_in_cluster)
    with graphs.empty_graph(recipe.config) as graph, strategies.training_scope(config) as strategy:
        with tf.device(_HOST):
            dealer = _dealer(recipe, input_fn, mode, *pipelines)
            batches, found = dealer.in_advance() if together else (dealer.whole_step(), None)
        distribution.add_global_step_read(recipe.global_step(graph))
        specs = distribution.on_each_replica(
            strategy, lambda index: _call_model(recipe, batches[index], mode)
        )
        losses = distribution.per_replica([spec.loss for spec in specs])
        loss = strategy.reduce(distribution.loss_reduction(graph), losses, axis=None)
        step = strategy.group([spec.train_op for spec in specs])
        scaffold = _one_scaffold([spec.scaffold for spec in specs])
        spec = specs[0]._replace(loss=loss, train_op=step, scaffold=scaffold)
        spec, hooks = calling.complete_training(spec), dealer.hooks
        if together:
            spec = spec._replace(train_op=lockstep.with_all_collectives(spec.train_op))
            hooks.insert(0, lockstep.LockstepHook(config, strategy, found))
        yield spec, hooks


@contextlib.contextmanager
def _for_evaluation(recipe: Recipe, input_fn: InputFn) -> Iterator[tuple[Any, ...]]:
    with (
        graphs.empty_graph(recipe.config) as graph,
        strategies.evaluation_scope(recipe.config) as strategy,
    ):
        recipe.global_step(graph)
        with tf.device(_HOST):
            dealer = _dealer(recipe, input_fn, ModeKeys.EVAL, 1, 0)
            batches, idle = dealer.while_they_last()

        def replica(index: int) -> tuple[Any, ...]:
            spec = _call_model(recipe, batches[index], ModeKeys.EVAL)
            return spec, *metric_ops(spec)

        specs, of_metrics, values = zip(*distribution.on_each_replica(strategy, replica))
        _require_all_replicas(values[0])
        updates = list(map(_with_updates, of_metrics, calling.evaluation_updates(specs), batches))
        update = tf.group(list(map(_unless_idle, updates, idle)))
        scaffold = _one_scaffold([spec.scaffold for spec in specs])
        yield scaffold, specs[0].evaluation_hooks, dealer.hooks, update, values[0]


def _dealer(recipe: Recipe, input_fn: InputFn, mode: str, pipelines: int, index: int) -> Dealer:
    strategy = tf.distribute.get_strategy()
    context = tf.distribute.InputContext(pipelines, index, strategy.num_replicas_in_sync)
    if "input_context" in fn_args(recipe.source):
        source = recipe.source(input_fn, mode, context)
    else:
        source = recipe.source(input_fn, mode)
    return Dealer(source, len(strategy.extended.worker_devices))


def _call_model(recipe: Recipe, batch: Any, mode: str) -> EstimatorSpec:
    features, labels, _ = graphs.split_input(batch)
    return recipe.model(features, labels, mode)


def _with_updates(update: tf.Operation, others: list[tf.Operation], batch: Nest) -> tf.Operation:
    """A count of batches needs nothing of the batch, and yet must not run without one."""
    for op in others:
        interception.run_after(op, ops_of(batch))
    return tf.group(update, *others) if others else update


def _unless_idle(update: tf.Operation, idle: Any) -> Any:
    if idle is None:
        return update
    with tf.device(_HOST):
        with tf.control_dependencies([update]):
            updated = tf.constant(True)
        return tf.raw_ops.Merge(inputs=[updated, tf.raw_ops.OptionalHasValue(optional=idle)]).output


def _require_all_replicas(values: dict[str, Any]) -> None:
    variables = v1.local_variables()
    apart = [v for v in variables if v.synchronization == tf.VariableSynchronization.ON_READ]
    handles = [{part.handle.op for part in distribution.components(v)} for v in apart]
    for name, value in values.items():
        read = set(needed_ops([t for t in tf.nest.flatten(value) if tf.is_symbolic_tensor(t)], ()))
        if any(parts & read and parts - read for parts in handles):
            raise ValueError(
                f"The value of the metric {name!r} reads only one replica's variables. Use "
                "tf.compat.v1.metrics or a Keras metric, or leave out eval_distribute."
            )


def _one_scaffold(scaffolds: Sequence[Any]) -> train.Scaffold:
    """Runs every replica's initialisers, and takes the rest from the first."""

    def given(name: str) -> list[Any]:
        return [part for s in scaffolds if (part := getattr(s, name, None)) is not None]

    joined: dict[str, Any] = {}
    for name in ("init_op", "local_init_op"):
        if given(name):
            joined[name] = tf.group(given(name))
    for name in ("init_feed_dict", "local_init_feed_dict"):
        if given(name):
            joined[name] = {key: value for feeds in given(name) for key, value in feeds.items()}
    return train.Scaffold(copy_from_scaffold=scaffolds[0], **joined)
