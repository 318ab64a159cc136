"""Settles which tensors the model takes and returns."""

from __future__ import annotations

import collections
import difflib
import re
from collections.abc import Mapping, Sequence

from compat.migrate.findings import UsageError
from compat.migrate.porting.reading.sources import Source
from compat.migrate.porting.reading.variables import NodeDef, split

_FEEDS = re.compile(r"Placeholder\w*|IteratorGetNext\w*|QueueDequeue\w*")
_RESULTS = ("Softmax", "Sigmoid", "ArgMax", "BiasAdd", "Tanh")
_NO_RESULTS = re.compile(r"(Resource)?(Sparse)?Apply.*|Assign.*|Assert|NoOp|.*Summary|Save.*|Shape")
_SHOWN = 8


def settle(
    source: Source, inputs: Sequence[str] | None, outputs: Sequence[str] | None
) -> tuple[list[str], list[str]]:
    """Returns whole tensor names. Raises `UsageError`, with likely ones, where they are lacking."""
    nodes = {node.name: node for node in source.graph_def.node}
    for node in nodes.values():
        if lost := [name for name in node.input if split(name)[0] not in nodes]:
            raise UsageError(f"The graph is damaged: {node.name} needs {lost[0]}, which it lacks.")
    if not inputs:
        source.inputs = _parsed_features(source, nodes) or source.inputs
    inputs = inputs or list(source.inputs.values())
    outputs = outputs or [name for key, name in source.outputs.items() if key not in source.texts]
    if not (inputs and outputs):
        raise UsageError(f"Say what to port, with --inputs and --outputs.\n{_likely(nodes)}")
    taken = [_whole(name, source.inputs, nodes) for name in inputs]
    if len(set(taken)) < len(taken):
        raise UsageError(f"An input is named twice in {', '.join(taken)}.")
    return taken, [_whole(name, source.outputs, nodes) for name in outputs]


def _parsed_features(source: Source, nodes: Mapping[str, NodeDef]) -> dict[str, str]:
    """For a signature that takes `tf.Example`s of fixed-length features, those, by their keys."""
    taken = [split(name)[0] for name in source.inputs.values()]
    parsers = [
        n for n in nodes.values() if n.op.startswith("ParseExample") and n.input[:1] == taken
    ]
    if len(parsers) != 1 or parsers[0].attr["sparse_types"].list.type:
        return {}
    parser, count = parsers[0], len(parsers[0].attr["Tdense"].list.type)
    listed = parser.input[3:4] if parser.op.endswith("V2") else parser.input[2 : 2 + count]
    keys = [key for name in listed for key in nodes[name].attr["value"].tensor.string_val]
    return dict(
        sorted((key.decode(errors="replace"), f"{parser.name}:{i}") for i, key in enumerate(keys))
    )


def _whole(name: str, signature: Mapping[str, str], nodes: Mapping[str, NodeDef]) -> str:
    op, _, index = signature.get(name, name).partition(":")
    if op not in nodes or not (index or "0").isdecimal():
        near = difflib.get_close_matches(op, nodes, n=3)
        hint = f" The nearest names are {', '.join(near)}." if near else ""
        raise UsageError(f"The graph has no tensor {name!r}.{hint}\n{_likely(nodes)}")
    return f"{op}:{int(index or 0)}"


def _likely(nodes: Mapping[str, NodeDef]) -> str:
    users = collections.defaultdict(list)
    for node in nodes.values():
        for name in node.input:
            users[split(name)[0]].append(node)
    feeds = [node for node in nodes.values() if _FEEDS.fullmatch(node.op) and users[node.name]]
    inputs = [
        (f"{node.name}:{index}", shape)
        for node in feeds
        for index, shape in enumerate(_shapes(node))
        if shape != "[]"
    ]
    reached = {name.partition(":")[0] for name, _ in inputs}
    stack = list(reached)
    while stack:
        fresh = {user.name for user in users[stack.pop()]} - reached
        reached |= fresh
        stack += fresh
    outputs = [
        (f"{node.name}:0", _shapes(node)[0])
        for node in reversed(list(nodes.values()))
        if node.name in reached
        and (node.op in _RESULTS or not users[node.name])
        and not _NO_RESULTS.fullmatch(node.op)
        and "gradients" not in node.name
        and _shapes(node)[0] != "[]"
    ]
    lines = []
    for title, found in (("inputs", inputs), ("outputs", outputs)):
        lines += [f"Likely {title}:", *(f"  {n}  {shape}".rstrip() for n, shape in found[:_SHOWN])]
    return "\n".join(lines)


def _shapes(node: NodeDef) -> list[str]:
    shapes = node.attr["_output_shapes"].list.shape if "_output_shapes" in node.attr else []
    shapes = shapes or ([node.attr["shape"].shape] if "shape" in node.attr else [])
    return [
        "" if shape.unknown_rank else str([None if d.size < 0 else d.size for d in shape.dim])
        for shape in shapes
    ] or [""]
