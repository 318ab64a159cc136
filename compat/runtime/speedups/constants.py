"""Keeps large constants out of functions, which copy them several times and never free them."""

from __future__ import annotations

import tensorflow as tf

from compat.runtime.internals import execution
from compat.runtime.lowering.passes import Draft, Pass
from compat.runtime.state import functions
from compat.runtime.state.functions import NodeDef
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

    def finish(self, draft: Draft) -> None:
        if draft.optimize:  # a step would fill them again at every run
            return
        for op, node in draft.builder.nodes.items():
            if node.op == "Const" and _repeats_one_float(op.outputs[0], node):
                _fill_instead(draft, node, op.outputs[0])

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


def _repeats_one_float(tensor: tf.Tensor, node: NodeDef) -> bool:
    return (
        tensor.dtype == tf.float32
        and (tensor.shape.num_elements() or 0) * tensor.dtype.size >= _LARGE_BYTES
        and max(tensor.shape.as_list()) <= tf.int32.max
        and len(node.attr["value"].tensor.float_val) == 1
    )


def _fill_instead(draft: Draft, node: NodeDef, tensor: tf.Tensor) -> None:
    """Or else a table's or a slot's initial value would take as much memory again, for good."""
    sizes, value = tensor.shape.as_list(), node.attr["value"].tensor.float_val[0]
    node.input[:] = [
        functions.add_constant(draft.definition, f"{node.name}/compat_{name}", *typed, node.input)
        for name, typed in (("shape", (sizes, tf.int32)), ("value", (value, tf.float32)))
    ]
    node.op = "Fill"
    del node.attr["value"], node.attr["dtype"]
    node.attr["T"].type = tf.float32.as_datatype_enum
    node.attr["index_type"].type = tf.int32.as_datatype_enum
