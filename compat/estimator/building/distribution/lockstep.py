"""Keeps the workers of a `MultiWorkerMirroredStrategy` together.

A collective op waits until every worker runs it, so a worker that stops or saves by itself would
hang the others. They therefore vote between steps on what all of them do next.
"""

from __future__ import annotations

import itertools
from typing import Any

import tensorflow as tf

from compat import train
from compat._types import SessionLike
from compat.estimator.building.distribution import watchdog
from compat.estimator.config.cluster import TaskType
from compat.estimator.config.run_config import RunConfig
from compat.runtime.internals import distribution
from compat.runtime.logs import logger
from compat.runtime.lowering.pruning import needed_ops

v1 = tf.compat.v1

_GO_ON, _STOP, _POOL = (0, 0), (1, 0), (0, 1)
_SUMMABLE = (tf.float16, tf.float32, tf.float64, tf.int32, tf.int64)
_Aggregation = tf.VariableAggregation


def with_all_collectives(train_op: Any) -> tf.Operation:
    """Adds the reductions that only summaries or hooks read, since one worker may ask alone."""
    found = [op for op in train_op.graph.get_operations() if op.type.startswith("Collective")]
    stepped = set(needed_ops([train_op], ()))
    extra = [op for op in found if op not in stepped and op.graph.is_fetchable(op)]
    unfed = [op for op in extra if all(o.type != "Placeholder" for o in needed_ops([op], ()))]
    return tf.group(train_op, *unfed)


def whole_variables() -> list[Any]:
    """The global variables, without the replicas' parts, which `tf.Variable` lists as well.

    Two reductions of one variable would race with each other's assignment.
    """
    listed = v1.global_variables()
    parts = {id(p) for whole in listed for p in distribution.components(whole) if p is not whole}
    return [variable for variable in listed if id(variable) not in parts]


class LockstepHook(train.SessionRunHook):
    """Starts all workers from the chief's variables, and stops all once any of them stops.

    `has_input` fetches this worker's next batches. `listener` belongs on the chief's saver.
    """

    def __init__(
        self, config: RunConfig, strategy: tf.distribute.Strategy, has_input: tf.Tensor
    ) -> None:
        self._workers = config.num_worker_replicas
        self._is_chief = config.is_chief
        self._neighbour = _next_worker(config)
        self._group = distribution.spare_group_key(strategy)
        self._instances = itertools.count(1)
        self._started = self._stopped = self._apart = False
        self.listener = _Listener(self)
        variables = whole_variables()
        with tf.name_scope("lockstep"), tf.device("/device:CPU:0"):
            self._ballot = tf.stack([tf.cast(~has_input, tf.int32), 0])
            self._votes = self._sum(self._ballot)
            self._share = tf.group([self._from_chief(variable) for variable in variables])
            self._pool = [self._pooled(variable) for variable in variables if _drifts(variable)]
        distribution.reduce_locally(strategy)

    def after_create_session(self, session: SessionLike, coord: tf.train.Coordinator) -> None:
        if self._started:
            raise watchdog.lost("Another worker")
        self._started = True
        logger.info("Waiting for all %d workers.", self._workers)
        session.run(self._share)
        watchdog.watch(self._neighbour, session, coord)

    def before_run(self, run_context: train.SessionRunContext) -> None:
        if not self._stopped:
            pooled = self._vote(run_context.session, None)
            while pooled and not self._stopped:
                pooled = self._vote(run_context.session, _GO_ON)
        if self._stopped:
            raise tf.errors.OutOfRangeError(None, None, "A worker has stopped or has no input.")
        self._apart = True

    def end(self, session: SessionLike) -> None:
        if not self._stopped:
            self._vote(session, _STOP)
        # The chief's saver has ended by now, so no worker returns before the last checkpoint.
        session.run(self._votes, {self._ballot: _STOP})

    def pool(self, session: SessionLike) -> None:
        """Brings every worker's part of the variables that they keep apart to the chief."""
        if self._pool and self._apart:
            try:
                self._vote(session, _POOL)
            except tf.errors.OpError as error:  # The weights are still worth saving.
                logger.warning("Saving the chief's own moving averages: %s", error.message)

    def _vote(self, session: SessionLike, ballot: tuple[int, int] | None) -> bool:
        """Without a ballot, votes to stop if the input has ended. Returns whether to pool."""
        stop, pool = session.run(self._votes, None if ballot is None else {self._ballot: ballot})
        self._stopped = bool(stop)
        if self._pool and (stop or pool):
            session.run(self._pool)
            self._apart = False
        return bool(pool)

    def _sum(self, value: tf.Tensor) -> tf.Tensor:
        return tf.raw_ops.CollectiveReduceV2(
            input=value,
            group_size=self._workers,
            group_key=self._group,
            instance_key=next(self._instances),
            ordering_token=[],
            merge_op="Add",
            final_op="Id",
            communication_hint="ring",
        )

    def _from_chief(self, variable: Any) -> list[Any]:
        parts = distribution.components(variable)
        dtype = variable.dtype.base_dtype
        if not (dtype.is_floating or dtype.is_integer or dtype.is_bool):
            raise NotImplementedError(
                f"Workers cannot share {variable.name}, whose type is {dtype.name}. Make it a "
                "local variable, or use parameter servers."
            )
        wide = dtype if dtype in _SUMMABLE else tf.float32 if dtype.is_floating else tf.int64
        value = tf.cast(parts[0].read_value(), wide)
        value = tf.cast(self._sum(value if self._is_chief else tf.zeros_like(value)), dtype)
        return [part.assign(value, read_value=False) for part in parts]

    def _pooled(self, variable: Any) -> tf.Operation:
        parts = distribution.components(variable)
        values = [part.read_value() for part in parts]
        wide = variable.dtype if variable.dtype in _SUMMABLE else tf.float64
        total = self._sum(tf.cast(tf.add_n(values), wide))
        if variable.aggregation == _Aggregation.MEAN:
            shares = [total / (self._workers * len(parts))] * len(parts)
        else:
            zero = tf.zeros_like(total)
            shares = [total if self._is_chief else zero] + [zero] * (len(parts) - 1)
        return tf.group(
            [p.assign(tf.cast(s, variable.dtype), read_value=False) for p, s in zip(parts, shares)]
        )


def _next_worker(config: RunConfig) -> str:
    """Each worker watches one other, so that a failure goes round the ring."""
    cluster = config.cluster_spec
    jobs = [job for job in (TaskType.CHIEF, TaskType.WORKER) if job in cluster.jobs]
    addresses = [address for job in jobs for address in cluster.job_tasks(job)]
    return addresses[(config.global_id_in_cluster + 1) % len(addresses)]


def _drifts(variable: Any) -> bool:
    """Whether each replica has a value of its own, as with batch normalisation's averages."""
    on_read = variable.synchronization == tf.VariableSynchronization.ON_READ
    return on_read and variable.aggregation in (_Aggregation.MEAN, _Aggregation.SUM)


class _Listener(train.CheckpointSaverListener):
    def __init__(self, hook: LockstepHook) -> None:
        self._hook = hook

    def before_save(self, session: SessionLike, global_step_value: int) -> None:
        self._hook.pool(session)
