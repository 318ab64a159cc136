"""Turns a TensorFlow graph into nodes, with its branches and loops as single nodes."""

from __future__ import annotations

import collections
from typing import Any, TypeAlias

import tensorflow as tf

from compat.migrate.porting.graph import Graph, Node, Shape
from compat.migrate.porting.reading.pruning import Part

# The branches that a value is in: which way each predicate went.
_Branches: TypeAlias = dict[Node, bool]

_SYNONYMS = {
    "AddV2": "Add",
    "BatchMatMul": "MatMul",
    "BatchMatMulV2": "MatMul",
    "BatchMatMulV3": "MatMul",
    "FusedBatchNormV2": "FusedBatchNorm",
    "FusedBatchNormV3": "FusedBatchNorm",
    "Placeholder": "Input",
    "PlaceholderWithDefault": "Input",
}
_TUPLES = ("IdentityN", "Split", "SplitV", "TopKV2", "Unpack")


def convert(part: Part) -> Graph:
    converter = _Converter(part)
    inputs = [converter.node(tensor) for tensor in part.inputs.values()]
    return Graph(inputs, [converter.node(tensor) for tensor in part.outputs], part.is_frozen)


class _Converter:
    def __init__(self, part: Part) -> None:
        self._part = part
        self._nodes: dict[str, Node] = {}
        self._branches: dict[str, _Branches] = {}
        self._loops: dict[str, Node] = {}
        self._carried: dict[str, list[tf.Operation]] = collections.defaultdict(list)
        for op in part.graph.get_operations():
            if _is_carried(op):
                self._carried[_frame(op)].append(op)

    def node(self, tensor: tf.Tensor) -> Node:
        stack = [tensor.op]
        while stack:
            op = stack[-1]
            if missing := [each for each in self._needs(op) if each.name not in self._branches]:
                stack += missing
            elif stack.pop().name not in self._branches:
                self._add(op)
        return self._nodes[tensor.name]

    def _needs(self, op: tf.Operation) -> list[tf.Operation]:
        if _is_carried(op):
            return [op.inputs[0].op]
        needs = [*(each.op for each in op.inputs), *op.control_inputs]
        if op.type == "Exit":
            needs += [each for m in self._siblings(op) for each in (m, m.inputs[1].op)]
        return needs

    def _siblings(self, exit_: tf.Operation) -> list[tf.Operation]:
        return self._carried[_frame(exit_.inputs[0].op.inputs[0].op)]

    def _add(self, op: tf.Operation) -> None:
        tensors = list(op.inputs)[: 1 if _is_carried(op) else None]
        inputs = [self._nodes[each.name] for each in tensors]
        inside = [self._inside(each) for each in tensors]
        inside += [self._branches[each.name] for each in op.control_inputs]
        branches = {key: way for each in inside for key, way in each.items()}
        self._branches[op.name] = branches
        node = Node(_SYNONYMS.get(op.type, op.type), inputs)
        if op.name in self._part.weights:
            node = self._weight(op.name)
        elif op.type == "Const":
            node.value = tf.make_ndarray(op.get_attr("value"))
        elif op.type in ("Switch", "Enter", "NextIteration", "LoopCond"):
            self._nodes.update((each.name, inputs[0]) for each in op.outputs)
            return
        elif _is_carried(op):
            node.op = "Carried"
        elif op.type == "Exit":
            node.become("Item", self._loop(op), index=self._loop(op).inputs.index(inputs[0], 1) - 1)
        elif op.type == "Merge" and len(inputs) == 2:
            for predicate, way in inside[0].items():
                if inside[1].get(predicate, way) != way:
                    node.become("Cond", predicate, *(inputs if way else inputs[::-1]))
                    del branches[predicate]
                    break
        else:
            node.attrs = {k: _plain(op.get_attr(k)) for k in op.node_def.attr if k[0] != "_"}
        if node.op == "FusedBatchNorm":
            followed = [self._part.averages.of.get((op.name, index)) for index in (1, 2)]
            found = [self._weight(n) for n in followed if n and n in self._part.weights]
            node.attrs["averages"] = found
        self._publish(op, node)

    def _publish(self, op: tf.Operation, node: Node) -> None:
        """An op with several outputs stands for its first, unless they are all of a kind."""
        node.name = f"{op.name}:0"
        for index, tensor in enumerate(op.outputs):
            item = Node("Item", [node], {"index": index}) if index or op.type in _TUPLES else node
            item.name, item.shape = tensor.name, _shape(tensor)
            item.dtype = tensor.dtype.base_dtype.name
            self._nodes[tensor.name] = item

    def _inside(self, tensor: tf.Tensor) -> _Branches:
        op = tensor.op
        if op.type != "Switch" or op.inputs[1].op.type == "LoopCond":
            return self._branches[op.name]
        predicate = self._nodes[op.inputs[1].name]
        return {**self._branches[op.name], predicate: bool(tensor.value_index)}

    def _loop(self, exit_: tf.Operation) -> Node:
        merges = self._siblings(exit_)
        frame = _frame(merges[0])
        if frame not in self._loops:
            tensors = [exit_.inputs[0].op.inputs[1], *(merge.outputs[0] for merge in merges)]
            tensors += [merge.inputs[1] for merge in merges]
            inputs = [self._nodes[each.name] for each in tensors]
            self._loops[frame] = Node("Loop", inputs, name=exit_.outputs[0].name)
        return self._loops[frame]

    def _weight(self, name: str) -> Node:
        value, part = self._part.weights[name], self._part
        attrs = {"trainable": name in part.trainable, "momentum": part.averages.momentum.get(name)}
        made = Node("Weight", [], attrs, f"{name}:0", value.shape, value.dtype.name, value)
        return self._nodes.setdefault(made.name, made)


def _is_carried(op: tf.Operation) -> bool:
    return op.type == "Merge" and any(each.op.type == "NextIteration" for each in op.inputs)


def _frame(merge: tf.Operation) -> str:
    return merge.inputs[0].op.get_attr("frame_name")


def _shape(tensor: tf.Tensor) -> Shape | None:
    return None if tensor.shape.rank is None else tuple(tensor.shape.as_list())


def _plain(attr: Any) -> Any:
    return attr.decode(errors="replace") if isinstance(attr, bytes) else attr
