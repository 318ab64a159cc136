"""Runs reference variables as resource variables, where that cannot change a result.

Neither XLA nor the executor that runs on the calling thread takes references. The two kinds differ
in one way: reading a reference variable shares its buffer, so the value changes under a later
update, whereas a resource variable's stays as it was read. `convertible` rules that out.
"""

from __future__ import annotations

import functools
import operator
from collections import defaultdict
from collections.abc import Callable, Container
from typing import Any

import tensorflow as tf

from compat.runtime.internals import execution
from compat.runtime.state import functions

_ASSIGNMENTS = {
    "Assign": "AssignVariableOp",
    "AssignAdd": "AssignAddVariableOp",
    "AssignSub": "AssignSubVariableOp",
}
# Ops whose output may be their input's buffer.
FORWARDING = (
    *("Identity", "IdentityN", "StopGradient", "PreventGradient", "CheckNumerics", "EnsureShape"),
    *("Reshape", "Squeeze", "ExpandDims", "PlaceholderWithDefault", "Print"),
    *("Switch", "Enter", "Exit", "Merge", "NextIteration"),
)
# Past these sizes a step gains nothing from the calling thread, so the search is not made.
MAX_OPS = 6000
MAX_WEIGHTS = 4_000_000


def is_reference(tensor: tf.Tensor) -> bool:
    return tensor.dtype.as_datatype_enum > 100  # how TensorFlow numbers reference types


@functools.cache
def _resource_writer(op_type: str) -> str | None:
    dense = op_type.startswith("Apply") and execution.op_def(f"Resource{op_type}") is not None
    return f"Resource{op_type}" if dense else _ASSIGNMENTS.get(op_type)


@functools.cache
def _reference_inputs(op_type: str) -> tuple[int, ...]:
    definition = execution.op_def(op_type)
    return tuple(
        i for i, arg in enumerate(definition.input_arg if definition else ()) if arg.is_ref
    )


def convertible(graph: tf.Graph, *, any_size: bool) -> bool:
    """Whether the graph has reference variables, and any run of it would behave alike without."""
    ops = graph.get_operations()
    variables = [op for op in ops if op.type == "VariableV2"]
    sizes = [op.outputs[0].shape.num_elements() for op in variables]
    if not variables or None in sizes or any(op.control_inputs for op in variables):
        return False
    if not any_size and (len(ops) > MAX_OPS or sum(sizes) > MAX_WEIGHTS):
        return False
    return all(map(_has_twin, ops)) and not _reads_through_an_update(ops)


def _has_twin(op: tf.Operation) -> bool:
    if op.type == "Assign":
        return op.get_attr("validate_shape")
    if op.type == "RefSwitch":
        return not any(_reference_inputs(user.type) for t in op.outputs for user in t.consumers())
    if op.type == "VariableV2":
        return op.outputs[0].dtype.base_dtype != tf.string
    if op.type == "IsVariableInitialized" or _resource_writer(op.type):
        return True
    if op.type in ("Merge", "Enter"):
        return not any(map(is_reference, op.inputs))
    return not _reference_inputs(op.type) and not any(map(is_reference, op.outputs))


def _variable_of(tensor: tf.Tensor) -> tf.Operation:
    while tensor.op.type != "VariableV2":
        tensor = tensor.op.inputs[0]
    return tensor.op


def _reads_through_an_update(ops: list[tf.Operation]) -> bool:
    """Whether some op uses a variable's value after an update that the read did not wait for."""
    # Sets of updates are bit masks.
    own: dict[tf.Operation, int] = {}
    updates_of: dict[tf.Operation, int] = {}
    for op in ops:
        if _resource_writer(op.type):
            own[op] = 1 << len(own)
            for index in _reference_inputs(op.type):
                variable = _variable_of(op.inputs[index])
                updates_of[variable] = updates_of.get(variable, 0) | own[op]

    sources = {op: [*(t.op for t in op.inputs), *op.control_inputs] for op in ops}
    done = {op: own.get(op, 0) for op in ops}  # the updates that have run once the op has
    changed = True
    while changed:  # more than twice only for loops, and for edges added after the fact
        changed = False
        for op in ops:
            mask = done[op]
            for source in sources[op]:
                mask |= done[source]
            changed |= mask != done[op]
            done[op] = mask

    def before(sources: list[tf.Operation]) -> int:
        return functools.reduce(operator.or_, map(done.__getitem__, sources), 0)

    pending = []
    for op in ops:
        for index, tensor in enumerate(op.inputs):
            if is_reference(tensor) and index not in _reference_inputs(op.type):
                awaited = before([tensor.op, *sources[op][len(op.inputs) :]])
                pending.append((op, updates_of.get(_variable_of(tensor), 0) & ~awaited))
    seen = set(pending)
    while pending:
        op, missed = pending.pop()
        # A dataset keeps the buffer, and so sees every later update.
        if missed and ("Dataset" in op.type or before(sources[op]) & missed):
            return True
        for tensor in op.outputs if op.type in FORWARDING else ():
            fresh = {(user, missed) for user in tensor.consumers()} - seen
            seen |= fresh
            pending += fresh
    return False


