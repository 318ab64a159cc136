"""Replaces a node of a serialised graph or function by others, under the same name."""

import collections
import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeAlias

import numpy as np
import numpy.typing as npt
import tensorflow as tf

from compat.runtime.internals import op_defs

AttrValue: TypeAlias = tf.compat.v1.AttrValue
NodeDef: TypeAlias = tf.compat.v1.NodeDef
Setting: TypeAlias = AttrValue | tf.DType | bool | int | list[bytes] | list[tf.DType]
# Changes the node, or leaves it untouched if 1.15 cannot express it.
Rewrite: TypeAlias = Callable[["Edit"], None]

_SHAPES = "_output_shapes"


class _Nodes(Iterable[NodeDef], Protocol):
    def add(self, *, name: str, op: str, device: str) -> NodeDef: ...


class Body:
    """The nodes of a graph, or of one function.

    A graph calls a tensor `node:2`. A function calls it `node:argument:0`, after the op's
    definition, so there a change of op renames tensors.
    """

    def __init__(self, nodes: _Nodes, function: op_defs.FunctionDef | None = None) -> None:
        self._nodes = nodes
        self.function = function
        self.by_op = _by_op(nodes)
        self.has_loops = "Enter" in self.by_op or "RefEnter" in self.by_op
        self.renamed: dict[str, str] = {}
        self.helpers: dict[str, list[str]] = {}  # The tensors added for each node.
        self.spare: set[str] = set()
        self.changed = False

    @functools.cached_property
    def _by_name(self) -> dict[str, NodeDef]:
        return {node.name: node for node in self._nodes}

    def producer(self, tensor: str) -> NodeDef | None:
        """Returns None for a function's argument, or a tensor outside an exported scope."""
        return self._by_name.get(tensor.partition(":")[0])

    def add(self, op: str, beside: NodeDef) -> NodeDef:
        names = (f"{beside.name}/{op}_{number}" for number in itertools.count())
        name = next(name for name in names if name not in self._by_name)
        node = self._by_name[name] = self._nodes.add(name=name, op=op, device=beside.device)
        return node

    def outputs(self, node: NodeDef) -> list[str]:
        """Returns the names by which other nodes refer to the node's tensors."""
        names = []
        for argument in _definition(node.op).output_arg:
            count = 1
            if argument.number_attr:
                count = _attribute(node, argument.number_attr).i
            elif argument.type_list_attr:
                count = len(_attribute(node, argument.type_list_attr).list.type)
            names += [f"{node.name}:{argument.name}:{index}" for index in range(count)]
        if self.function is not None:
            return names
        return [f"{node.name}:{index}" if index else node.name for index in range(len(names))]

    def finish(self) -> None:
        """Points readers at renamed tensors, and empties the spare nodes that nothing reads."""
        if not self.changed:
            return
        if self.function is not None and self.renamed:
            for node in self._nodes:
                node.input[:] = [self.renamed.get(tensor, tensor) for tensor in node.input]
            for result, tensor in list(self.function.ret.items()):
                self.function.ret[result] = self.renamed.get(tensor, tensor)
        if self.spare:
            read = {tensor.partition(":")[0] for node in self._nodes for tensor in node.input}
            for name in self.spare - read:
                # Collections and control edges may name the node, so it cannot go.
                Edit(self, self._by_name[name]).become_nothing()
        self.by_op = _by_op(self._nodes)


