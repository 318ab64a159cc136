"""What TensorFlow's registry says about an op's GPU kernels."""

from __future__ import annotations

import functools

import tensorflow as tf

from compat.runtime.internals import execution
from compat.runtime.internals.gpus import KernelDef


def reads_on_host(op: tf.Operation, tensor: tf.Tensor) -> bool:
    """Whether the op's GPU kernel takes this input in the host's memory."""
    if tensor.dtype == tf.string:
        return True
    kernels = for_gpu(op)
    if not kernels:
        return tensor.dtype == tf.int32  # a call of a function
    names: list[str] = []
    for argument in op.op_def.input_arg:
        counted_by = argument.number_attr or argument.type_list_attr
        count = op.get_attr(counted_by) if counted_by else 1
        names += [argument.name] * (count if isinstance(count, int) else len(count))
    taken_as = (name for name, given in zip(names, op.inputs) if given is tensor)
    return all(name in kernels[0].host_memory_arg for name in taken_as)


def for_gpu(op: tf.Operation) -> list[KernelDef]:
    """The GPU kernels that take the op's types."""
    kernels = _gpu_kernels(op.type)
    attrs = op.node_def.attr if any(kernel.constraint for kernel in kernels) else {}
    return [
        kernel
        for kernel in kernels
        if all(
            {attrs[c.name].type, *attrs[c.name].list.type} - {0} <= set(c.allowed_values.list.type)
            for c in kernel.constraint
        )
    ]


@functools.cache
def _gpu_kernels(op_type: str) -> list[KernelDef]:
    kernels = execution.kernels_of(op_type).kernel
    return [
        kernel for kind in ("GPU", "DEFAULT") for kernel in kernels if kernel.device_type == kind
    ]
