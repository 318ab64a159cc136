"""Cuts out the part of a graph between two sets of tensors, as a graph without state."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from compat.migrate.findings import UsageError
from compat.migrate.porting.reading import variables
from compat.migrate.porting.reading.sources import GraphDef, Source
from compat.migrate.porting.reading.variables import VARIABLES, Averages, NodeDef, split
from compat.migrate.porting.report import PortError
from compat.runtime.internals.graph_edits import is_registered
from compat.runtime.internals.stored_graphs import inlined

# A constant with more numbers than this goes into the weights file, and not into the code.
LARGEST_LITERAL = 16

_FLOATS = [each.as_datatype_enum for each in (tf.float16, tf.float32, tf.float64)]
_BY_VALUE = {"RefSwitch": "Switch", "RefEnter": "Enter", "RefIdentity": "Identity"}
_PIVOTS = ("Switch", "Merge", "Enter", "LoopCond")


@dataclass
class Part:
    """What is to be ported. It is both what the nodes are made from and what they are held to.

    Attributes:
        graph: Has the old names. Each weight is a placeholder.
        inputs: Its placeholder for each old tensor that the model takes.
        weights: The value to feed, by the name of the placeholder's op.
        trainable: The weights that training may change.
        checks: The number of assertions that were dropped.
        updates: The assignments that were dropped, other than those of moving averages.
    """

    graph: tf.Graph
    inputs: dict[str, tf.Tensor]
    outputs: list[tf.Tensor]
    weights: dict[str, np.ndarray]
    trainable: set[str]
    averages: Averages
    checks: int
    updates: list[str]
    is_frozen: bool

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {
            "graph": self.graph.as_graph_def(add_shapes=True).SerializeToString(),
            "inputs": {name: tensor.name for name, tensor in self.inputs.items()},
            "outputs": [tensor.name for tensor in self.outputs],
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        with tf.Graph().as_default() as self.graph:
            tf.graph_util.import_graph_def(GraphDef.FromString(state["graph"]), name="")
        self.inputs = {name: _tensor(self.graph, new) for name, new in state["inputs"].items()}
        self.outputs = [_tensor(self.graph, name) for name in state["outputs"]]


def cut(source: Source, inputs: Sequence[str], outputs: Sequence[str]) -> Part:
    """Raises `UsageError` for a tensor that does not exist, and `PortError` for an unknown op."""
    nodes = {node.name: node for node in source.graph_def.node}
    fed = {split(name): _placeholder_for(name, source, nodes) for name in inputs}
    averages = variables.averages(nodes)
    kept = _needed(outputs, nodes, fed)
    controls = {name[1:] for node in kept for name in node.input if name.startswith("^")}
    checks = sum("Assert" in nodes[name].op or "/Assert" in name for name in controls)
    updates = sorted(name for name in controls if _assigns(nodes[name], nodes))
    if any(_calls(node, source) for node in kept):
        nodes |= _inlined(kept, fed, outputs, source, nodes)
        kept = _needed(outputs, nodes, fed)
    names = {node.name for node in kept}
    statistics = [v for (op, _), v in averages.of.items() if op in names and v not in names]
    kept += [nodes[name] for name in dict.fromkeys(statistics) if nodes[name].op in VARIABLES]
    weights = {node.name: source.read(node.name) for node in kept if node.op in VARIABLES}
    trainable = set(weights if source.trainable is None else source.trainable)
    # Freezing leaves a constant where the variable was, still behind the op that read it.
    read = set() if weights else {split(n.input[0])[0] for n in kept if n.op == "Identity"}
    is_frozen = not weights
    for node in kept:
        if node.op == "Const" and (node.name in read or _size(node) > LARGEST_LITERAL):
            tensor = node.attr["value"].tensor
            is_filled = not tensor.tensor_content and _size(node) > 1 and len(tensor.float_val) < 2
            if tensor.dtype in _FLOATS and (node.name in read or not is_filled):
                weights[node.name] = tf.make_ndarray(tensor)
                trainable |= {node.name} if is_frozen else set()
    graph = _imported(kept, fed, weights, source, nodes)
    renamed = {name: f"{fed[split(name)].name}:0" for name in inputs}
    return Part(
        graph,
        {name: _tensor(graph, new) for name, new in renamed.items()},
        [_tensor(graph, renamed.get(name, name)) for name in outputs],
        weights,
        trainable,
        averages,
        checks,
        updates,
        is_frozen,
    )


def _assigns(node: NodeDef, nodes: Mapping[str, NodeDef]) -> bool:
    if node.op == "NoOp":
        return any(_assigns(nodes[split(name)[0]], nodes) for name in node.input)
    return node.op.removesuffix("VariableOp") in ("Assign", "AssignAdd", "ScatterUpdate")


def _calls(node: NodeDef, source: Source) -> bool:
    functions = (function.signature.name for function in source.graph_def.library.function)
    return node.op.endswith(("PartitionedCall", "If")) or node.op in functions


def _inlined(
    kept: Sequence[NodeDef],
    fed: Mapping[tuple[str, int], NodeDef],
    outputs: Sequence[str],
    source: Source,
    nodes: Mapping[str, NodeDef],
) -> dict[str, NodeDef]:
    graph_def = GraphDef(versions=source.graph_def.versions, library=source.graph_def.library)
    graph_def.node.extend(fed.values())
    for old in kept:
        node = graph_def.node.add(name=old.name, op=old.op, attr=old.attr)
        node.input.extend(
            fed[split(n)].name if split(n) in fed else n for n in _inputs_of(old, nodes)
        )
        if node.op.endswith("If"):
            node.attr["_lower_using_switch_merge"].b = True
    results = [split(name)[0] for name in outputs if split(name) not in fed]
    try:
        found = {node.name: node for node in inlined(graph_def, results).node}
    except (ValueError, tf.errors.OpError) as error:
        raise PortError(f"This TensorFlow cannot inline the graph's functions: {error}") from None
    old_names = {node.name: f"{op}:{index}" for (op, index), node in fed.items()}
    for node in found.values():
        node.input[:] = [old_names.get(name, name) for name in node.input]
    return {name: node for name, node in found.items() if name not in old_names}


def _size(node: NodeDef) -> int:
    return math.prod(dim.size for dim in node.attr["value"].tensor.tensor_shape.dim)


def _tensor(graph: tf.Graph, name: str) -> tf.Tensor:
    try:
        return graph.get_tensor_by_name(name)
    except KeyError:
        raise UsageError(f"The graph has no tensor {name}: its op has no such output.") from None


def _inputs_of(node: NodeDef, nodes: Mapping[str, NodeDef]) -> list[str]:
    """Of the control inputs, only those remain that put an op into a branch or a loop."""

    def is_pivot(other: NodeDef) -> bool:
        if other.op == "NoOp" and other.name.startswith("Func/"):  # of an inlined branch
            return any(is_pivot(nodes[split(name)[0]]) for name in other.input)
        return other.op in _PIVOTS or (
            other.op == "Identity" and nodes[split(other.input[0])[0]].op == "Switch"
        )

    return [name for name in node.input if name[0] != "^" or is_pivot(nodes[name[1:]])]


def _needed(
    outputs: Sequence[str], nodes: Mapping[str, NodeDef], fed: Mapping[tuple[str, int], NodeDef]
) -> list[NodeDef]:
    seen: set[str] = set()
    stack = list(outputs)
    while stack:
        op, index = split(stack.pop())
        if (op, index) not in fed and op not in seen:
            seen.add(op)
            stack += _inputs_of(nodes[op], nodes)
    return [node for name, node in nodes.items() if name in seen]


def _placeholder_for(tensor: str, source: Source, nodes: Mapping[str, NodeDef]) -> NodeDef:
    op, index = split(tensor)
    node = nodes[op]
    recorded = node.attr["_output_shapes"].list.shape if "_output_shapes" in node.attr else []
    if not index and node.op.startswith("Placeholder"):
        shape = recorded[0] if recorded else tf.TensorShape(None).as_proto()
        shape = node.attr["shape"].shape if "shape" in node.attr and not recorded else shape
        return _placeholder(op, node.attr["dtype"].type, tf.TensorShape(shape))
    name = f"{op}_output_{index}" if index or len(recorded) != 1 else op
    before = _needed([tensor], nodes, {})
    if all(is_registered(each.op) for each in before):
        weights = {each.name: None for each in before if each.op in VARIABLES}
        found = _tensor(_imported(before, {}, weights, source, nodes), tensor)
        return _placeholder(name, found.dtype.base_dtype.as_datatype_enum, found.shape)
    dtype = node.attr["T"].type if "T" in node.attr else tf.float32.as_datatype_enum
    return _placeholder(name, dtype, tf.TensorShape(recorded[index] if recorded else None))


def _placeholder(name: str, dtype: int, shape: tf.TensorShape) -> NodeDef:
    node = NodeDef(name=name, op="Placeholder")
    node.attr["dtype"].type = dtype
    node.attr["shape"].shape.CopyFrom(shape.as_proto())
    return node


def _imported(
    kept: Sequence[NodeDef],
    fed: Mapping[tuple[str, int], NodeDef],
    weights: Mapping[str, np.ndarray | None],
    source: Source,
    nodes: Mapping[str, NodeDef],
) -> tf.Graph:
    graph_def = GraphDef(versions=source.graph_def.versions, library=source.graph_def.library)
    functions = {function.signature.name for function in graph_def.library.function}
    graph_def.node.extend(fed.values())
    for old in kept:
        if old.name in weights:
            value, dtype = weights[old.name], old.attr["dtype"].type
            shape = tf.TensorShape(old.attr["shape"].shape if value is None else value.shape)
            graph_def.node.append(_placeholder(old.name, dtype, shape))
            continue
        inputs = [fed[split(n)].name if split(n) in fed else n for n in _inputs_of(old, nodes)]
        if not (is_registered(old.op) or old.op in functions):
            raise PortError(
                f"{old.name} is the op {old.op}, which this TensorFlow does not have. Port the "
                f"part before it with --outputs {','.join(n for n in inputs if n[0] != '^')} and "
                f"the part after it with {old.name}:0 among the --inputs."
            )
        node = graph_def.node.add(name=old.name, op=_BY_VALUE.get(old.op, old.op), input=inputs)
        for key, attr in old.attr.items():
            if not key.startswith("_") or key == "_output_shapes":
                node.attr[key].CopyFrom(attr)
        _without_handles(node, nodes)
    try:
        with tf.Graph().as_default() as graph:
            tf.graph_util.import_graph_def(graph_def, name="")
    except (TypeError, ValueError, tf.errors.OpError) as error:
        raise PortError(f"This TensorFlow cannot load that part of the graph: {error}") from None
    return graph


def _without_handles(node: NodeDef, nodes: Mapping[str, NodeDef]) -> None:
    """Makes an op that takes a resource variable's handle take its value."""
    origin = node
    while origin.input and (origin is node or origin.op in ("Switch", "Enter", "Identity")):
        origin = nodes.get(split(origin.input[0])[0], NodeDef())
    dtype = origin.attr["dtype"].type if origin.op == "VarHandleOp" else None
    if node.op == "ReadVariableOp":  # Freezing may have left one on a constant.
        node.op, node.attr["T"].type = "Identity", node.attr["dtype"].type
        del node.attr["dtype"]
    elif dtype and node.op in ("Switch", "Enter", "Identity"):
        node.attr["T"].type = dtype
        node.attr.pop("_output_shapes", None)
    elif dtype and node.op == "ResourceGather":
        node.op, node.attr["Tparams"].type = "Gather", dtype
        for key in ("dtype", "batch_dims"):
            node.attr.pop(key, None)
