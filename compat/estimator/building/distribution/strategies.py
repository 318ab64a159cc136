"""Which strategies an Estimator takes, and how each meets the cluster of its `RunConfig`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from compat.estimator.config.cluster import TaskType
from compat.estimator.config.run_config import RunConfig
from compat.runtime.internals import distribution
from compat.runtime.logs import logger, warn_once

_SUPPORTED = (
    "MirroredStrategy, MultiWorkerMirroredStrategy, OneDeviceStrategy, CentralStorageStrategy or "
    "tf.compat.v1.distribute.experimental.ParameterServerStrategy"
)

# TensorFlow cannot stop a server, so a second job in this process uses the first one's.
_servers: dict[str, Any] = {}


def in_lockstep(config: RunConfig) -> bool:
    """Whether this task is one of several workers that take each step together."""
    return distribution.is_collective(config.train_distribute) and config.num_worker_replicas > 1


def trains_alone(config: RunConfig) -> bool:
    """Whether the strategy keeps training within this process, whatever the cluster."""
    strategy = config.train_distribute
    shared = distribution.uses_parameter_servers(strategy) and config.num_ps_replicas
    return strategy is not None and not shared and not in_lockstep(config)


def is_sole_replica(config: RunConfig) -> bool:
    """Whether the strategy that is in force has one replica, and no variables elsewhere."""
    strategy = tf.distribute.get_strategy()
    shared = distribution.uses_parameter_servers(strategy) and config.num_ps_replicas
    return strategy.num_replicas_in_sync == 1 and not shared


def check_training(config: RunConfig) -> None:
    """Raises unless the strategy suits the cluster."""
    strategy = config.train_distribute
    _check_kind("train_distribute", strategy)
    name = type(strategy).__name__
    if trains_alone(config) and config.num_worker_replicas > 1:
        raise ValueError(
            f"TF_CONFIG has {config.num_worker_replicas} workers, which would share nothing under "
            f'{name}. Use MultiWorkerMirroredStrategy, or add a "ps" job and use '
            "tf.compat.v1.distribute.experimental.ParameterServerStrategy."
        )
    if distribution.spans_tasks(strategy) and not config.cluster_spec:
        raise ValueError(
            f"The {name} has a cluster, but the RunConfig has none. Describe it in TF_CONFIG, "
            "before constructing the RunConfig."
        )
    if not trains_alone(config) and TaskType.MASTER in config.cluster_spec.jobs:
        raise ValueError(f'{name} knows no "master" task. Rename it to "chief" in TF_CONFIG.')
    if config.device_fn is not None:
        warn_once("RunConfig.device_fn has no effect with train_distribute, which places the ops.")


@contextlib.contextmanager
def training_scope(config: RunConfig) -> Iterator[Any]:
    """Enters the strategy for one training graph, which must be the default graph."""
    strategy = config.train_distribute
    if trains_alone(config):
        scope = _local_scope(strategy)
    else:
        task = config.task_type, config.task_id
        scope = distribution.for_task(strategy, config.cluster_spec, *task).scope()
    with scope as strategy, distribution.scaling_losses(strategy):
        yield strategy


def evaluation_scope(config: RunConfig) -> contextlib.AbstractContextManager[Any]:
    """Each evaluation stays within the process that asks for it."""
    _check_kind("eval_distribute", config.eval_distribute)
    return _local_scope(config.eval_distribute)


@contextlib.contextmanager
def _local_scope(strategy: tf.distribute.Strategy) -> Iterator[Any]:
    strategy = distribution.for_this_process(strategy)
    with distribution.reducing_for_graph(strategy), strategy.scope():
        yield strategy


def session_config(config: RunConfig, proto: tf.compat.v1.ConfigProto) -> tf.compat.v1.ConfigProto:
    """Adds to `proto` what the training session needs in a cluster."""
    if config.train_distribute is None or trains_alone(config):
        return proto
    return distribution.update_config(tf.distribute.get_strategy(), proto)


def start_server(config: RunConfig) -> None:
    """Serves this task's address, if other tasks need that and nothing does it yet."""
    cluster = config.cluster_spec
    if sum(map(cluster.num_tasks, cluster.jobs)) <= 1 or trains_alone(config):
        return
    address = cluster.task_address(config.task_type, config.task_id)
    if address in _servers or distribution.has_started_server(config.train_distribute):
        return
    proto = tf.compat.v1.ConfigProto()
    proto.CopyFrom(config.session_config)
    if in_lockstep(config):
        leader = TaskType.CHIEF if TaskType.CHIEF in cluster.jobs else TaskType.WORKER
        proto.experimental.collective_group_leader = f"/job:{leader}/replica:0/task:0"
        del proto.device_filters[:]
    logger.info("Start Tensorflow server.")
    _servers[address] = tf.distribute.Server(
        cluster, config.task_type, config.task_id, config.protocol, proto
    )


def _check_kind(name: str, strategy: tf.distribute.Strategy) -> None:
    if not isinstance(strategy, tf.distribute.Strategy | tf.compat.v1.distribute.Strategy):
        raise ValueError(f"{name} should be a {_SUPPORTED} object, given: {strategy!r}.")
    if type(strategy).__name__.startswith("TPUStrategy"):
        raise NotImplementedError(f"{name} cannot be a TPUStrategy. Use a {_SUPPORTED}.")
