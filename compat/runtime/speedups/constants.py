"""Keeps large constants out of functions, which copy them several times and never free them."""

from __future__ import annotations

import numpy as np
import tensorflow as tf

from compat.runtime.internals import execution
from compat.runtime.lowering.passes import Draft, Pass
from compat.runtime.state import functions
from compat.runtime.state.functions import HOST, NodeDef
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
        arguments: dict[str, str] = {}
        for op, node in draft.builder.nodes.items():
            if (number := _repeated_float(draft, op)) is not None:
                if number.hex() not in arguments:
                    array = np.array(number, np.float32)  # a plain -0.0 would be taken for 0.0
                    value = execution.EagerTensor(array, HOST, tf.float32.as_datatype_enum)
                    arguments[number.hex()] = draft.builder.pass_in(value)
                _fill_with(draft, node, op.outputs[0].shape, arguments[number.hex()])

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


def _repeated_float(draft: Draft, op: tf.Operation) -> float | None:
    """The number that makes up the whole of a large result, outside any branch or loop."""
    if op.type not in ("Const", "Fill") or op.control_inputs:
        return None
    tensor, source = op.outputs[0], op.inputs[1].op if op.type == "Fill" else op
    if (
        tensor.dtype != tf.float32
        or (tensor.shape.num_elements() or 0) * tensor.dtype.size < _LARGE_BYTES
        or max(tensor.shape.as_list()) > tf.int32.max
        or source.type != "Const"
        or source.control_inputs
        or source.outputs[0].name in draft.builder.given
    ):
        return None
    numbers = source.get_attr("value").float_val
    return numbers[0] if len(numbers) == 1 else None


def _fill_with(draft: Draft, node: NodeDef, shape: tf.TensorShape, argument: str) -> None:
    """Or else a table's or a slot's initial value would take as much memory again, for good.

    The number is an argument, since the runtime would fold a `Fill` of constants into a constant.
    """
    if node.op == "Const":
        name = f"{node.name}/compat_shape"
        node.input.append(functions.add_constant(draft.definition, name, shape.as_list(), tf.int32))
        node.op = "Fill"
        del node.attr["value"], node.attr["dtype"]
        node.attr["T"].type = tf.float32.as_datatype_enum
        node.attr["index_type"].type = tf.int32.as_datatype_enum
    node.input[1:] = [argument]