class Edit:
    """One node being rewritten: `add` builds helpers, and `become` changes the node itself.

    Attributes:
        inputs: The node's tensors, without its control inputs.
    """

    def __init__(self, body: Body, node: NodeDef) -> None:
        self._body = body
        self._node = node
        self.op: str = node.op
        self.inputs = [name for name in node.input if not name.startswith("^")]
        self._controls = [name for name in node.input if name.startswith("^")]

    def __getitem__(self, name: str) -> AttrValue:
        """Returns an attribute, or its default where that was stripped."""
        return _attribute(self._node, name)

    def dtype(self, name: str) -> tf.DType:
        return tf.as_dtype(self[name].type)

    def source(self, tensor: str) -> "Edit | None":
        node = self._body.producer(tensor)
        return None if node is None else Edit(self._body, node)

    def value(self, tensor: str) -> np.ndarray | None:
        """Returns the tensor's value if it is a constant."""
        source = self.source(tensor)
        if source and source.op in ("Identity", "Enter"):
            return source.value(source.inputs[0])
        return tf.make_ndarray(source["value"].tensor) if source and source.op == "Const" else None

    def rank(self, tensor: str) -> int | None:
        """Returns the tensor's rank if the graph tells it."""
        node = self._body.producer(tensor)
        if node is None:
            return self._argument_rank(tensor)
        if _SHAPES in node.attr and len(shapes := node.attr[_SHAPES].list.shape) == 1:
            return tf.TensorShape(shapes[0]).rank
        if node.op == "Placeholder":
            return tf.TensorShape(_attribute(node, "shape").shape).rank
        if node.op == "Const":
            return len(node.attr["value"].tensor.tensor_shape.dim)
        if node.op in ("Cast", "Identity"):
            return self.rank(node.input[0])
        if node.op == "Reshape" and (shape := self.value(node.input[1])) is not None:
            return shape.size
        return None

    def _argument_rank(self, name: str) -> int | None:
        function = self._body.function
        if function is None:
            return None
        for index, argument in enumerate(function.signature.input_arg):
            if argument.name == name and index in function.arg_attr:
                shapes = function.arg_attr[index].attr.get(_SHAPES)
                return tf.TensorShape(shapes.list.shape[0]).rank if shapes else None
        return None

    def add(self, op: str, *inputs: str, **settings: Setting) -> str:
        """Adds a node, and returns its first tensor."""
        return self.add_many(op, *inputs, **settings)[0]

    def add_many(self, op: str, *inputs: str, **settings: Setting) -> list[str]:
        """Adds a node, and returns all its tensors."""
        node = self._body.add(op, beside=self._node)
        node.input.extend([*inputs, *self._controls])
        _set(node, settings)
        tensors = self._body.outputs(node)
        helpers = self._body.helpers.setdefault(self._node.name, [])
        helpers += [f"{node.name}:{index}" for index in range(len(tensors))]
        return tensors

    def constant(self, value: npt.ArrayLike, dtype: tf.DType = tf.int32) -> str:
        tensor = AttrValue(tensor=tf.make_tensor_proto(value, dtype))
        return self.add("Const", *self._anchor, value=tensor, dtype=dtype)

    def cast(self, tensor: str, source: tf.DType, target: tf.DType) -> str:
        return tensor if source == target else self.add("Cast", tensor, SrcT=source, DstT=target)

    @functools.cached_property
    def _anchor(self) -> list[str]:
        """The control input that puts a constant into the node's `while_loop`, if it has one."""
        tensor = self.inputs[0]
        if not self._body.has_loops or self._body.producer(tensor) is None:
            return []
        argument = _definition(self.op).input_arg[0]
        dtype = tf.as_dtype(argument.type or self[argument.type_attr].type)
        if dtype != tf.variant:  # An edge from the producer would run it even when it is fed.
            tensor = self.add("Identity", tensor, T=dtype)
        return [control for control in [_control(tensor)] if control not in self._controls]

    def become(self, op: str, *inputs: str, **settings: Setting) -> None:
        """Changes the node's op and inputs. It keeps the attributes that the new op also has."""
        node, body = self._node, self._body
        before = body.outputs(node)
        known = {attr.name for attr in _definition(op).attr}
        values = {name: _as_value(setting) for name, setting in settings.items()}
        for attr in _definition(self.op).attr:
            if attr.name in known:
                values.setdefault(attr.name, _as_value(self[attr.name]))
            if attr.name in node.attr:
                del node.attr[attr.name]
        node.op = op
        node.input[:] = [*inputs, *self._controls]
        _set(node, values)
        after = body.outputs(node)
        if _SHAPES in node.attr:
            del node.attr[_SHAPES].list.shape[len(after) :]
        body.renamed.update((old, new) for old, new in zip(before, after) if old != new)
        body.changed = True

    def become_nothing(self) -> None:
        """Leaves a node that only passes on control."""
        sources = [_control(tensor) for tensor in self.inputs if self._body.producer(tensor)]
        self._controls = list(dict.fromkeys(sources + self._controls))
        self.become("NoOp")

    def forward(self, tensors: Sequence[str], dtypes: Sequence[tf.DType]) -> None:
        """Makes the node hand on `tensors` as its own."""
        self.become("IdentityN", *tensors, T=list(dtypes))

    def forget_shapes(self, first: int) -> None:
        """Records no shape for the outputs from `first` on. An importer refuses a wrong one."""
        if _SHAPES in self._node.attr:
            for shape in self._node.attr[_SHAPES].list.shape[first:]:
                shape.CopyFrom(tf.TensorShape(None).as_proto())

    def release(self) -> None:
        """Has the node emptied at the end, if by then nothing reads it."""
        self._body.spare.add(self._node.name)


def _by_op(nodes: Iterable[NodeDef]) -> dict[str, list[NodeDef]]:
    groups = collections.defaultdict(list)
    for node in nodes:
        groups[node.op].append(node)
    return groups


def _control(tensor: str) -> str:
    return f"^{tensor.partition(':')[0]}"


@functools.cache
def _definition(op: str) -> op_defs.OpDef:
    definition = op_defs.find(op)
    assert definition is not None, op
    return definition


def _attribute(node: NodeDef, name: str) -> AttrValue:
    if name in node.attr:
        return node.attr[name]
    return next(attr.default_value for attr in _definition(node.op).attr if attr.name == name)


def _set(node: NodeDef, settings: dict[str, Setting]) -> None:
    for attr in _definition(node.op).attr:
        node.attr[attr.name].CopyFrom(_as_value(settings.get(attr.name, attr.default_value)))


def _as_value(setting: Setting) -> AttrValue:
    value = AttrValue()
    if isinstance(setting, tf.DType):
        value.type = setting.as_datatype_enum
    elif isinstance(setting, bool):
        value.b = setting
    elif isinstance(setting, int):
        value.i = setting
    elif isinstance(setting, list):
        value.list.SetInParent()
        for item in setting:
            if isinstance(item, bytes):
                value.list.s.append(item)
            else:
                value.list.type.append(item.as_datatype_enum)
    else:
        value.CopyFrom(setting)
    return value
