"""Passes large constants as arguments, since a function's own are copied several times."""

from __future__ import annotations

import tensorflow as tf

from compat.runtime.internals import execution
from compat.runtime.lowering.passes import Pass
from compat.runtime.state.placement import Placer, is_gpu

_LARGE_BYTES = 1 << 18


class LargeConstants(Pass):
    """All of a session's functions share one tensor for each, on the device that reads it."""

    def __init__(self, placer: Placer) -> None:
        self._placer = placer
        self._values: dict[tf.Operation, tf.Tensor] = {}

    def value_of(self, op: tf.Operation) -> tf.Tensor | None:
        if op not in self._values and self._is_large(op):
            array, dtype = tf.make_ndarray(op.get_attr("value")), op.outputs[0].dtype
            device = self._placer.where_read(op.outputs[0])
            if dtype == tf.int32 and is_gpu(device):
                # The runtime keeps every int32 argument in the host's memory.
                array, dtype = array.view("float32"), tf.float32
            self._values[op] = execution.EagerTensor(array, device, dtype.as_datatype_enum)
        return self._values.get(op)

    def _is_large(self, op: tf.Operation) -> bool:
        if op.type != "Const" or op.control_inputs:
            return False
        tensor = op.outputs[0]
        if (tensor.shape.num_elements() or 0) < 1024:
            return False
        # Unlike the others, an int32 `Const` of a GPU is in the host's memory, whatever its size.
        if tensor.dtype == tf.int32 and is_gpu(self._placer.where_read(tensor)):
            return True
        return len(execution.serialized_node(op)) >= _LARGE_BYTES
