"""Functions that we assemble from nodes, register with the eager runtime and call directly."""

from __future__ import annotations

import copy
import functools
import itertools
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import tensorflow as tf

from compat.runtime import errors, interrupts, op_traits
from compat.runtime.internals import execution
from compat.runtime.internals.op_defs import FunctionDef

HOST = "/device:CPU:0"

NodeDef: TypeAlias = tf.compat.v1.NodeDef
# Takes a function's arguments and a canceller, and returns its results.
Call: TypeAlias = Callable[[list[tf.Tensor], Any], list[tf.Tensor]]

_numbers = itertools.count()


def new_definition(purpose: str) -> FunctionDef:
    definition = FunctionDef()
    definition.signature.name = unique_name(purpose)
    definition.signature.is_stateful = True
    return definition


def unique_name(purpose: str) -> str:
    return f"compat_{purpose}_{next(_numbers)}"


def add_node(
    definition: FunctionDef, name: str, op: str, inputs: Iterable[str] = (), **attrs: Any
) -> NodeDef:
    """Appends a node. An attribute is a dtype, shape, boolean, integer, string or tensor proto."""
    node = definition.node_def.add(name=name, op=op, input=inputs)
    for key, value in attrs.items():
        attr = node.attr[key]
        if isinstance(value, tf.DType):
            attr.type = value.base_dtype.as_datatype_enum
        elif isinstance(value, tf.TensorShape):
            attr.shape.CopyFrom(value.as_proto())
        elif isinstance(value, bool):
            attr.b = value
        elif isinstance(value, int):
            attr.i = value
        elif isinstance(value, str):
            attr.s = value.encode()
        else:
            attr.tensor.CopyFrom(value)
    return node


def add_constant(
    definition: FunctionDef, name: str, value: Any, dtype: tf.DType, inputs: Iterable[str] = ()
) -> str:
    """Appends a constant and returns the reference to its output."""
    add_node(
        definition, name, "Const", inputs, dtype=dtype, value=tf.make_tensor_proto(value, dtype)
    )
    return f"{name}:output:0"


def node_name(source: str) -> str:
    """The node, or the argument, that an input or a control input comes from."""
    return source.lstrip("^").partition(":")[0]


def controls_of(node: NodeDef) -> list[str]:
    return [source for source in node.input if source[0] == "^"]


def make_idle(node: NodeDef) -> None:
    """Has a node do nothing, once all the nodes that it took anything from have run."""
    sources = (source for source in node.input if source[0] == "^" or ":" in source)
    node.input[:] = dict.fromkeys([f"^{node_name(source)}" for source in sources])
    node.op = "NoOp"
    node.ClearField("attr")


def add_target(definition: FunctionDef, target: str) -> None:
    """Makes every call run the node."""
    name = f"compat_target_{len(definition.control_ret)}"
    definition.signature.control_output.append(name)
    definition.control_ret[name] = target


def call_attributes(
    config: tf.compat.v1.ConfigProto | None = None,
    *,
    optimize: bool,
    fuse: bool = True,
    regions: bool = True,
) -> tuple[Any, ...]:
    """The attributes of a call. Optimizing costs tens of milliseconds, once per function."""
    call = tf.compat.v1.ConfigProto(allow_soft_placement=True)
    if config is not None:
        call.graph_options.CopyFrom(config.graph_options)
        call.experimental.CopyFrom(config.experimental)
        call.experimental.ClearField("executor_type")
    options = call.graph_options.rewrite_options
    if not optimize:
        options.disable_meta_optimizer = True
    if not fuse and options.remapping == options.DEFAULT:
        options.remapping = options.OFF
    if not regions:
        options.disable_tfg_optimizer = True
    return ("executor_type", "", "config_proto", call.SerializeToString())


def has_stateless_kernels(definition: FunctionDef) -> bool:
    """Whether an instance that has been called behaves like a new one."""
    types = {node.op for node in definition.node_def}
    return all(map(op_traits.has_stateless_kernel, types)) and not has_seeded_ops(definition)


def has_seeded_ops(definition: FunctionDef) -> bool:
    """Their kernels keep their place in a stream of numbers."""
    seeds = (node.attr for node in definition.node_def if "seed2" in node.attr)
    return any(attrs["seed"].i or attrs["seed2"].i for attrs in seeds)


class Registration:
    """Keeps a definition in the runtime for as long as this object lives."""

    def __init__(self, definition: FunctionDef) -> None:
        execution.add_function(definition)
        self.name: str = definition.signature.name

    def __del__(self) -> None:
        # The interpreter may be shutting down, with the context and this module's globals gone.
        try:  # noqa: SIM105
            execution.remove_function(self.name)
        except Exception:
            pass


class Function:
    """Calls a definition, which stays registered for as long as this object lives."""

    def __init__(
        self,
        definition: FunctionDef,
        attributes: tuple[Any, ...] = (),
        *,
        graph: tf.Graph | None = None,
        may_block: bool = False,
        registration: Registration | None = None,
    ) -> None:
        self._registration = registration or Registration(definition)
        self.name: str = self._registration.name
        self._op, self._device = self.name, ""
        self.attributes = attributes or _plain_attributes()
        self._outputs = len(definition.signature.output_arg)
        self.graph = graph
        self.may_block = may_block
        self._context = execution.context_handle()
        self._execute = interrupts.execute if may_block else execution.execute

    def __call__(self, inputs: list[Any] | None = None, canceller: Any = None) -> list[Any]:
        try:
            return self._execute(
                self._context,
                self._device,
                self._op,
                inputs or [],
                self.attributes,
                canceller or execution.new_canceller(),
                self._outputs,
            )
        except tf.errors.OpError as error:
            raise errors.graph_error(error, self.graph) from None

    def new_instance(self) -> Function:
        """The same function, which the runtime optimizes and gives kernels afresh."""
        config = tf.compat.v1.ConfigProto.FromString(self.attributes[-1])
        config.experimental.session_metadata.name = unique_name("instance")
        other = copy.copy(self)
        other.attributes = (*self.attributes[:-1], config.SerializeToString())
        return other


@functools.cache
def _plain_attributes() -> tuple[Any, ...]:
    return call_attributes(optimize=False)
