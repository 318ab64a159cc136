"""Computes the gradient of a weight that many time steps share from a few large products.

That gradient is the sum of `x.T @ dy` over the steps. With a small batch, writing out and adding up
a matrix of the weight's size at each step costs more than the arithmetic. One product of several
steps' rows, stacked, gives the same sum.

Each step's product becomes snapshots of `x` and `dy`. They are taken at the moment when the graph
had the two read, so a variable that is updated afterwards changes nothing.
"""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from compat.runtime.lowering.passes import Draft, Pass
from compat.runtime.repairs.editing import transposes
from compat.runtime.repairs.ordering import Ordering
from compat.runtime.state import functions
from compat.runtime.state.functions import NodeDef, controls_of, node_name

# How many steps go into one product. It bounds the memory for the rows that wait.
STEPS = 16
# Fewer terms than this are added up as they are.
MIN_TERMS = 4
# The least size of a weight, in steps' worth of `x` and `dy`, that repays copying those.
MIN_RATIO = 3.0
# What a batch of unknown size is taken for.
_USUAL_BATCH = 48


@dataclass
class _Term:
    """`x.T @ dy`, with the identities that hand it on, and the widths of `x` and `dy`."""

    product: NodeDef
    gates: list[NodeDef]
    widths: list[int]
    awaited: list[str]


@dataclass
class _Accumulator:
    """A loop variable that is only added to, and is not looked at before the loop ends."""

    enter: NodeDef
    switch: NodeDef
    add: NodeDef
    again: NodeDef
    exit: NodeDef
    shape: tf.TensorShape


class SharedWeights(Pass):
    def finish(self, draft: Draft) -> None:
        if not (draft.optimize and draft.request.trusts_shapes and "MatMul" in draft.types):
            return
        ops = draft.builder.nodes
        sums = [n for op, n in ops.items() if op.type == "AddN" and len(op.inputs) >= MIN_TERMS]
        exits = [node for node in ops.values() if node.op == "Exit"]
        if not sums and not exits:
            return
        finder = _Finder(draft)
        for node in sums:
            added = node.input[: node.attr["N"].i]
            terms = {tensor: term for tensor in added if (term := finder.term(tensor))}
            if len(terms) >= MIN_TERMS:
                _stack_in_sum(_Writer(draft, node), node, terms)
        for loop in filter(None, map(finder.accumulator, exits)):
            term = finder.term(loop.add.input[1])
            if term and loop.shape == term.widths:
                _stack_in_loop(_Writer(draft, loop.add), loop, term)


class _Finder:
    """Recognises terms and accumulators among the nodes that a function has now."""

    def __init__(self, draft: Draft) -> None:
        definition = draft.definition
        self._nodes = {node.name: node for node in definition.node_def}
        self._ops = {op.name: op for op in draft.builder.nodes}
        self._uses = Counter(tensor for node in definition.node_def for tensor in node.input)
        self._uses.update(definition.ret.values())
        self._ordering = Ordering(definition)

    def term(self, tensor: str) -> _Term | None:
        gates = []
        while gate := self._private(tensor, "Identity"):
            gates.append(gate)
            tensor = gate.input[0]
        op = self._ops.get(node_name(tensor))
        if op is None or op.type != "MatMul" or self._uses[tensor] != 1:
            return None
        node, result = self._nodes[op.name], op.outputs[0]
        is_gradient = transposes(node) == (True, False)
        if not is_gradient or result.dtype != tf.float32 or not result.shape.num_elements():
            return None
        widths = result.shape.as_list()
        batch = op.inputs[0].shape.with_rank(2)[0 if op.get_attr("transpose_a") else 1]
        batch = tf.compat.dimension_value(batch) or _USUAL_BATCH
        pays = result.shape.num_elements() >= MIN_RATIO * batch * sum(widths)
        return _Term(node, gates, widths, self._ordering.awaited(node)) if pays else None

    def accumulator(self, exit: NodeDef) -> _Accumulator | None:
        switch = self._private(exit.input[0], "Switch")
        merge = switch and self._private(switch.input[0], "Merge")
        if not switch or not merge or len(merge.input) != 2:
            return None
        enter = self._private(merge.input[0], "Enter")
        again = self._private(merge.input[1], "NextIteration")
        add = again and self._private(again.input[0], "Add", "AddV2")
        if enter and again and add and self._private(add.input[0], "Switch") is switch:
            shape = self._ops[exit.name].outputs[0].shape
            return _Accumulator(enter, switch, add, again, exit, shape)
        return None

    def _private(self, tensor: str, *types: str) -> NodeDef | None:
        """The node that gives a tensor, if it has one of these types and the tensor one use."""
        node = self._nodes.get(node_name(tensor))
        return node if node and node.op in types and self._uses[tensor] == 1 else None


