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

import tensorflow as tf

from compat.runtime import op_traits
from compat.runtime.internals import graph_edits
from compat.runtime.internals.op_defs import FunctionDef
from compat.runtime.lowering.builder import Request
from compat.runtime.lowering.passes import Draft, Pass
from compat.runtime.op_traits import RESOURCE_TWINS, is_reference, reference_inputs
from compat.runtime.state import functions
from compat.runtime.state.functions import NodeDef
from compat.runtime.state.session_state import SessionState

_ASSIGNMENTS = ("Assign", "AssignAdd", "AssignSub")
# Past these sizes a step gains nothing from the calling thread, so the search is not made.
MAX_OPS = 6000
MAX_WEIGHTS = 4_000_000
_WAITING = (
    op_traits.PYTHON_CALLS | op_traits.ENQUEUES | op_traits.INPUT_READS - op_traits.ITERATOR_READS
)


class References(Pass):
    """Starts if the graph is convertible when its variables are first used.

    The graph may grow afterwards, so each request is checked too. At the first that fails, the
    values move back, once `pause` has brought other threads' runs to a halt.
    """

    def __init__(
        self, graph: tf.Graph, state: SessionState, pause: Callable[[], None], *, any_size: bool
    ) -> None:
        self._graph = graph
        self._state = state
        self._pause = pause
        self._any_size = any_size
        self._active: bool | None = None
        self._proven_version = 0
        self._converted: dict[tf.Operation, NodeDef] = {}

    def withdraws(self, request: Request, ops: list[tf.Operation]) -> bool:
        graph = self._graph
        if self._active is None and any(op.type == "VariableV2" for op in ops):
            self._proven_version = graph.version if graph.finalized else 0
            self._active = convertible(graph, any_size=self._any_size)
        if not self._active:
            return False
        if not any(map(is_reference, request.connections.values())) and (
            graph.version == self._proven_version
            or (_can_pause(ops) and _alike(sorted(ops, key=graph_edits.position)))
        ):
            return False
        self._active = False
        if not self._proven_version:
            self._pause()
        convert_back(list(self._converted.values()))
        for node in self._converted.values():
            self._state.also_owns(node, "VariableV2")
        return True

    def begin(self, draft: Draft) -> None:
        if self._active:
            draft.builder.handle_of = handle_of
            draft.relies_on.add(self)

    def adapt(self, draft: Draft, node: NodeDef, op: tf.Operation) -> None:
        if self._active:
            convert(draft.definition, node, op, draft.builder.given)

    def finish(self, draft: Draft) -> None:
        if self._active:
            read_before_updates(draft.definition)
            for op, node in draft.builder.nodes.items():
                if op.type == "VariableV2" and op not in self._converted:
                    self._converted[op] = NodeDef(op=node.op, device=node.device, attr=node.attr)


def convertible(graph: tf.Graph, *, any_size: bool) -> bool:
    """Whether the graph has reference variables, and any run of it would behave alike without."""
    ops = graph.get_operations()
    shapes = (op.outputs[0].shape for op in ops if op.type == "VariableV2")
    sizes = [shape.num_elements() or 0 for shape in shapes]
    if not sizes or not (any_size or (len(ops) <= MAX_OPS and sum(sizes) <= MAX_WEIGHTS)):
        return False
    return (graph.finalized or _can_pause(ops)) and _alike(ops)


def _can_pause(ops: list[tf.Operation]) -> bool:
    """False if one run might wait for another, through a queue or through Python code."""
    return not any(op.type in _WAITING for op in ops)


def _alike(ops: list[tf.Operation]) -> bool:
    return all(map(_has_twin, ops)) and not _reads_through_an_update(ops)


def _has_twin(op: tf.Operation) -> bool:
    if op.type == "Assign":
        return op.get_attr("validate_shape")
    if op.type == "VariableV2":
        value = op.outputs[0]
        plain = value.dtype.base_dtype != tf.string and not op.control_inputs
        return plain and value.shape.is_fully_defined()
    if op.type in ("IsVariableInitialized", "RefSwitch") or op.type in RESOURCE_TWINS:
        return True
    if op.type == "Enter":
        return not any(map(is_reference, op.inputs))
    return not reference_inputs(op.type) and not any(map(is_reference, op.outputs))


def variable_of(tensor: tf.Tensor) -> tf.Operation:
    """The variable that a reference stands for."""
    while tensor.op.inputs:
        tensor = tensor.op.inputs[0]
    return tensor.op


def _reads_through_an_update(ops: list[tf.Operation]) -> bool:
    """Whether some op uses a variable's value after an update that the read did not wait for."""
    # Sets of updates are bit masks. The lowest bit stands for those of other runs.
    own: dict[tf.Operation, int] = {}
    updates_of: dict[tf.Operation, int] = {}
    ruled_out: dict[tuple[str, int], int] = defaultdict(int)  # by the taking of a branch
    for op in ops:
        if op.type in RESOURCE_TWINS:
            own[op] = 2 << len(own)
            for index in reference_inputs(op.type):
                variable = variable_of(op.inputs[index])
                updates_of[variable] = updates_of.get(variable, 1) | own[op]
                if branch := _branch_of(op.inputs[index]):
                    ruled_out[branch[0], 1 - branch[1]] |= own[op]

    sources = {op: [*(t.op for t in op.inputs), *op.control_inputs] for op in ops}
    done = defaultdict(int, own)  # the updates that have run once the op has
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

    # For each op, the updates that would change one of its inputs, and that came after the read.
    missed: dict[tf.Operation, int] = defaultdict(int)
    for op in ops:
        for index, tensor in enumerate(op.inputs):
            if is_reference(tensor) and index not in reference_inputs(op.type):
                awaited = before([tensor.op, *sources[op][len(op.inputs) :]])
                missed[op] |= updates_of.get(variable_of(tensor), 1) & ~awaited
    changed = True
    while changed:
        changed = False
        for op in ops:
            for index, source in enumerate(sources[op][: len(op.inputs)]):
                inherited = missed[source] & ~missed[op]
                if inherited and (branch := _branch_of(op.inputs[index])):
                    inherited &= ~ruled_out[branch]
                if inherited and _hands_on_values(source.type):
                    missed[op] |= inherited
                    changed = True
    # A dataset keeps the buffer, and so sees every later update.
    return any(
        mask and (op_traits.handles_datasets(op.type) or before(sources[op]) & mask)
        for op, mask in list(missed.items())
    )


