"""Adapts a graph's nodes, and the functions that they call, to one session."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from compat.runtime import op_traits, repairs
from compat.runtime.internals import execution
from compat.runtime.internals.op_defs import FunctionDef
from compat.runtime.lowering.passes import Draft
from compat.runtime.state import functions, randomness
from compat.runtime.state.functions import HOST, NodeDef
from compat.runtime.state.placement import Placer
from compat.runtime.state.session_state import SessionState


class Rewriter:
    def __init__(self, graph: tf.Graph, state: SessionState, placer: Placer) -> None:
        self._graph = graph
        self._state = state
        self._placer = placer
        self._streams = randomness.RandomStreams(state)
        self._callees: dict[tuple[str, str | None], str] = {}
        self._copies: list[functions.Registration] = []

    def rewrite(self, draft: Draft, node: NodeDef, op: tf.Operation) -> None:
        """Adapts the node of the draft that was copied from `op`."""
        if not _needs_attention(node.op):
            return
        if node.op in op_traits.SESSION_HANDLES:
            raise tf.errors.UnimplementedError(
                op.node_def,
                op,
                f"Session handles ({op.type}) are not supported. Keep the value in a "
                "tf.Variable between runs instead.",
            )
        if node.op in op_traits.ITERATORS:
            self._attach_iterator(draft, node, op)
        elif op_traits.owns_state(node.op):
            self._state.adopt(node, self._placer.home(op))
        else:
            self._adapt(draft.definition, node, node.name)

    def _adapt(self, definition: FunctionDef, node: NodeDef, stream: str | None) -> bool:
        """Returns whether the node changed. `stream` is None within an input pipeline."""
        if stream is not None and randomness.is_seeded(node):
            device = self._placer.nearest(node.device)
            self._streams.continue_stream(definition, node, stream, device)
            return True
        changed = node.op == "SymbolicGradient" and self._use_own_gradient(node)
        if op_traits.handles_datasets(node.op):
            stream = None  # there, random ops belong to the iterator and restart with it
        for holder, field in _function_references(node):
            name = getattr(holder, field)
            setattr(holder, field, self._callee(name, stream))
            changed |= getattr(holder, field) != name
        return changed

    def _use_own_gradient(self, node: NodeDef) -> bool:
        """Calls a function's `grad_func` directly, since the runtime cannot be told about it."""
        function = node.attr["f"].func
        gradient = execution.gradient_function(self._graph, function.name)
        if gradient:
            node.op, function.name = "StatefulPartitionedCall", gradient
            return True
        pending = [function.name]
        while pending:
            definition, _ = execution.graph_function(self._graph, pending.pop())
            for inner in definition.node_def if definition else ():
                for name in (getattr(*place) for place in _function_references(inner)):
                    if execution.gradient_function(self._graph, name):
                        raise tf.errors.UnimplementedError(
                            None,
                            None,
                            f"The gradient of the Defun {function.name} cannot use the grad_func "
                            f"of {name}, which it calls. Use tf.custom_gradient and tf.function.",
                        )
                    pending.append(name)
        return False

    def _callee(self, name: str, stream: str | None) -> str:
        """The name under which the runtime has this session's version of a graph's function."""
        if (name, stream) not in self._callees:
            self._callees[name, stream] = self._register(name, stream)
        return self._callees[name, stream]

    def _register(self, name: str, stream: str | None) -> str:
        original, registered = execution.graph_function(self._graph, name)
        if original is None:
            return name
        copy = FunctionDef()
        copy.CopyFrom(original)
        changed = repairs.repair(copy, execution.function_body(self._graph, name))
        for node in list(copy.node_def):
            if op_traits.owns_state(node.op):
                if node.attr["shared_name"].s:
                    self._state.adopt(node, self._placer.nearest(node.device or HOST))
                    changed = True
            elif _needs_attention(node.op):
                changed |= self._adapt(copy, node, stream and f"{stream}/{name}/{node.name}")
        if registered and not changed:
            return name
        # An imported function may bear the name of a different one in this process.
        copy.signature.name = functions.unique_name("callee")
        self._copies.append(functions.Registration(copy))
        return copy.signature.name

    def _attach_iterator(self, draft: Draft, node: NodeDef, op: tf.Operation) -> None:
        factory = None
        if node.op == "OneShotIterator":
            factory = self._callee(node.attr.pop("dataset_factory").func.name, None)
        node.device = self._placer.nearest(node.device or HOST)
        handle = self._state.iterator(node, node.device, factory, draft.starters.get(op))
        lookup = draft.definition.node_def.add(
            name=f"{node.name}/compat_lookup",
            op="IteratorFromStringHandleV2",
            input=[draft.builder.pass_in(handle), *node.input],
            device=node.device,
        )
        for key in ("output_types", "output_shapes"):
            lookup.attr[key].CopyFrom(node.attr[key])
        node.op = "Identity"
        node.input[:] = [f"{lookup.name}:resource_handle:0"]
        node.ClearField("attr")
        node.ClearField("experimental_type")
        node.attr["T"].type = tf.resource.as_datatype_enum


@functools.lru_cache(maxsize=4096)
def _needs_attention(op_type: str) -> bool:
    traits = op_traits.calls_functions, op_traits.owns_state, op_traits.takes_seeds
    return op_type in op_traits.SESSION_HANDLES or any(trait(op_type) for trait in traits)


def _function_references(node: NodeDef) -> Iterator[tuple[Any, str]]:
    """Yields (message, field) for each place where the node names a function."""
    if execution.op_def(node.op) is None:
        yield node, "op"
    for attr in node.attr.values():
        if attr.HasField("func"):
            yield attr.func, "name"
        elif attr.HasField("list"):
            for function in attr.list.func:
                yield function, "name"
