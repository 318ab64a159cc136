"""Which devices a session has, and where its state lives."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import tensorflow as tf

from compat.runtime.internals import execution

_LOCAL_TASK = "/job:localhost/replica:0/task:0"


def local_devices(config: Any) -> list[str]:
    """Full names of the devices that `config.device_count` leaves to a session, best first."""
    names: list[str] = []
    for kind in ("GPU", "CPU"):
        found = [device.name for device in tf.config.list_logical_devices(kind)]
        limit = config.device_count.get(kind, len(found))
        names += [n if n.startswith("/job:") else _LOCAL_TASK + n for n in found[:limit]]
    return names


class Placer:
    """Places state once per session.

    TensorFlow places each function on its own, and two functions could put one variable on two
    devices. Pinning every op that owns state prevents that, and the ops that use it follow.
    """

    def __init__(self, graph: tf.Graph, devices: Sequence[str], *, soft: bool) -> None:
        self.devices = devices
        self._graph = graph
        self._soft = soft
        self._ops_checked = 0
        self._ops_grouped = 0
        self._groups: dict[bytes, list[tf.Operation]] = defaultdict(list)
        self._homes: dict[str, str] = {}
        self._hides_gpus = not _is_gpu(devices[0]) and bool(tf.config.list_logical_devices("GPU"))

    def check_new_ops(self) -> None:
        """Without soft placement, refuses a graph in which any op cannot go where it asks to."""
        if not self._soft and self._graph.version != self._ops_checked:
            ops = self._graph.get_operations()
            self.check(ops[self._ops_checked :])
            self._ops_checked = len(ops)

    def check(self, ops: Iterable[tf.Operation]) -> None:
        for op in () if self._soft else ops:
            if op.device and not any(_runs_on(op, name) for name in self._matching(op.device)):
                reason = "it has no kernel there" if self._matching(op.device) else "there is none"
                raise tf.errors.InvalidArgumentError(
                    op.node_def,
                    op,
                    f"Cannot assign a device for operation {op.name}: it was explicitly assigned "
                    f"to {op.device}, but {reason}. Available devices are {list(self.devices)}. "
                    "Pass ConfigProto(allow_soft_placement=True) to run it elsewhere.",
                )

    def request(self, device: str) -> str:
        """What a node asks TensorFlow's placer for, given what its op asked for."""
        if device and self._matching(device) and not self._hides_gpus:
            return device
        return self.nearest(device) if device or self._hides_gpus else ""

    def nearest(self, device: str) -> str:
        return (self._matching(device) or self.devices)[0]

    def home(self, op: tf.Operation) -> str:
        """The device of an op's state: the best on which all its users so far can run."""
        if op.name not in self._homes:
            choice = self.nearest(op.device)
            if len(self.devices) > 1:
                group = self._must_stay_with(op)
                choice = self.nearest(next((o.device for o in group if o.device), ""))
                if not all(_runs_on(member, choice) for member in group):
                    choice = self.nearest("/device:CPU:0")
            self._homes[op.name] = choice
        return self._homes[op.name]

    def _matching(self, device: str) -> list[str]:
        return [name for name in self.devices if _satisfies(name, device)]

    def _must_stay_with(self, owner: tf.Operation) -> list[tf.Operation]:
        if self._graph.version != self._ops_grouped:
            ops = self._graph.get_operations()
            for op in ops[self._ops_grouped :]:
                for group in op.colocation_groups():
                    self._groups[group].append(op)
            self._ops_grouped = len(ops)
        found = {owner: None}
        pending = [owner]
        while pending:
            op = pending.pop()
            linked = [other for group in op.colocation_groups() for other in self._groups[group]]
            for tensor in filter(_is_state, op.outputs):
                linked += [user for user in tensor.consumers() if _takes_state(user, tensor)]
            linked += [t.op for t in op.inputs if _is_state(t) and _takes_state(op, t)]
            fresh = dict.fromkeys(other for other in linked if other not in found)
            found.update(fresh)
            pending += fresh
        return list(found)


def _is_state(tensor: tf.Tensor) -> bool:
    return tensor.dtype == tf.resource or tensor.dtype != tensor.dtype.base_dtype


def _takes_state(op: tf.Operation, tensor: tf.Tensor) -> bool:
    """Whether the op works on the state itself, rather than on a copy of its value."""
    definition = execution.op_def(op.type)
    if definition is None or definition.name.endswith(("PartitionedCall", "If", "While", "Case")):
        return False  # functions may span devices
    return tensor.dtype == tf.resource or any(arg.is_ref for arg in definition.input_arg)


def _is_gpu(device: str) -> bool:
    return ":GPU:" in device


@functools.cache
def _satisfies(device: str, request: str) -> bool:
    have, want = tf.DeviceSpec.from_string(device), tf.DeviceSpec.from_string(request)
    fields = ("job", "replica", "task", "device_type", "device_index")
    return all(getattr(want, f) in (None, getattr(have, f)) for f in fields)


def _runs_on(op: tf.Operation, device: str) -> bool:
    if not _is_gpu(device) or execution.op_def(op.type) is None:
        return True
    attrs = op.node_def.attr
    return any(
        all(
            {attrs[c.name].type, *attrs[c.name].list.type} - {0} <= set(c.allowed_values.list.type)
            for c in kernel.constraint
        )
        for kernel in _gpu_kernels(op.type)
    )


@functools.cache
def _gpu_kernels(op_type: str) -> list[Any]:
    return [k for k in execution.kernels_of(op_type).kernel if k.device_type in ("GPU", "DEFAULT")]