def _branch_of(tensor: tf.Tensor) -> tuple[str, int] | None:
    """If the tensor has just entered a branch, the name of the condition and its value there."""
    if tensor.op.type not in ("Switch", "RefSwitch"):
        return None
    condition = tensor.op.inputs[1]
    while condition.op.type == "Identity" and not is_reference(condition.op.inputs[0]):
        condition = condition.op.inputs[0]
    return condition.name, tensor.value_index


def _hands_on_values(op_type: str) -> bool:
    """An update's result is its variable, and not the value that it was given."""
    return op_type not in RESOURCE_TWINS and op_traits.may_share_input(op_type)


def handle_of(tensor: tf.Tensor) -> str:
    """Where a converted function has the handle that stands for a reference tensor."""
    while tensor.op.type not in ("VariableV2", "RefSwitch"):
        tensor = tensor.op.inputs[0]
    if tensor.op.type == "VariableV2":
        return f"{tensor.op.name}:resource:0"
    return f"{tensor.op.name}:{('output_false', 'output_true')[tensor.value_index]}:0"


def convert(definition: FunctionDef, node: NodeDef, op: tf.Operation, fed: Container[str]) -> None:
    """Rewrites the node of `definition` that was copied from `op`."""
    if op.type == "VariableV2":
        node.op = "VarHandleOp"
        node.attr.pop("_output_shapes", None)
        return
    controls = node.input[len(op.inputs) :]
    for index, tensor in enumerate(op.inputs):
        if not is_reference(tensor) or tensor.name in fed:
            continue
        after = [f"^{tensor.op.name}"] if tensor.op.type in RESOURCE_TWINS else []
        if index in reference_inputs(op.type):
            node.input[index] = handle_of(tensor)
            node.input.extend(after)
        else:
            name, inputs = f"{op.name}/compat_read_{index}", [handle_of(tensor), *after, *controls]
            functions.add_node(definition, name, "ReadVariableOp", inputs, dtype=tensor.dtype)
            node.input[index] = f"{name}:value:0"
    if reference_inputs(op.type):
        _become_twin(definition, node, op)


def _become_twin(definition: FunctionDef, node: NodeDef, op: tf.Operation) -> None:
    node.attr.pop("_output_shapes", None)
    if op.type == "RefSwitch":
        node.op = "Switch"
        node.attr["T"].type = tf.resource.as_datatype_enum
        return
    if op.type in RESOURCE_TWINS and op.type not in _ASSIGNMENTS:
        node.op = RESOURCE_TWINS[op.type]
        return
    node.ClearField("attr")
    if op.type == "IsVariableInitialized":
        node.op = "VarIsInitializedOp"
        return
    variable, value = op.inputs
    node.op = RESOURCE_TWINS[op.type]
    node.attr["dtype"].type = variable.dtype.base_dtype.as_datatype_enum
    if op.type == "Assign" and not value.shape.is_fully_defined():
        name = f"{op.name}/compat_shape"
        shape = variable_of(variable).outputs[0].shape
        functions.add_node(
            definition, name, "EnsureShape", [node.input[1]], T=value.dtype, shape=shape
        )
        node.input[1] = f"{name}:output:0"


def read_before_updates(definition: FunctionDef) -> None:
    """Makes updates wait for the reads that wait for nothing, as they do in effect on a pool."""
    reads = defaultdict(list)
    for node in definition.node_def:
        if node.op == "ReadVariableOp" and len(node.input) == 1:
            reads[node.input[0]].append(f"^{node.name}")
    for node in definition.node_def:
        if node.op in op_traits.RESOURCE_UPDATES:
            earlier = [read for name in node.input for read in reads.get(name, ())]
            node.input.extend([read for read in earlier if read not in node.input])


def convert_back(owners: list[NodeDef]) -> None:
    """Moves the values of converted variables, given as their nodes, into reference variables."""

    def start(purpose: str, chosen: list[NodeDef], add: Callable[..., None]) -> list[tf.Tensor]:
        definition = functions.new_definition(purpose)
        for index, owner in enumerate(chosen):
            definition.node_def.add(
                name=f"v{index}", op=owner.op, device=owner.device, attr=owner.attr
            )
            add(definition, f"v{index}", owner)
        return functions.Function(definition)() if chosen else []

    def ask(definition: FunctionDef, name: str, owner: NodeDef) -> None:
        functions.add_node(definition, f"{name}/ask", "VarIsInitializedOp", [f"{name}:resource:0"])
        definition.signature.output_arg.add(name=f"{name}_ready", type=tf.bool.as_datatype_enum)
        definition.ret[f"{name}_ready"] = f"{name}/ask:is_initialized:0"

    def copy(definition: FunctionDef, name: str, owner: NodeDef) -> None:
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
