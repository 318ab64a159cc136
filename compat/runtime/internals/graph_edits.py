"""What it takes to change a graph that is already built, or one that was stored."""

from collections.abc import Iterable

import tensorflow as tf
from tensorflow.core.framework.function_pb2 import FunctionDef
from tensorflow.core.framework.function_pb2 import FunctionDefLibrary as Library
from tensorflow.python.framework import op_def_registry

__all__ = ["FunctionDef", "Library"]


def is_registered(op: str) -> bool:
    return op_def_registry.get(op) is not None


def set_input(op: tf.Operation, index: int, tensor: tf.Tensor) -> None:
    op._update_input(index, tensor)


def set_control_inputs(op: tf.Operation, controls: Iterable[tf.Operation]) -> None:
    controls = list(controls)
    op._remove_all_control_inputs()
    op._add_control_inputs(controls)


def position(op: tf.Operation) -> int:
    """Returns a number that grows with each op that the graph is given."""
    return op._id


def copy_op(op: tf.Operation, graph: tf.Graph, name: str, inputs: list[tf.Tensor]) -> tf.Operation:
    """Adds a twin of `op` to `graph`, whatever devices and control dependencies are in force."""
    node = op.node_def
    node.name = name
    del node.input[:]
    for value in node.attr.values() if graph is not op.graph else ():
        for function in (value.func, *value.list.func):
            if function.name and not graph._is_function(function.name):
                graph._add_function_recursive(op.graph._get_function(function.name))
    twin = tf.Operation.from_node_def(
        node, graph, inputs, [tensor.dtype for tensor in op.outputs], [], op._input_types
    )
    twin._gradient_function = op._gradient_function
    return twin
