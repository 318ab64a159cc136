"""The strategies of `tf.contrib.distribute`, which took a count of GPUs."""

from collections.abc import Sequence

import tensorflow as tf

from compat.runtime.logs import warn_once

_v1 = tf.compat.v1.distribute


def _require_all_gpus(count: int) -> None:
    if count != (present := len(tf.config.list_physical_devices("GPU"))):
        warn_once(
            f"num_gpus_per_worker={count} has no effect: the strategy uses the {present} GPUs "
            "that it sees. Choose them with CUDA_VISIBLE_DEVICES."
        )


class MirroredStrategy(tf.compat.v1.distribute.MirroredStrategy):
    def __init__(
        self,
        devices: Sequence[str] | None = None,
        num_gpus: int | None = None,
        num_gpus_per_worker: int | None = None,
        cross_device_ops: tf.distribute.CrossDeviceOps | None = None,
        auto_shard_dataset: bool = False,
        cross_tower_ops: tf.distribute.CrossDeviceOps | None = None,
    ) -> None:
        if sum(way is not None for way in (devices, num_gpus, num_gpus_per_worker)) > 1:
            raise ValueError("Give only one of devices, num_gpus and num_gpus_per_worker.")
        if auto_shard_dataset:
            raise ValueError("auto_shard_dataset is not supported. Call Dataset.shard in input_fn.")
        count = num_gpus_per_worker if num_gpus is None else num_gpus
        if count is not None:
            devices = [f"/device:GPU:{index}" for index in range(count)] or ["/device:CPU:0"]
        super().__init__(devices, cross_device_ops or cross_tower_ops)


class CollectiveAllReduceStrategy(tf.compat.v1.distribute.experimental.MultiWorkerMirroredStrategy):
    def __init__(
        self,
        num_gpus_per_worker: int = 0,
        communication: tf.distribute.experimental.CommunicationImplementation | None = None,
    ) -> None:
        _require_all_gpus(num_gpus_per_worker)
        super().__init__(communication or _v1.experimental.CollectiveCommunication.AUTO)


class ParameterServerStrategy(tf.compat.v1.distribute.experimental.ParameterServerStrategy):
    def __init__(self, num_gpus_per_worker: int = 0) -> None:
        _require_all_gpus(num_gpus_per_worker)
        super().__init__()


def AllReduceCrossDeviceOps(
    all_reduce_alg: str = "nccl",
    num_packs: int = 1,
    agg_small_grads_max_bytes: int = 0,
    agg_small_grads_max_group: int = 10,
) -> tf.distribute.CrossDeviceOps:
    if agg_small_grads_max_bytes:
        warn_once("agg_small_grads_max_bytes has no effect. Gradients are packed by num_packs.")
    kind = _v1.NcclAllReduce if all_reduce_alg == "nccl" else _v1.HierarchicalCopyAllReduce
    return kind(num_packs)
