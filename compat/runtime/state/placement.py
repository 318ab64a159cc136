"""Which devices a session has, and where its state lives."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence

import tensorflow as tf

from compat.runtime import op_traits
from compat.runtime.internals import execution
from compat.runtime.state import kernels
from compat.runtime.state.functions import HOST

_LOCAL_TASK = "/job:localhost/replica:0/task:0"


def local_devices(config: tf.compat.v1.ConfigProto) -> list[str]:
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

    Args:
        graph: The session's graph.
        devices: What `local_devices` gives.
        soft: Whether an op may run elsewhere than it asks to.
    """

    def __init__(self, graph: tf.Graph, devices: Sequence[str], *, soft: bool) -> None:
        self.devices = devices
        self._graph = graph
        self._soft = soft
        self._ops_checked = 0
        self._ops_grouped = 0
        self._groups: dict[bytes, list[tf.Operation]] = defaultdict(list)
        self._homes: dict[str, str] = {}
        self._has_gpu = is_gpu(devices[0])
        self._hides_gpus = not self._has_gpu and bool(tf.config.list_logical_devices("GPU"))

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

    def place(self, op: tf.Operation, device: str) -> str:
        """What the op's node asks TensorFlow's placer for. `device` is the op's own request."""
        if self._has_gpu:
            if op_traits.takes_seeds(op.type):  # its stream is state, which must be pinned
                return self.expected(op)
            # Given conflicting requests within a group, soft placement may move the state.
            if (device or op_traits.handles_input(op.type)) and (anchor := self._anchor(op)):
                return anchor
        return self.request(device)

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
                    choice = self.nearest(HOST)
            self._homes[op.name] = choice
        return self._homes[op.name]

    def expected(self, op: tf.Operation) -> str:
        """Where TensorFlow's placer will put the op, by its rules, before any optimization."""
        if len(self.devices) == 1:
            return self.devices[0]
        if device := self._anchor(op):
            return device
        choice = self.nearest(next((o.device for o in (op, *self._colocated(op)) if o.device), ""))
        return choice if _runs_on(op, choice) else self.nearest(HOST)

    def device_of(self, node_name: str) -> str | None:
        """`expected` for a node of a function, whose name may extend that of its op."""
        while node_name:
            try:
                return self.expected(self._graph.get_operation_by_name(node_name))
            except (KeyError, ValueError):
                node_name = node_name.rpartition("/")[0]
        return None

    def where_read(self, tensor: tf.Tensor) -> str:
        """The device in whose memory the tensor's users need it: the host, if none says other."""
        host = self.nearest(HOST)
        for user in tensor.consumers() if len(self.devices) > 1 else ():
            device = self.expected(user)
            if is_gpu(device) and kernels.reads_on_host(user, tensor):
                continue
            if user.type in op_traits.FORWARDING and not user.device:
                device = next((d for d in map(self.where_read, user.outputs) if d != host), host)
            if device != host:
                return device
        return host

    def _anchor(self, op: tf.Operation) -> str | None:
        """The device of the state or the input pipeline that the op must be with, if any."""
        if op.name in self._homes:
            return self._homes[op.name]
        if _is_source_of_input(op):
            return self._input_device(op)
        for tensor in op.inputs:
            if _is_state(tensor) and _takes_state(op, tensor):
                return self._anchor(tensor.op)
        groups = op.colocation_groups()
        for other in self._colocated(op):
            leads = other is not op and f"loc:@{other.name}".encode() in groups
            if leads and (other.name in self._homes or op_traits.handles_input(other.type)):
                return self._anchor(other)
        return None

    def _input_device(self, op: tf.Operation) -> str:
        """A dataset, and its iterator, are on a GPU only if its elements were copied to it."""
        if op.type in op_traits.ITERATORS:
            users = op.outputs[0].consumers()
            sources = [user.inputs[0].op for user in users if user.type == "MakeIterator"]
            copied = bool(sources) and all(map(_is_device_dataset, sources))
        elif op.type in op_traits.ITERATOR_LOOKUPS:
            copied = bool(op.device) and any(
                other.type in op_traits.ITERATORS
                and self._input_device(other) == self.nearest(op.device)
                for other in self._graph.get_operations()
            )
        else:
            copied = _is_device_dataset(op)
        device = self.nearest(op.device or HOST)
        return device if copied or not is_gpu(device) else self.nearest(HOST)

    def _matching(self, device: str) -> list[str]:
        return [name for name in self.devices if _satisfies(name, device)]

    def _colocated(self, member: tf.Operation) -> list[tf.Operation]:
        if self._graph.version != self._ops_grouped:
            ops = self._graph.get_operations()
            for op in ops[self._ops_grouped :]:
                for group in op.colocation_groups():
                    self._groups[group].append(op)
            self._ops_grouped = len(ops)
        return [other for group in member.colocation_groups() for other in self._groups[group]]

    def _must_stay_with(self, owner: tf.Operation) -> list[tf.Operation]:
        found = {owner: None}
        pending = [owner]
        while pending:
            op = pending.pop()
            linked = self._colocated(op)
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


def is_gpu(device: str) -> bool:
    return ":GPU:" in device


@functools.cache
def _satisfies(device: str, request: str) -> bool:
    have, want = tf.DeviceSpec.from_string(device), tf.DeviceSpec.from_string(request)
    fields = ("job", "replica", "task", "device_type", "device_index")
    return all(getattr(want, f) in (None, getattr(have, f)) for f in fields)


def _is_source_of_input(op: tf.Operation) -> bool:
    """Whether the op gives a dataset or an iterator."""
    if op_traits.handles_datasets(op.type):
        return [tensor.dtype for tensor in op.outputs] == [tf.variant]
    return op.type in op_traits.ITERATORS or op.type in op_traits.ITERATOR_LOOKUPS


def _is_device_dataset(op: tf.Operation) -> bool:
    """Whether all stages, from the first to this one, ask for a GPU and can run there."""
    sources = [tensor.op for tensor in op.inputs[:1] if tensor.dtype == tf.variant]
    asks = tf.DeviceSpec.from_string(op.device).device_type == "GPU"
    if not sources:
        return asks and bool(kernels.for_gpu(op))
    return bool(kernels.for_gpu(op)) and _is_device_dataset(sources[0])


def _runs_on(op: tf.Operation, device: str) -> bool:
    return not is_gpu(device) or execution.op_def(op.type) is None or bool(kernels.for_gpu(op))