def handle_of(tensor: tf.Tensor) -> str:
    """Where a converted function has the handle that stands for a reference tensor."""
    while tensor.op.type not in ("VariableV2", "RefSwitch"):
        tensor = tensor.op.inputs[0]
    if tensor.op.type == "VariableV2":
        return f"{tensor.op.name}:resource:0"
    return f"{tensor.op.name}:{('output_false', 'output_true')[tensor.value_index]}:0"


def convert(definition: Any, node: Any, op: tf.Operation, fed: Container[str]) -> None:
    """Rewrites the node of `definition` that was copied from `op`."""
    if op.type == "VariableV2":
        node.op = "VarHandleOp"
        node.attr.pop("_output_shapes", None)
        return
    controls = node.input[len(op.inputs) :]
    for index, tensor in enumerate(op.inputs):
        if not is_reference(tensor) or tensor.name in fed:
            continue
        after = [f"^{tensor.op.name}"] if _resource_writer(tensor.op.type) else []
        if index in _reference_inputs(op.type):
            node.input[index] = handle_of(tensor)
            node.input.extend(after)
        else:
            name, inputs = f"{op.name}/compat_read_{index}", [handle_of(tensor), *after, *controls]
            functions.add_node(definition, name, "ReadVariableOp", inputs, dtype=tensor.dtype)
            node.input[index] = f"{name}:value:0"
    if _reference_inputs(op.type):
        _become_twin(definition, node, op)


def _become_twin(definition: Any, node: Any, op: tf.Operation) -> None:
    node.attr.pop("_output_shapes", None)
    if op.type == "RefSwitch":
        node.op = "Switch"
        node.attr["T"].type = tf.resource.as_datatype_enum
        return
    if op.type.startswith("Apply"):
        node.op = _resource_writer(op.type)
        return
    node.ClearField("attr")
    if op.type == "IsVariableInitialized":
        node.op = "VarIsInitializedOp"
        return
    variable, value = op.inputs
    node.op = _ASSIGNMENTS[op.type]
    node.attr["dtype"].type = variable.dtype.base_dtype.as_datatype_enum
    if op.type == "Assign" and not value.shape.is_fully_defined():
        name = f"{op.name}/compat_shape"
        shape = _variable_of(variable).outputs[0].shape
        functions.add_node(
            definition, name, "EnsureShape", [node.input[1]], T=value.dtype, shape=shape
        )
        node.input[1] = f"{name}:output:0"


def read_before_updates(definition: Any) -> None:
    """Makes updates wait for the reads that wait for nothing, as they do in effect on a pool."""
    reads = defaultdict(list)
    for node in definition.node_def:
        if node.op == "ReadVariableOp" and len(node.input) == 1:
            reads[node.input[0]].append(f"^{node.name}")
    for node in definition.node_def:
        if node.op.startswith(("Resource", "AssignAdd", "AssignSub")) and "Gather" not in node.op:
            node.input.extend([read for name in list(node.input) for read in reads.get(name, ())])


def convert_back(owners: list[Any]) -> None:
    """Moves the values of converted variables, given as their nodes, into reference variables."""

    def start(purpose: str, chosen: list[Any], add: Callable[[Any, str, Any], None]) -> list[Any]:
        definition = functions.new_definition(purpose)
        for index, owner in enumerate(chosen):
            definition.node_def.add(
                name=f"v{index}", op=owner.op, device=owner.device, attr=owner.attr
            )
            add(definition, f"v{index}", owner)
        return functions.Function(definition)() if chosen else []

    def ask(definition: Any, name: str, owner: Any) -> None:
        functions.add_node(definition, f"{name}/ask", "VarIsInitializedOp", [f"{name}:resource:0"])
        definition.signature.output_arg.add(name=f"{name}_ready", type=tf.bool.as_datatype_enum)
        definition.ret[f"{name}_ready"] = f"{name}/ask:is_initialized:0"

    def copy(definition: Any, name: str, owner: Any) -> None:
        dtype, handle = tf.as_dtype(owner.attr["dtype"].type), f"{name}:resource:0"
        definition.node_def.add(
            name=f"{name}/to", op="VariableV2", device=owner.device, attr=owner.attr
        )
        functions.add_node(definition, f"{name}/read", "ReadVariableOp", [handle], dtype=dtype)
        inputs = [f"{name}/to:ref:0", f"{name}/read:value:0"]
        functions.add_node(definition, f"{name}/assign", "Assign", inputs, T=dtype)
        functions.add_target(definition, f"{name}/assign")

    ready = start("ready", owners, ask)
    start("copy", [owner for owner, flag in zip(owners, ready) if flag.numpy()], copy)
