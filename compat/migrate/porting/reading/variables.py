"""What the parts of a graph that are dropped tell about its variables."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import tensorflow as tf

from compat.migrate.findings import UsageError
from compat.train.checkpoints.reader import Reader

NodeDef: TypeAlias = tf.compat.v1.NodeDef

VARIABLES = ("Variable", "VariableV2", "VarHandleOp")
_PASSING = ("Identity", "Switch", "RefSwitch", "ReadVariableOp")


def split(tensor: str) -> tuple[str, int]:
    """A tensor's op and output number."""
    op, _, index = tensor.removeprefix("^").partition(":")
    return op, int(index or 0)


def restorer(meta: tf.compat.v1.MetaGraphDef, reader: Reader) -> Callable[[str], np.ndarray]:
    """Reads variables as the graph's saver would, which may rename them or store them in parts."""
    nodes = {node.name: node for node in meta.graph_def.node}
    scope = meta.saver_def.restore_op_name.rpartition("/")[0] + "/"
    places: dict[str, tuple[str, str]] = {}
    assigns = [node for node in nodes.values() if node.op in ("Assign", "AssignVariableOp")]
    for assign in sorted(assigns, key=lambda node: node.name.startswith(scope)):
        restore, index = _behind(assign.input[1], nodes)
        if restore.op == "RestoreV2":
            key, part = (_value(nodes[name])[index].decode() for name in restore.input[1:3])
            if key in reader:
                places[split(assign.input[0])[0]] = key, part

    def read(name: str) -> np.ndarray:
        key, part = places.get(name, (name, ""))
        if key not in reader:
            raise UsageError(f"{reader.prefix} has no value for the graph's variable {name}.")
        value = np.asarray(reader[key])
        if not part:
            return value
        extents = [extent.partition(",") for extent in part.split()[-1].split(":")]
        slices = (slice(int(a), int(a) + int(b)) if b else slice(None) for a, _, b in extents)
        return value[tuple(slices)].copy()

    return read


@dataclass
class Averages:
    """The moving averages that a graph updates.

    Attributes:
        momentum: By the variable's name.
        of: The variable that follows a tensor, by that tensor's op and output number.
    """

    momentum: dict[str, float] = field(default_factory=dict)
    of: dict[tuple[str, int], str] = field(default_factory=dict)


def averages(nodes: Mapping[str, NodeDef]) -> Averages:
    """Finds each `variable -= (variable - value) * (1 - momentum)`."""
    found = Averages()
    for update in nodes.values():
        if update.op not in ("AssignSub", "AssignSubVariableOp"):
            continue
        variable, step = (_behind(name, nodes)[0] for name in update.input[:2])
        gap = _behind(step.input[0], nodes)[0] if step.op == "Mul" else step
        if step.op == "Mul" and gap.op == "Sub":
            value, index = _behind(gap.input[1], nodes)
            found.of[value.name, index] = variable.name
            for rate in _values(step.input[1], nodes):
                if 0 < rate < 1:
                    found.momentum[variable.name] = round(1 - rate, 6)
    return found


def _values(tensor: str, nodes: Mapping[str, NodeDef]) -> Iterator[float]:
    """The numbers that a tensor may be, whichever branches are taken."""
    node = _behind(tensor, nodes)[0]
    if node.op == "Const" and not node.attr["value"].tensor.tensor_shape.dim:
        yield float(_value(node))
    elif node.op in ("Merge", "Cast"):
        for name in node.input[:2]:
            yield from () if name.startswith("^") else _values(name, nodes)
    elif node.op == "Sub":
        for left in _values(node.input[0], nodes):
            yield from (left - right for right in _values(node.input[1], nodes))


def _behind(tensor: str, nodes: Mapping[str, NodeDef]) -> tuple[NodeDef, int]:
    name, index = split(tensor)
    while nodes[name].op in _PASSING:
        name, index = split(nodes[name].input[0])
    return nodes[name], index


def _value(node: NodeDef) -> np.ndarray:
    return tf.make_ndarray(node.attr["value"].tensor)
