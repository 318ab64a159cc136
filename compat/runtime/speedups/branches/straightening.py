"""Copies a function with each of its conditionals decided beforehand."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import tensorflow as tf

from compat.runtime.internals.op_defs import FunctionDef
from compat.runtime.state import functions
from compat.runtime.state.functions import NodeDef, controls_of, node_name

_HANDING_ON = ("Identity", "PlaceholderWithDefault", "Squeeze", "StopGradient", "Switch")
_PORTS = ("output_false", "output_true")


class Condition(NamedTuple):
    """Holds if the argument named `flag` equals `value`. With no flag, it is `value` itself."""

    flag: str | None
    value: bool

    def holds(self, flags: Mapping[str, bool]) -> bool:
        return self.value if self.flag is None else flags[self.flag] == self.value


def conditions(definition: FunctionDef) -> dict[str, Condition] | None:
    """The condition of each `Switch`, or None if one is computed from data."""
    nodes = {node.name: node for node in definition.node_def}
    found = {}
    for switch in definition.node_def:
        if switch.op == "Switch":
            if (condition := _condition(nodes, switch.input[1])) is None:
                return None
            found[switch.name] = condition
    return found


def _condition(nodes: Mapping[str, NodeDef], tensor: str) -> Condition | None:
    value = True
    while ":" in tensor:
        node = nodes[node_name(tensor)]
        if controls_of(node):
            return None
        if node.op == "Const":
            constant = tf.make_ndarray(node.attr["value"].tensor)
            return None if constant.ndim else Condition(None, bool(constant) == value)
        if node.op == "LogicalNot":
            value = not value
        elif node.op not in _HANDING_ON:
            return None
        tensor = node.input[0]
    return Condition(tensor, value)


def straightened(original: FunctionDef, taken: Mapping[str, bool]) -> FunctionDef | None:
    """A copy with no `Switch` or `Merge`. None if only the runtime can say what a result is.

    The nodes of an untaken branch stay, doing nothing: whatever they wait for must still run.

    Args:
        original: A function without loops.
        taken: Which way each `Switch` goes.
    """
    definition = copy.deepcopy(original)
    definition.signature.name = functions.unique_name("straight")
    idle, absent = _untaken(definition, taken)
    used = [*definition.ret.values(), *(s for node in definition.node_def for s in node.input)]
    if absent.intersection(definition.ret.values()) or any(":value_index:" in s for s in used):
        return None

    renamed = {}
    for node in definition.node_def:
        if node.name in idle:
            functions.make_idle(node)
        elif node.op == "Switch":
            # Under its own name, a handle still tells which reads and updates are one variable's.
            direct = node.attr["T"].type == tf.resource.as_datatype_enum and not controls_of(node)
            port = f"{node.name}:{_PORTS[taken[node.name]]}:0"
            renamed[port] = node.input[0] if direct else f"{node.name}:output:0"
            _hand_on(node, node.input[0])
        elif node.op == "Merge":
            present = [s for s in node.input if s[0] != "^" and s not in absent]
            if len(present) > 1:
                return None
            _hand_on(node, present[0])

    def source_of(tensor: str) -> str:
        while tensor in renamed:
            tensor = renamed[tensor]
        return tensor

    for node in definition.node_def:
        node.input[:] = map(source_of, list(node.input))
    for name, tensor in list(definition.ret.items()):
        definition.ret[name] = source_of(tensor)
    return definition


def _untaken(definition: FunctionDef, taken: Mapping[str, bool]) -> tuple[set[str], set[str]]:
    """The nodes that would not run, and those of the tensors in use that would have no value."""
    users, outputs = defaultdict(list), defaultdict(set)
    for node in definition.node_def:
        for source in node.input:
            users[source].append(node)
    for source in (*users, *definition.ret.values()):
        outputs[node_name(source)].add(source)

    idle: set[str] = set()
    pending = [f"{name}:{_PORTS[not way]}:0" for name, way in taken.items()]
    absent = set(pending)
    while pending:
        for user in users[pending.pop()]:
            if user.name in idle or user.op == "ControlTrigger":
                continue
            if user.op != "Merge" or absent.issuperset(s for s in user.input if s[0] != "^"):
                idle.add(user.name)
                absent |= outputs[user.name]
                pending += outputs[user.name]
    return idle, absent


def _hand_on(node: NodeDef, tensor: str) -> None:
    dtype = node.attr["T"].type
    functions.make_idle(node)
    waits = [source for source in node.input if source != f"^{node_name(tensor)}"]
    node.op, node.input[:] = "Identity", [tensor, *waits]
    node.attr["T"].type = dtype
    # Grappler fuses nothing across a branch's edge, and the repairs count on that.
    node.attr["_grappler_do_not_remove"].b = True