class _Writer:
    """Adds nodes beside one. Each method returns the new node's first output."""

    def __init__(self, draft: Draft, beside: NodeDef) -> None:
        self._definition = draft.definition
        self._beside = beside

    def add(self, op: str, *inputs: str, output: str = "output", **attrs: Any) -> str:
        name = f"{self._beside.name}/compat_{op}_{len(self._definition.node_def)}"
        functions.add_node(self._definition, name, op, inputs, **attrs).device = self._beside.device
        return f"{name}:{output}:0"

    def add_like(self, model: NodeDef, *inputs: str, output: str = "output", **attrs: Any) -> str:
        """Adds a node of another's type, with its attributes unless they are given."""
        tensor = self.add(model.op, *inputs, output=output, **attrs)
        node = self.node(tensor)
        for key in set(model.attr) - {"_output_shapes", *attrs}:
            node.attr[key].CopyFrom(model.attr[key])
        return tensor

    def node(self, tensor: str) -> NodeDef:
        """The node, which was added lately, that gives a tensor."""
        return next(n for n in reversed(self._definition.node_def) if n.name == node_name(tensor))

    def constant(self, value: Any, near: str, dtype: tf.DType = tf.int32) -> str:
        """`near` is a tensor that brings the constant into its branch or loop."""
        after = [f"^{node_name(near)}"] if ":" in near else []
        return self.add("Const", *after, dtype=dtype, value=tf.make_tensor_proto(value, dtype))

    def switch(self, tensor: str, condition: str, dtype: tf.DType) -> tuple[str, str]:
        """The tensor where the condition is false, and where it is true."""
        false = self.add("Switch", tensor, condition, output="output_false", T=dtype)
        return false, f"{node_name(false)}:output_true:0"

    def product(self, model: NodeDef, x: str, dy: str) -> str:
        return self.add_like(model, x, dy, output="product")


def _become(node: NodeDef, op: str, *inputs: str) -> str:
    """Gives a node of floats another type and other inputs, and returns its output."""
    node.op = op
    node.input[:] = inputs
    node.ClearField("attr")
    node.attr["T"].type = tf.float32.as_datatype_enum
    return f"{node.name}:output:0"


def _operands(write: _Writer, term: _Term) -> list[str]:
    """Has a term give `x` and `dy` in place of their product."""
    node = term.product
    x, dy = node.input[:2]
    x = write.add("Snapshot", x, *term.awaited, T=tf.float32)
    dy = _become(node, "Snapshot", dy, f"^{node_name(x)}")
    for gate in reversed(term.gates):
        gate.input[0] = dy
        gate.attr.pop("_output_shapes", None)
        dy = f"{gate.name}:output:0"
    return [x, dy]


def _stack_in_sum(write: _Writer, total: NodeDef, terms: dict[str, _Term]) -> None:
    def stacked(rows: tuple[str, ...]) -> str:
        if len(rows) == 1:
            return rows[0]
        axis = write.constant(0, rows[0])
        return write.add("ConcatV2", *rows, axis, T=tf.float32, Tidx=tf.int32, N=len(rows))

    model = copy.deepcopy(next(iter(terms.values())).product)
    parts = [_operands(write, term) for term in terms.values()]
    groups = -(-len(parts) // STEPS)
    products = []
    for index in range(groups):
        group = parts[index * len(parts) // groups : (index + 1) * len(parts) // groups]
        products.append(write.product(model, *map(stacked, zip(*group))))
    total.input[:] = [*products, *(tensor for tensor in total.input if tensor not in terms)]
    total.attr["N"].i += len(products) - len(terms)


def _stack_in_loop(write: _Writer, loop: _Accumulator, term: _Term) -> None:
    """Carries the waiting rows round the loop in two lists, which are emptied when full."""
    model = copy.deepcopy(term.product)
    floats, lists = {"element_dtype": tf.float32}, {"T": tf.variant}
    types = {"shape_type": tf.int32, **floats}

    def new_list(width: int, near: str) -> str:
        sizes = write.constant([-1, width], near), write.constant(-1, near)
        return write.add("EmptyTensorList", *sizes, output="handle", **types)

    def with_rows_of(both: Iterable[str], total: str) -> str:
        rows = []
        for waiting, width in zip(both, term.widths):
            sizes = write.constant([-1, width], total), write.constant([], total, tf.int64)
            rows.append(write.add("TensorListConcatV2", waiting, *sizes, output="tensor", **types))
        return write.add("AddV2", total, write.product(model, *rows), output="z", T=tf.float32)

    start = write.add("Identity", loop.enter.input[0], T=tf.float32)
    merges, left_over, grown = [], [], []
    for rows, width in zip(_operands(write, term), term.widths):
        entered = write.add_like(
            loop.enter, new_list(width, start), *controls_of(loop.enter), **lists
        )
        carried = write.add("Merge", entered, N=2, **lists)
        merges.append(write.node(carried))
        last, waiting = write.switch(carried, loop.switch.input[1], tf.variant)
        left_over.append(write.add("Exit", last, **lists))
        grown.append(
            write.add("TensorListPushBack", waiting, rows, output="output_handle", **floats)
        )

    length = write.add("TensorListLength", grown[0], output="length")
    full = write.add("GreaterEqual", length, write.constant(STEPS, length), output="z", T=tf.int32)
    kept, taken = zip(*(write.switch(waiting, full, tf.variant) for waiting in grown))
    unchanged, total = write.switch(loop.add.input[0], full, tf.float32)
    total = with_rows_of(taken, write.add("Identity", total, T=tf.float32))
    for merge, waiting, width in zip(merges, kept, term.widths):
        again = write.add("Merge", waiting, new_list(width, total), N=2, **lists)
        merge.input.append(write.add("NextIteration", again, **lists))
    total = write.add("Merge", unchanged, total, N=2, T=tf.float32)
    loop.again.input[0] = _become(loop.add, "Identity", total, *controls_of(loop.add))

    total = write.add_like(loop.exit, *loop.exit.input)
    _become(loop.exit, "Identity", with_rows_of(left_over, total))
