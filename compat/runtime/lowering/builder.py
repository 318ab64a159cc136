"""Assembles the `FunctionDef` of one request from a graph's nodes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

from compat.runtime import op_traits
from compat.runtime.internals import execution
from compat.runtime.lowering.pruning import needed_ops
from compat.runtime.state import functions
from compat.runtime.state.functions import NodeDef


@dataclass(frozen=True, eq=False)
class ReadAfter:
    """A fetch of a variable's value once the rest of the run has finished."""

    variable: Any

    @property
    def name(self) -> str:
        return f"{self.variable.name} afterwards"


@dataclass(frozen=True)
class Request:
    """What one function computes.

    Attributes:
        feeds: Tensors that are its arguments.
        outputs: Tensors and `ReadAfter`s that are its results.
        targets: Ops that it runs for their effects.
        connections: Tensors to use in place of others, by the name of the one replaced.
        done: Ops that an earlier part of a partial run has run.
        trusts_shapes: Whether the arguments are sure to have the static shapes of `feeds`.
    """

    feeds: Sequence[tf.Tensor]
    outputs: Sequence[Any]
    targets: Sequence[tf.Operation]
    connections: Mapping[str, tf.Tensor] = field(default_factory=dict)
    done: frozenset[tf.Operation] = frozenset()
    trusts_shapes: bool = True

    def elements(self) -> list[Any]:
        """The tensors and ops that are asked for."""
        tensors = (o.variable if isinstance(o, ReadAfter) else o for o in self.outputs)
        return [*tensors, *self.targets]

    def signature(self) -> tuple[tuple[str, ...], tuple[str, ...], frozenset[str]]:
        """The names of the feeds, the outputs and the targets."""
        feeds, outputs = (tuple(i.name for i in items) for items in (self.feeds, self.outputs))
        return feeds, outputs, frozenset(op.name for op in self.targets)


