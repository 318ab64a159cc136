"""Adapts a graph's nodes, and the functions that they call, to one session."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from compat.runtime import repairs
from compat.runtime.internals import execution
from compat.runtime.speedups import registry
from compat.runtime.speedups.prefetch import Prefetcher, Route
from compat.runtime.state import functions, pipelines, randomness
from compat.runtime.state.placement import Placer
from compat.runtime.state.session_state import SessionState, owns_state

_ITERATORS = ("Iterator", "IteratorV2", "OneShotIterator")
_SESSION_HANDLES = ("GetSessionHandle", "GetSessionHandleV2", "GetSessionTensor")


class Rewriter:
    def __init__(self, graph: tf.Graph, state: SessionState, placer: Placer) -> None:
        self._graph = graph
        self._state = state
        self._placer = placer
        self._streams = randomness.RandomStreams(state)
        self._prefetcher = Prefetcher(graph, placer)
        self._callees: dict[tuple[str, str | None], str] = {}
        self._copies: list[registry.Registration] = []

    def rewrite(
        self, definition: Any, node: Any, op: tf.Operation, pass_in: Callable[[Any], str]
    ) -> None:
        """Adapts the node of `definition` that was copied from `op`.

        `pass_in` makes an eager tensor an argument, and returns that argument's name.
        """
        node.device = self._placer.request(node.device)
        route = self._route(op)
        if route is not None:
            route.move(node)
            if node.op not in _ITERATORS:
                return
        elif node.op == "MakeIterator":
            pipelines.forgo_threads(definition, node, op.inputs[0].op)
        if not _needs_attention(node.op):
            return
        if node.op in _SESSION_HANDLES:
            raise tf.errors.UnimplementedError(
                op.node_def,
                op,
                f"Session handles ({op.type}) are not supported. Keep the value in a "
                "tf.Variable between runs instead.",
            )
        if node.op in _ITERATORS:
            self._attach_iterator(definition, node, route, pass_in)
        elif owns_state(node.op):
            self._state.adopt(node, self._placer.home(op))
        else:
            self._adapt(definition, node, node.name)

    def _route(self, op: tf.Operation) -> Route | None:
        if op.type in ("MakeIterator", "IteratorGetNext", "IteratorToStringHandle"):
            op = op.inputs[-1].op
        return self._prefetcher.route(op) if op.type in _ITERATORS else None

    def _adapt(self, definition: Any, node: Any, stream: str | None) -> bool:
        """Returns whether the node changed. `stream` is None within an input pipeline."""
        if stream is not None and randomness.is_seeded(node):
            device = self._placer.nearest(node.device)
            self._streams.continue_stream(definition, node, stream, device)
            return True
        changed = node.op == "SymbolicGradient" and self._use_own_gradient(node)
        if "Dataset" in node.op:
            stream = None  # there, random ops belong to the iterator and restart with it
        for holder, field in _function_references(node):
            name = getattr(holder, field)
            setattr(holder, field, self._callee(name, stream))
            changed |= getattr(holder, field) != name
        return changed

    def _use_own_gradient(self, node: Any) -> bool:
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
        copy = execution.FunctionDef()
        copy.CopyFrom(original)
        changed = repairs.repair(copy)
        for node in list(copy.node_def):
            if owns_state(node.op):
                if node.attr["shared_name"].s:
                    self._state.adopt(node, self._placer.nearest(node.device or "/device:CPU:0"))
                    changed = True
            elif _needs_attention(node.op):
                changed |= self._adapt(copy, node, stream and f"{stream}/{name}/{node.name}")
        if registered and not changed:
            return name
        # An imported function may bear the name of a different one in this process.
        copy.signature.name = functions.unique_name("callee")
        self._copies.append(registry.Registration(copy))
        return copy.signature.name

    def _attach_iterator(
        self, definition: Any, node: Any, route: Route | None, pass_in: Callable[[Any], str]
    ) -> None:
        factory = None
        if node.op == "OneShotIterator":
            factory = self._callee(node.attr.pop("dataset_factory").func.name, None)
        node.device = self._placer.nearest(node.device or "/device:CPU:0")
        handle = self._state.iterator(node, node.device, factory, route and route.start)
        lookup = definition.node_def.add(
            name=f"{node.name}/compat_lookup",
            op="IteratorFromStringHandleV2",
            input=[pass_in(handle), *node.input],
            device=node.device,
        )
        for key in ("output_types", "output_shapes"):
            lookup.attr[key].CopyFrom(node.attr[key])
        node.op = "Identity"
        node.input[:] = [f"{lookup.name}:resource_handle:0"]
        node.ClearField("attr")
        node.ClearField("experimental_type")
        node.attr["T"].type = tf.resource.as_datatype_enum


def becomes_identity(op_type: str) -> bool:
    return op_type in _ITERATORS


@functools.lru_cache(maxsize=4096)
def _needs_attention(op_type: str) -> bool:
    definition = execution.op_def(op_type)
    if definition is None or op_type in _SESSION_HANDLES:  # None: a call of a function by name
        return True
    return any("func" in a.type or a.name in ("container", "seed2") for a in definition.attr)


def _function_references(node: Any) -> Iterator[tuple[Any, str]]:
    """Yields (message, field) for each place where the node names a function."""
    if execution.op_def(node.op) is None:
        yield node, "op"
    for attr in node.attr.values():
        if attr.HasField("func"):
            yield attr.func, "name"
        elif attr.HasField("list"):
            for function in attr.list.func:
                yield function, "name"
