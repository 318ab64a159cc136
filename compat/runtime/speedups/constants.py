"""Passes large constants as arguments, since a function's own are copied several times."""

from __future__ import annotations

import tensorflow as tf

from compat.runtime import op_traits
from compat.runtime.internals import execution
from compat.runtime.lowering.passes import Pass
from compat.runtime.state.functions import HOST
from compat.runtime.state.placement import Placer

_LARGE_BYTES = 1 << 18


class LargeConstants(Pass):
    """All of a session's functions share one tensor for each."""

    def __init__(self, placer: Placer) -> None:
        self._placer = placer
        self._values: dict[tf.Operation, tf.Tensor] = {}

    def value_of(self, op: tf.Operation) -> tf.Tensor | None:
        if op not in self._values and _is_large_constant(op):
            tensor = op.outputs[0]
            on_host = all(op_traits.handles_datasets(user.type) for user in tensor.consumers())
            movable = not on_host and tensor.dtype.is_floating
            self._values[op] = execution.EagerTensor(
                tf.make_ndarray(op.get_attr("value")),
                self._placer.nearest(op.device if movable else HOST),
                tensor.dtype.as_datatype_enum,
            )
        return self._values.get(op)


def _is_large_constant(op: tf.Operation) -> bool:
    if op.type != "Const" or (op.outputs[0].shape.num_elements() or 0) < 1024 or op.control_inputs:
        return False
    return len(execution.serialized_node(op)) >= _LARGE_BYTES