class Builder:
    """`value_of` gives the eager value to pass in for an op, if any.

    Attributes:
        ops: The ops that the request needs.
        nodes: The node of each that has been copied.
        given: Names of the tensors that come from elsewhere than their ops.
        handle_of: Set by a pass that runs reference variables as resource variables. It says where
            the function has the handle that stands for a reference.
    """

    def __init__(
        self, request: Request, value_of: Callable[[tf.Operation], tf.Tensor | None]
    ) -> None:
        self.handle_of: Callable[[tf.Tensor], str] | None = None
        self.definition = functions.new_definition("step")
        self.captured: list[tf.Tensor] = []  # the arguments that follow the feeds
        self._request = request
        self._arguments = {tensor.name: self._add_argument(tensor) for tensor in request.feeds}
        self._late = [state_behind(o.variable) for o in request.outputs if isinstance(o, ReadAfter)]
        self._early = [o for o in request.outputs if not isinstance(o, ReadAfter)]
        self.given = {*self._arguments, *request.connections}
        elements = [*self._early, *request.targets, *self._late, *request.connections.values()]
        self.ops = needed_ops(elements, self.given, request.done)
        self._included = set(self.ops)
        values = ((op, value_of(op)) for op in self.ops)
        self.captures = {op: value for op, value in values if value is not None}
        self.nodes: dict[tf.Operation, NodeDef] = {}

    def copy(self, op: tf.Operation) -> NodeDef:
        node = self.nodes[op] = self.definition.node_def.add()
        node.ParseFromString(execution.serialized_node(op))
        del node.input[:]
        node.input.extend([*map(self._reference, op.inputs), *self._controls(op)])
        return node

    def capture(self, op: tf.Operation) -> None:
        """Stands in for an op whose output is passed as an argument."""
        tensor, value = op.outputs[0], self.captures[op]
        if op.type == "Const" and value.dtype != tensor.dtype:  # it holds the constant's bits
            kind, argument, types = "Bitcast", self.pass_in(value), {"type": tensor.dtype}
            types["T"] = value.dtype
        else:
            kind, argument, types = "Identity", self.pass_in(value, tensor), {"T": tensor.dtype}
        node = functions.add_node(self.definition, op.name, kind, [argument], **types)
        if op.type == "Const":
            node.device = "/device:" + value.device.partition("/device:")[2]

    def pass_in(self, value: tf.Tensor, like: tf.Tensor | None = None) -> str:
        """Adds an argument for which every call passes this eager tensor."""
        self.captured.append(value)
        return self._add_argument(value if like is None else like)

    def finish(self) -> None:
        self._take_input_first()
        targets = [op for op in self._request.targets if op in self._included]
        for op in targets:
            functions.add_target(self.definition, op.name)
        late = iter(self._late)
        shared = {tensor.name: self._buffer_behind(tensor) for tensor in self._early}
        if self._late or any(state is not None for state in shared.values()):
            rest = {*targets, *(t.op for t in self._early if t.name not in self.given)}
            # Unlike a NoOp, a trigger also fires after a branch that was not taken.
            inputs = sorted(f"^{op.name}" for op in rest)
            functions.add_node(self.definition, "compat_rest", "ControlTrigger", inputs)
        for index, output in enumerate(self._request.outputs):
            name = f"compat_result_{index}"
            dtype = (output.variable if isinstance(output, ReadAfter) else output).dtype
            state = next(late) if isinstance(output, ReadAfter) else shared[output.name]
            if state is not None:
                source = self._read(f"{name}_read", state, dtype, ["^compat_rest"])
            elif dtype == tf.int32 or op_traits.is_reference(output):
                source = self._read(f"{name}_read", output, dtype, [])
            else:
                source = self._reference(output)
            self.definition.signature.output_arg.add(
                name=name, type=dtype.base_dtype.as_datatype_enum
            )
            self.definition.ret[name] = source

    def _buffer_behind(self, tensor: tf.Tensor) -> tf.Tensor | None:
        """The converted reference whose buffer a result would share, and so follow to the end."""
        while self.handle_of and tensor.name not in self.given:
            if op_traits.is_reference(tensor):
                return tensor
            if tensor.op.type != "Identity":
                break
            tensor = tensor.op.inputs[0]
        return None

    def _read(self, name: str, state: tf.Tensor, dtype: tf.DType, after: list[str]) -> str:
        handle = None
        if self.handle_of and op_traits.is_reference(state) and state.name not in self.given:
            handle = self.handle_of(state)
        inputs = [handle or self._reference(state), *after]
        if handle or state.dtype == tf.resource:
            functions.add_node(self.definition, name, "ReadVariableOp", inputs, dtype=dtype)
            return f"{name}:value:0"
        # Kept, because the runtime fails on an int32 result that comes straight from a reference.
        keep = {"_grappler_do_not_remove": True}
        functions.add_node(self.definition, name, "Identity", inputs, T=dtype, **keep)
        return f"{name}:output:0"

    def _take_input_first(self) -> None:
        """Makes variables wait for the input, so that running out of it changes nothing."""
        types = {op.type for op in self.ops}
        kinds = op_traits.ITERATOR_READS if types & op_traits.ENQUEUES else op_traits.INPUT_READS
        gates, upstream = [], set()
        for op in self.ops if types & kinds else ():
            if op.type in kinds:
                before = needed_ops([op], self.given, self._request.done)
                if not any(other.type in op_traits.FLOW_ENTRIES for other in before):
                    gates.append(f"^{op.name}")
                    upstream.update(before)
        for op, node in self.nodes.items() if gates else ():
            if op.type in op_traits.VARIABLES and op not in upstream and not node.input:
                node.input.extend(gates)

    def _add_argument(self, tensor: tf.Tensor) -> str:
        arguments = self.definition.signature.input_arg
        index, name = len(arguments), f"compat_argument_{len(arguments)}"
        arguments.add(name=name, type=tensor.dtype.base_dtype.as_datatype_enum)
        if tensor.dtype != tf.resource and self._request.trusts_shapes:
            shapes = self.definition.arg_attr[index].attr["_output_shapes"].list.shape
            shapes.append(tensor.shape.as_proto())
        return name

    def _controls(self, op: tf.Operation) -> list[str]:
        return sorted(f"^{other.name}" for other in op.control_inputs if other in self._included)

    def _reference(self, tensor: tf.Tensor) -> str:
        name = tensor.name
        if name in self.given:
            return self._arguments.get(name) or self._reference(self._request.connections[name])
        op, index = tensor.op, tensor.value_index
        if op in self.captures or op.type in op_traits.ITERATORS:  # both become an Identity
            return f"{op.name}:output:0"
        outputs = _output_arguments(op.type) or _describe_outputs(op.op_def)
        for argument, count_attr in outputs[:-1]:
            count = op.get_attr(count_attr) if count_attr else 1
            count = count if isinstance(count, int) else len(count)
            if index < count:
                return f"{op.name}:{argument}:{index}"
            index -= count
        return f"{op.name}:{outputs[-1][0]}:{index}"


@functools.lru_cache(maxsize=4096)
def _output_arguments(op_type: str) -> list[tuple[str, str]] | None:
    definition = execution.op_def(op_type)
    return definition and _describe_outputs(definition)


def _describe_outputs(definition: Any) -> list[tuple[str, str]]:
    """Each output argument's name, and the attribute that gives its length if it is a list."""
    return [(arg.name, arg.number_attr or arg.type_list_attr) for arg in definition.output_arg]


def state_behind(tensor: tf.Tensor) -> tf.Tensor:
    """The reference or handle of the variable that the tensor reads."""
    while tensor.op.type == "Identity":
        tensor = tensor.op.inputs[0]
    return tensor.op.inputs[0] if tensor.op.type == "ReadVariableOp" else tensor
