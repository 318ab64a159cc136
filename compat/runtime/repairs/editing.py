"""Finds a function's nodes, and puts new ones before and after them."""

from __future__ import annotations

import functools
from collections import defaultdict
from typing import TypeAlias

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from compat.runtime.internals.op_defs import FunctionDef
from compat.runtime.repairs.ordering import Ordering

NodeDef: TypeAlias = tf.compat.v1.NodeDef


class Editor:
    """Edits one function. A tensor is named as there: `node:output:index`, or by its argument.

    `nodes` lists only those that the function had at the start. A new node that reads an input
    of the one beside it sees the updates of variables that this one saw.
    """

    def __init__(self, definition: FunctionDef, graph: tf.Graph | None) -> None:
        self._definition = definition
        self._graph = graph
        self._by_type: dict[str, list[NodeDef]] = defaultdict(list)
        for node in definition.node_def:
            self._by_type[node.op].append(node)
        self._replaced: dict[str, str] = {}
        self._changed = False
        self._first_added = len(definition.node_def)
        self._ordering = Ordering(definition)
        # By a node's name, the inputs that it had at the start, and what their readers wait for.
        self._reads: dict[str, tuple[set[str], list[str]]] = {}

    def nodes(self, *types: str) -> list[NodeDef]:
        return [node for op_type in types for node in self._by_type.get(op_type, ())]

    def floating(self, *types: str) -> list[NodeDef]:
        """The nodes of these types that work on floating-point numbers."""
        return [node for node in self.nodes(*types) if dtype_of(node).is_floating]

    def producer(self, tensor: str) -> NodeDef | None:
        """The node that computes a tensor, past any that only hand it on. None for an argument."""
        node = self._by_name.get(tensor.partition(":")[0])
        while node is not None and node.op in ("Identity", "StopGradient"):
            node = self._by_name.get(node.input[0].partition(":")[0])
        return node

    def users(self, tensor: str) -> list[NodeDef]:
        return self._users.get(tensor, [])

    def is_result(self, tensor: str) -> bool:
        return tensor in self._definition.ret.values()

    def constant(self, tensor: str) -> np.ndarray | None:
        node = self.producer(tensor)
        return tf.make_ndarray(node.attr["value"].tensor) if node and node.op == "Const" else None

    def shape(self, node: NodeDef) -> tf.TensorShape:
        """What is known of the shape of the node's first output."""
        if "_output_shapes" in node.attr:
            return tf.TensorShape(node.attr["_output_shapes"].list.shape[0])
        op = self._op(node)
        return tf.TensorShape(None) if op is None else op.outputs[0].shape

    def input_shape(self, node: NodeDef, index: int) -> tf.TensorShape:
        op = self._op(node)
        return tf.TensorShape(None) if op is None else op.inputs[index].shape

    def add(
        self, beside: NodeDef, op: str, *inputs: str, output: str = "output", **types: tf.DType
    ) -> str:
        """Adds a node with another's device and, unless given, its `T`, and returns its output."""
        node = self._new(beside, op, inputs)
        for name, dtype in {"T": dtype_of(beside), **types}.items():
            node.attr[name].type = dtype.as_datatype_enum
        return f"{node.name}:{output}:0"

    def add_shape(self, beside: NodeDef, tensor: str) -> str:
        return self.add(beside, "Shape", tensor, out_type=tf.int32)

    def add_constant(self, beside: NodeDef, value: ArrayLike, dtype: tf.DType, after: str) -> str:
        """`after` is a tensor from `add`, which brings the constant into its branch or loop."""
        node = self._new(beside, "Const", (f"^{after.partition(':')[0]}",))
        node.attr["dtype"].type = dtype.as_datatype_enum
        node.attr["value"].tensor.CopyFrom(
            tf.make_tensor_proto(np.asarray(value, dtype.as_numpy_dtype))
        )
        return f"{node.name}:output:0"

    def add_arithmetic(self, beside: NodeDef, shape: str, **steps: ArrayLike) -> str:
        """What comes of a shape from `add` after each op in turn, with its constant."""
        result = shape
        for op, numbers in steps.items():
            operand = self.add_constant(beside, numbers, tf.int32, shape)
            result = self.add(beside, op, result, operand, output="z", T=tf.int32)
        return result

    def add_picked(self, beside: NodeDef, shape: str, order: ArrayLike) -> str:
        """The elements at these indices of a shape from `add`."""
        node = self._new(
            beside, "Gather", (shape, self.add_constant(beside, order, tf.int32, shape))
        )
        node.attr["Tparams"].type = node.attr["Tindices"].type = tf.int32.as_datatype_enum
        return f"{node.name}:output:0"

    def last_added(self) -> NodeDef:
        return self._definition.node_def[-1]

    def note_change(self) -> None:
        self._changed = True

    def replace(self, tensor: str, by: str) -> None:
        """Has the users of a tensor, and the function's results, take another one."""
        self._replaced[tensor] = by

    def fence_input(self, node: NodeDef, index: int = 0) -> None:
        """Keeps a node from being fused with whatever gives it this input."""
        node.input[index] = self._fence(node, node.input[index])

    def fence_output(self, node: NodeDef, output: str) -> None:
        """Keeps a node from being fused with whatever takes this output."""
        tensor = f"{node.name}:{output}:0"
        self.replace(tensor, self._fence(node, tensor))

    def finish(self) -> bool:
        """Completes the edits, and returns whether there were any."""
        if self._replaced:
            self._reconnect()
        return self._changed

    def _op(self, node: NodeDef) -> tf.Operation | None:
        try:
            return None if self._graph is None else self._graph.get_operation_by_name(node.name)
        except KeyError:  # a function may spell a name otherwise than its graph does
            return None

    def _fence(self, beside: NodeDef, tensor: str) -> str:
        # A fence stands at one end of a pattern, whatever is at the other: Grappler inlines calls
        # and drops idle ops before it fuses, so nodes that are far apart here may meet there.
        fence = self.add(beside, "Identity", tensor)
        self.last_added().attr["_grappler_do_not_remove"].b = True
        return fence

    def _new(self, beside: NodeDef, op: str, inputs: tuple[str, ...]) -> NodeDef:
        self._changed = True
        if beside.name not in self._reads:
            self._reads[beside.name] = set(beside.input), self._ordering.awaited(beside)
        read, awaited = self._reads[beside.name]
        if not read.isdisjoint(inputs):
            inputs = (*inputs, *(control for control in awaited if control not in inputs))
        nodes = self._definition.node_def
        name = f"{beside.name}/compat_{op}_{len(nodes)}"
        node = self._by_name[name] = nodes.add(name=name, op=op, input=inputs, device=beside.device)
        return node

    def _reconnect(self) -> None:
        for position, node in enumerate(self._definition.node_def):
            added = position >= self._first_added
            for index, tensor in enumerate(node.input):
                # What this editor added beside a node goes on reading that node.
                if tensor in self._replaced and not (
                    added and node.name.startswith(f"{tensor.partition(':')[0]}/compat_")
                ):
                    node.input[index] = self._replaced[tensor]
        results = self._definition.ret
        for name, tensor in list(results.items()):
            results[name] = self._replaced.get(tensor, tensor)

    @functools.cached_property
    def _by_name(self) -> dict[str, NodeDef]:
        return {node.name: node for node in self._definition.node_def}

    @functools.cached_property
    def _users(self) -> dict[str, list[NodeDef]]:
        users = defaultdict(list)
        for node in self._definition.node_def:
            for tensor in node.input:
                users[tensor].append(node)
        return users


def dtype_of(node: NodeDef) -> tf.DType:
    return tf.as_dtype(node.attr["T"].type)


def runs_on_cpu(node: NodeDef) -> bool:
    """Whether it is sure to."""
    return "CPU" in node.device.upper() or not tf.config.list_logical_devices("GPU")


def text(node: NodeDef, attribute: str, default: str = "") -> str:
    """Reads a string attribute without creating it, as indexing would."""
    return node.attr[attribute].s.decode() if attribute in node.attr else default


def transposes(product: NodeDef) -> tuple[bool, bool]:
    """Whether the node transposes its left operand, and whether its right."""
    flags = ("transpose_a", "transpose_b")
    left, right = (flag in product.attr and product.attr[flag].b for flag in flags)
    return left, right
