"""The start of every graph that an Estimator builds: seed, global step and input."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from compat import train
from compat._types import SessionLike
from compat.estimator.building.recipe import Recipe
from compat.estimator.config.mode_keys import ModeKeys
from compat.estimator.config.run_config import RunConfig
from compat.runtime import configuration
from compat.runtime.internals.estimator import global_step_read

# TensorFlow 1.15 seeds a random op with the number of ops before it, and put these three in
# front of every iterator. Holding their places gives a seeded model the same first weights.
_ITERATOR_PREAMBLE = ("optimizations", "OptimizeDataset", "ModelDataset")

_fed_graphs: weakref.WeakSet[tf.Graph] = weakref.WeakSet()
_failures: weakref.WeakKeyDictionary[tf.Graph, list[BaseException]] = weakref.WeakKeyDictionary()


class DatasetInitializerHook(train.SessionRunHook):
    """Starts the input from its beginning in each new session."""

    def __init__(self, iterator: Any) -> None:
        self._initializer = iterator.initializer

    def after_create_session(self, session: SessionLike, coord: tf.train.Coordinator) -> None:
        session.run(self._initializer)


@contextlib.contextmanager
def fresh_graph(
    recipe: Recipe, mode: str | None = None, *, fed: bool = False
) -> Iterator[tf.Graph]:
    """Makes a new seeded graph with a global step the default one.

    In `ModeKeys.TRAIN` its ops are placed by the Estimator's device function. A `fed` graph
    takes its input from placeholders, and all its weights from a checkpoint.
    """
    training = mode == ModeKeys.TRAIN
    with empty_graph(recipe.config) as graph:
        if fed:
            _fed_graphs.add(graph)
        placed = training and recipe.device_fn is not None
        with graph.device(recipe.device_fn) if placed else contextlib.nullcontext():
            recipe.global_step(graph)
            if training:
                global_step_read(graph)
            yield graph


@contextlib.contextmanager
def empty_graph(config: RunConfig) -> Iterator[tf.Graph]:
    """Makes a new seeded graph the default one."""
    configuration.configure_process(session_config(config))
    graph = tf.Graph()
    graph.seed = config.tf_random_seed
    with graph.as_default(), original_errors(graph):
        if config.jit_compile:  # XLA leaves reference variables alone.
            tf.compat.v1.get_variable_scope().set_use_resource(True)
        yield graph


def is_fed(graph: tf.Graph) -> bool:
    return graph in _fed_graphs


def failures_of(graph: tf.Graph) -> list[BaseException]:
    """Where Python code that an op of the graph calls leaves the exception that it failed with."""
    return _failures.setdefault(graph, [])


@contextlib.contextmanager
def original_errors(graph: tf.Graph) -> Iterator[None]:
    """Raises an exception from `failures_of` in place of the op's error about it."""
    try:
        yield
    except tf.errors.OpError:
        if _failures.get(graph):
            raise _failures[graph].pop() from None
        raise


def session_config(config: RunConfig) -> tf.compat.v1.ConfigProto:
    """Returns the config's `ConfigProto`, with the way of running that it asks for."""
    proto = tf.compat.v1.ConfigProto()
    if config.session_config is not None:
        proto.CopyFrom(config.session_config)
    if config.run_eagerly:
        configuration.run_op_by_op(proto)
    if config.jit_compile:
        configuration.enable_xla(proto)
    if config.mixed_precision:
        configuration.enable_mixed_precision(proto)
    return proto


def device_function(config: RunConfig) -> Any:
    """Returns the config's own `device_fn`, or one that puts variables on parameter servers."""
    if config.device_fn or not config.num_ps_replicas:
        return config.device_fn
    return tf.compat.v1.train.replica_device_setter(
        ps_tasks=config.num_ps_replicas,
        worker_device=f"/job:{config.task_type}/task:{config.task_id}",
        cluster=config.cluster_spec,
    )


def split_input(result: Any) -> tuple[Any, Any, list[Any]]:
    """Turns what an `input_fn` returned into features, labels and the hooks that they need."""
    hooks = []
    if isinstance(result, tf.data.Dataset):
        if tf.compat.v1.get_default_graph().seed is not None:
            for name in _ITERATOR_PREAMBLE:
                tf.no_op(name)
        iterator = tf.compat.v1.data.make_initializable_iterator(result)
        hooks.append(DatasetInitializerHook(iterator))
        result = iterator.get_next()
    if not isinstance(result, list | tuple):
        return result, None, hooks
    if len(result) != 2:
        raise ValueError(
            f"input_fn should return (features, labels) as a len 2 tuple, but it gave "
            f"{len(result)} values. Put several features, or several labels, in a dict."
        )
    return result[0], result[1], hooks
