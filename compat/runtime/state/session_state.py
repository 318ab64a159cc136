"""The variables, tables, queues and iterators that one session owns."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from compat.runtime import op_traits
from compat.runtime.internals import execution
from compat.runtime.internals.op_defs import FunctionDef
from compat.runtime.state import functions
from compat.runtime.state.functions import HOST, NodeDef, Registration

_STOP_WAIT_SECS = 0.1

Registrar = Callable[[FunctionDef], Registration]


class SessionState:
    """Names a session's state, so that its functions share it and other sessions' do not.

    Args:
        register: Takes a definition and what registers it, and may return an equal one's
            registration instead.
        spare_containers: Names of empty containers, of which it takes one and to which it adds
            its own once that is empty again.
    """

    def __init__(
        self,
        register: Callable[[FunctionDef, Registrar], Registration] = lambda d, make: make(d),
        spare_containers: list[str] | None = None,
    ) -> None:
        self.register = register
        self._spare_containers = [] if spare_containers is None else spare_containers
        try:
            self._container = self._spare_containers.pop()
        except IndexError:
            self._container = _new_container()
        self._owners: dict[tuple[bytes, bytes, str], NodeDef] = {}
        self._iterators: dict[str, tuple[Any, Any]] = {}
        self._setup = functions.new_definition("setup")

    def function(self, definition: FunctionDef, *args: Any, **options: Any) -> functions.Function:
        """Registers a definition. The other arguments are `Function`'s."""
        registration = self.register(definition, Registration)
        return functions.Function(definition, *args, registration=registration, **options)

    def adopt(self, node: NodeDef, device: str) -> None:
        """Points a node for which `owns_state` holds at this session's copy of its state."""
        attrs = node.attr
        container = attrs["container"].s
        attrs["container"].s = b"/".join(filter(None, [self._container.encode(), container]))
        attrs["shared_name"].s = attrs["shared_name"].s or node.name.encode()
        key = (container, attrs["shared_name"].s, node.op)
        if key not in self._owners:
            node.device = device
            owner = self._owners[key] = type(node)(op=node.op, device=device, attr=attrs)
            owner.attr.pop("_class", None)
        node.device = self._owners[key].device

    def also_owns(self, adopted: NodeDef, op_type: str) -> None:
        """Notes that an op of another type now keeps state under an adopted node's name."""
        twin = type(adopted)(op=op_type, device=adopted.device, attr=adopted.attr)
        self._owners[twin.attr["container"].s, twin.attr["shared_name"].s, op_type] = twin

    def initialize_variable(self, handle: NodeDef, value: Any, dtype: tf.DType) -> None:
        """Has `finish_setup` give a value to the adopted `VarHandleOp` node."""
        name = f"variable_{len(self._setup.node_def)}"
        self._setup.node_def.add(name=name, op=handle.op, device=handle.device, attr=handle.attr)
        constant = functions.add_constant(self._setup, f"{name}/value", value, dtype)
        inputs = [f"{name}:resource:0", constant]
        functions.add_node(self._setup, f"{name}/assign", "AssignVariableOp", inputs, dtype=dtype)
        functions.add_target(self._setup, f"{name}/assign")

    def finish_setup(self) -> None:
        if self._setup.node_def:
            setup, self._setup = self._setup, functions.new_definition("setup")
            self.function(setup)()

    def iterator(self, node: NodeDef, device: str, factory: str | None, start: Any = None) -> Any:
        """Returns the string handle of the node's iterator, made on first use.

        `factory` names the function that builds the dataset of a one-shot iterator. If that
        is to stay on the host, `start(dataset, iterator)` connects the two.
        """
        key = node.attr["shared_name"].s.decode() or node.name
        if key not in self._iterators:
            types = list(node.attr["output_types"].list.type)
            shapes = [tf.TensorShape(shape) for shape in node.attr["output_shapes"].list.shape]
            with execution.eager_mode(), tf.device(None), tf.device(device):
                handle, deleter = tf.raw_ops.AnonymousIteratorV2(
                    output_types=types, output_shapes=shapes
                )
                if factory is not None and start is not None:
                    start(_call(factory, HOST), handle)
                elif factory is not None:
                    tf.raw_ops.MakeIterator(dataset=_call(factory, device), iterator=handle)
                text = tf.raw_ops.IteratorToStringHandle(resource_handle=handle)
            self._iterators[key] = text, (handle, deleter)
        return self._iterators[key][0]

    def release_iterators(self) -> None:
        while self._iterators:
            _, (_, (handle, deleter)) = self._iterators.popitem()
            with execution.eager_mode(), tf.device(None):
                tf.raw_ops.DeleteIterator(handle=handle, deleter=deleter)

    def _stop_pipelines(self, may_linger: Callable[[], bool]) -> bool:
        """Returns False if some are left to finish stopping in the background.

        `tf.data`'s tuner can miss the signal to stop, and then sleeps on for up to a minute.
        """
        if not self._iterators:
            return True
        stopper = threading.Thread(target=self.release_iterators, name="compat-stop", daemon=False)
        try:
            stopper.start()
        except RuntimeError:  # the interpreter is shutting down
            self.release_iterators()
            return True
        stopper.join(_STOP_WAIT_SECS)
        if stopper.is_alive() and not may_linger():
            stopper.join()
        return not stopper.is_alive()

    def release(self, may_linger: Callable[[], bool]) -> None:
        """Frees everything. The runtime would keep it for the life of the process.

        `may_linger` is asked whether pipelines that are slow to stop can be left to it.
        """
        stopped = self._stop_pipelines(may_linger)
        definition = functions.new_definition("release")
        owners, self._owners = self._owners, {}
        container, self._container = self._container, _new_container()
        for index, owner in enumerate(owners.values()):
            owner.name = f"owner_{index}"
            _add_release(definition, owner)
        if definition.node_def:
            self.function(definition)()
        if stopped and all(owner.op == "VarHandleOp" for owner in owners.values()):
            self._spare_containers.append(container)


def _new_container() -> str:
    return functions.unique_name("session").replace("_", "-")


def _call(factory: str, device: str) -> Any:
    definition = functions.new_definition("dataset")
    call = functions.add_node(definition, "call", "StatefulPartitionedCall")
    call.device = device
    call.attr["f"].func.name = factory
    call.attr["Tin"].list.SetInParent()
    call.attr["Tout"].list.type.append(tf.variant.as_datatype_enum)
    definition.signature.output_arg.add(name="dataset", type=tf.variant.as_datatype_enum)
    definition.ret["dataset"] = "call:output:0"
    return functions.Function(definition)()[0]


def _add_release(definition: FunctionDef, owner: NodeDef) -> None:
    signature = execution.op_def(owner.op)
    if signature.input_arg or len(signature.output_arg) != 1:
        return
    output = f"{owner.name}:{signature.output_arg[0].name}:0"
    name = f"{owner.name}/release"
    if signature.output_arg[0].type == tf.resource.as_datatype_enum:
        functions.add_node(
            definition, name, "DestroyResourceOp", [output], ignore_lookup_error=True
        )
    elif owner.op in op_traits.REFERENCE_VARIABLES:
        # No op destroys a reference variable, but its buffer goes when it is assigned nothing.
        dtype = tf.as_dtype(owner.attr["dtype"].type)
        empty = functions.add_constant(definition, f"{owner.name}/empty", [], dtype)
        functions.add_node(
            definition, name, "Assign", [output, empty], T=dtype, validate_shape=False
        )
    else:
        return
    definition.node_def.append(owner)
    functions.add_target(definition, name)
