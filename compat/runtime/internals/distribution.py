"""What Estimator needs of `tf.distribute` beyond its public face."""

from __future__ import annotations

import contextlib
import copy
import functools
import itertools
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python.data.ops import optional_ops
from tensorflow.python.distribute import (
    collective_all_reduce_strategy,
    distribute_coordinator_context,
    distribute_utils,
    mirrored_strategy,
    parameter_server_strategy,
    ps_values,
    values,
)
from tensorflow.python.training import training_util

# A server remembers the shapes of each group's collectives, so every graph gets groups of its own.
_key_bases = itertools.count(1000, 1000)


def coordinated_task() -> Any:
    """The role and target that the distribute coordinator has given this thread, if any."""
    return distribute_coordinator_context.get_current_worker_context()


def is_collective(strategy: Any) -> bool:
    kind = collective_all_reduce_strategy.CollectiveAllReduceExtended
    return isinstance(getattr(strategy, "extended", None), kind)


def uses_parameter_servers(strategy: Any) -> bool:
    """Whether it is TensorFlow 1's `ParameterServerStrategy`."""
    return isinstance(strategy, parameter_server_strategy.ParameterServerStrategyV1)


def shares_variables(strategy: Any) -> bool:
    """Whether all its replicas use one copy of each variable."""
    return isinstance(strategy.extended, parameter_server_strategy.ParameterServerStrategyExtended)


def spans_tasks(strategy: Any) -> bool:
    """Whether it was told of other tasks when it was constructed."""
    cluster: Any = getattr(strategy.extended, "_cluster_spec", None)
    return bool(cluster) and sum(map(cluster.num_tasks, cluster.jobs)) > 1


def has_started_server(strategy: Any) -> bool:
    """Constructed in eager mode, a collective strategy serves this task's address itself."""
    return getattr(getattr(strategy, "extended", None), "_std_server_started", False)


def for_task(strategy: Any, cluster: Any, task_type: str, task_id: int) -> Any:
    """A copy that works in `cluster`. Call it with a graph as the default."""
    result = _copy(strategy)
    extended = result.extended
    extended._configure(None, cluster, task_type, task_id)
    if is_collective(strategy):
        # Initialisers would broadcast, and so hang unless every worker ran them at once.
        own = mirrored_strategy.MirroredExtended._get_variable_creator_initial_value
        extended._get_variable_creator_initial_value = functools.partial(own, extended)
    return result


def for_this_process(strategy: Any) -> Any:
    """The strategy, or a copy that has forgotten its cluster."""
    if not getattr(strategy.extended, "_cluster_spec", None):
        return strategy
    result = _copy(strategy)
    extended = result.extended
    extended._default_device = None
    if is_collective(strategy):
        extended._initialize_local(tf.distribute.cluster_resolver.TFConfigClusterResolver())
    else:
        extended._initialize_local(None, None)
    return result


@contextlib.contextmanager
def reducing_for_graph(strategy: Any) -> Iterator[None]:
    """Lends a local strategy the reductions that it would choose if made in the default graph.

    Those of eager mode are collectives whose keys clash with those of every other strategy.
    """
    extended = strategy.extended
    default = getattr(extended, "_collective_ops", None)
    if default is None or not (is_collective(strategy) or extended._cross_device_ops is default):
        yield
        return
    before = dict(vars(extended))
    extended._collective_key_base = next(_key_bases)
    extended._collective_ops = extended._make_collective_ops_with_fallbacks()
    extended._cross_device_ops = extended._collective_ops
    extended._host_cross_device_ops = tf.distribute.ReductionToOneDevice()
    try:
        yield
    finally:
        vars(extended).clear()
        vars(extended).update(before)


def _copy(strategy: Any) -> Any:
    result = object.__new__(type(strategy))
    vars(result).update(vars(strategy))
    extended = result._extended = copy.copy(strategy.extended)
    extended._container_strategy_weakref = weakref.ref(result)
    extended._collective_key_base = next(_key_bases)
    vars(extended).pop("_check_health_thread", None)
    return result


def spare_group_key(strategy: Any) -> int:
    """A key that all workers' copies agree on, and that none of the strategy's collectives has."""
    return strategy.extended._collective_key_base + 999


def reduce_locally(strategy: Any) -> None:
    """Makes the reductions that a collective strategy builds from now on involve no other task."""
    extended = strategy.extended
    extended._cross_device_ops = tf.distribute.ReductionToOneDevice()
    extended._host_cross_device_ops = extended._cross_device_ops


def update_config(strategy: Any, proto: Any) -> Any:
    return strategy.extended._update_config_proto(proto)


def scaling_losses(strategy: Any) -> contextlib.AbstractContextManager[None]:
    """Has `tf.compat.v1` optimizers divide a mean loss by the number of replicas."""
    return strategy._scale_loss_for_estimator_enabled()


def loss_reduction(graph: tf.Graph) -> tf.distribute.ReduceOp:
    """How the replicas' losses make up the one that the optimizer has minimised."""
    if graph._is_loss_scaled_by_optimizer:
        return tf.compat.v1.distribute.get_loss_reduction()
    return tf.distribute.ReduceOp.SUM


def add_global_step_read(step: Any) -> None:
    read = tf.distribute.get_strategy().extended.read_var(step)
    tf.compat.v1.add_to_collection(training_util.GLOBAL_STEP_READ_KEY, read)


def per_replica(parts: Sequence[Any]) -> Any:
    return parts[0] if len(parts) == 1 else values.PerReplica(parts)


def on_each_replica(strategy: Any, function: Callable[[int], Any]) -> list[Any]:
    """Calls `function(index)` in each local replica's context, and lists what it returned."""
    count = len(strategy.extended.worker_devices)
    results: list[Any] = [None] * count

    @tf.autograph.experimental.do_not_convert
    def call(index: int) -> None:
        results[index] = function(index)

    strategy.extended.call_for_each_replica(call, args=(per_replica(range(count)),))
    return results


def local_replica() -> int:
    """The position of this thread's replica among those of its process."""
    index = tf.distribute.get_replica_context()._replica_id or 0
    return index % len(tf.distribute.get_strategy().extended.worker_devices)


def components(variable: Any) -> tuple[Any, ...]:
    if isinstance(variable, ps_values.AggregatingVariable):
        return (variable.get(),)
    return variable.values if isinstance(variable, values.DistributedVariable) else (variable,)


def container_of(variable: tf.Variable) -> tf.Variable:
    """The distributed variable of which this is one replica's copy, or else the variable itself."""
    return distribute_utils.value_container(variable)


def variant_of(optional: Any) -> tf.Tensor:
    return optional._variant_tensor


def value_in(variant: tf.Tensor, spec: Any) -> Any:
    return optional_ops._OptionalImpl(variant, spec).get_value()
