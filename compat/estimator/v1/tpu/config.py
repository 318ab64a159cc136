"""The settings of a `TPUEstimator`."""

from __future__ import annotations

import collections
import numbers
import re
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from compat.estimator.config import run_config
from compat.estimator.config.cluster import TaskType, read_tf_config

_Fields = collections.namedtuple(
    "_Fields",
    "iterations_per_loop num_shards num_cores_per_replica per_host_input_for_training "
    "tpu_job_name initial_infeed_sleep_secs input_partition_dims "
    "eval_training_input_configuration experimental_host_call_every_n_steps "
    "experimental_allow_per_host_v2_parallel_get_next experimental_feed_hook",
)


class InputPipelineConfig:
    """The ways in which hosts feed TPU cores."""

    PER_SHARD_V1 = 1
    PER_HOST_V1 = 2
    PER_HOST_V2 = 3
    BROADCAST = 4
    SLICED = 5


class TPUConfig(_Fields):
    """How work is spread over a TPU. With `use_tpu=False` it is checked, and has no effect."""

    def __new__(
        cls,
        iterations_per_loop: int | str = 2,
        num_shards: int | None = None,
        num_cores_per_replica: int | None = None,
        per_host_input_for_training: bool | int = True,
        tpu_job_name: str | None = None,
        initial_infeed_sleep_secs: float | None = None,
        input_partition_dims: Sequence[Any] | None = None,
        eval_training_input_configuration: int = InputPipelineConfig.PER_HOST_V1,
        experimental_host_call_every_n_steps: int = 1,
        experimental_allow_per_host_v2_parallel_get_next: bool = False,
        experimental_feed_hook: object = None,
    ) -> TPUConfig:
        if not re.fullmatch(r"0*[1-9]\d*[smh]?", str(iterations_per_loop)):
            raise ValueError(
                'iterations_per_loop must be a positive count, or a time such as "30s", given: '
                f"{iterations_per_loop!r}."
            )
        _check_count("num_shards", num_shards)
        _check_count("num_cores_per_replica", num_cores_per_replica)
        _check_count("initial_infeed_sleep_secs", initial_infeed_sleep_secs or None)
        if input_partition_dims is not None and (
            len(input_partition_dims) not in (1, 2) or num_cores_per_replica is None
        ):
            raise ValueError(
                "input_partition_dims needs one entry for features, at most one for labels, and "
                f"num_cores_per_replica, given: {input_partition_dims!r}."
            )
        if eval_training_input_configuration not in (
            InputPipelineConfig.PER_HOST_V1,
            InputPipelineConfig.SLICED,
        ):
            raise ValueError(
                "eval_training_input_configuration must be PER_HOST_V1 or SLICED, given: "
                f"{eval_training_input_configuration!r}."
            )
        if per_host_input_for_training is True:
            per_host_input_for_training = InputPipelineConfig.PER_HOST_V1
        elif per_host_input_for_training is False:
            per_host_input_for_training = InputPipelineConfig.PER_SHARD_V1
        service = read_tf_config().get("service") or {}
        return super().__new__(
            cls,
            iterations_per_loop,
            num_shards,
            num_cores_per_replica,
            per_host_input_for_training,
            tpu_job_name or service.get("tpu_worker_job_name"),
            initial_infeed_sleep_secs,
            input_partition_dims,
            eval_training_input_configuration,
            experimental_host_call_every_n_steps,
            experimental_allow_per_host_v2_parallel_get_next,
            experimental_feed_hook,
        )


class RunConfig(run_config.RunConfig):
    """A `RunConfig` with a `TPUConfig`, and session targets that override `TF_CONFIG`'s.

    Args:
        tpu_config: A `TPUConfig`, which has no effect without a TPU.
        master, evaluation_master: The targets of the sessions that train and that evaluate.
        cluster: A cluster resolver, in place of `master`.
        **kwargs: As for `compat.estimator.RunConfig`.

    Raises:
        ValueError: Both `master` and `cluster` are given.
    """

    _master: str
    _evaluation_master: str

    def __init__(
        self,
        tpu_config: TPUConfig | None = None,
        evaluation_master: str | None = None,
        master: str | None = None,
        cluster: tf.distribute.cluster_resolver.ClusterResolver | None = None,
        **kwargs: Any,
    ) -> None:
        if master is not None and cluster is not None:
            raise ValueError("Both master and cluster are set. Pass only one of them.")
        super().__init__(**kwargs)
        self._tpu_config = tpu_config or TPUConfig()
        self._cluster = cluster
        if cluster:
            master = cluster.master()
            self._cluster_spec = cluster.cluster_spec() or self.cluster_spec
        if master is not None:
            self._master = master
        if evaluation_master is not None:
            self._evaluation_master = evaluation_master
        elif not self._evaluation_master and self.task_type != TaskType.EVALUATOR:
            self._evaluation_master = self._master

    def replace(self, **kwargs: Any) -> RunConfig:
        """Returns a changed copy; `tpu_config` may be among the changes."""
        tpu_config = kwargs.pop("tpu_config", self._tpu_config)
        changed = super().replace(**kwargs)
        changed._tpu_config = tpu_config
        return changed

    tpu_config = run_config.read_only("tpu_config", "The `TPUConfig`.")
    cluster = run_config.read_only("cluster", "The cluster resolver, if one was given.")


def _check_count(name: str, value: object) -> None:
    if value is None:
        return
    if not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, given: {value!r}.")
    if int(value) <= 0:
        raise ValueError(f"{name} must be positive, given: {value}.")
