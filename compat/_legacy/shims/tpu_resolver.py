"""A `TPUClusterResolver` that asks no service about anything."""

import os
from typing import Any

import tensorflow as tf

_LOCAL = ("", "local")


class TPUClusterResolver(tf.distribute.cluster_resolver.ClusterResolver):
    """Stands for this machine (`""` or `"local"`) or for workers given by `grpc://` addresses.

    A Cloud TPU's name is accepted, as programs pass one even with `use_tpu=False`, and is refused
    when its address is asked for.

    Raises:
        ValueError: No TPU is named, which is how programs find out that there is none.
    """

    def __init__(
        self,
        tpu: Any = None,
        zone: str | None = None,
        project: str | None = None,
        job_name: str = "worker",
        coordinator_name: str | None = None,
        coordinator_address: str | None = None,
        credentials: Any = "default",
        service: Any = None,
        discovery_url: str | None = None,
    ) -> None:
        if isinstance(tpu, list):
            if len(tpu) != 1:
                raise ValueError(f"Name exactly one TPU, not {tpu!r}.")
            (tpu,) = tpu
        tpu = os.environ.get("TPU_NAME") if tpu is None else tpu
        if tpu is None:
            raise ValueError("Please provide a TPU Name to connect to.")
        self._tpu = tf.compat.as_str(tpu)
        self._coordinator = {coordinator_name: [coordinator_address]} if coordinator_address else {}
        self.task_type, self.task_id, self.rpc_layer = job_name, 0, "grpc"

    @classmethod
    def connect(cls, *args: Any, **kwargs: Any) -> None:
        raise ValueError("tf-compat does not support TPUs. Train on a CPU or GPU.")

    def _workers(self) -> list[str]:
        if self._tpu in _LOCAL:
            return []
        if not self._tpu.startswith("grpc://"):
            raise ValueError(
                f"tf-compat does not look up Cloud TPUs, such as {self._tpu!r}. "
                "Pass tpu='' and use_tpu=False to train on this machine's CPU or GPU."
            )
        return [address.removeprefix("grpc://") for address in self._tpu.split(",")]

    def cluster_spec(self) -> tf.train.ClusterSpec:
        workers = self._workers()
        return tf.train.ClusterSpec(
            {self.task_type: workers, **self._coordinator} if workers else {}
        )

    def master(self, task_type: Any = None, task_id: Any = None, rpc_layer: Any = None) -> str:
        if not self._workers():
            return ""
        address = self.cluster_spec().task_address(task_type or self.task_type, task_id or 0)
        return f"{rpc_layer or self.rpc_layer}://{address}"

    def get_master(self) -> str:
        return self.master()

    def get_job_name(self) -> str:
        return self.task_type

    def num_accelerators(self, *args: Any, **kwargs: Any) -> dict[str, int]:
        return {"TPU": 0}


def in_place_of(today: type) -> type:
    return TPUClusterResolver
