"""Turns the part of a graph that a run needs into one function."""

from __future__ import annotations

import weakref
from collections.abc import Sequence

import tensorflow as tf

from compat.runtime import op_traits, repairs
from compat.runtime.configuration import runs_op_by_op
from compat.runtime.lowering import rewriting
from compat.runtime.lowering.builder import Builder, Request
from compat.runtime.lowering.passes import Draft, Lowered, Pass
from compat.runtime.state import functions
from compat.runtime.state.placement import Placer
from compat.runtime.state.session_state import SessionState


class Lowerer:
    """Lowers requests on one graph for one session, and lets `passes` speed the results up."""

    def __init__(
        self,
        graph: tf.Graph,
        config: tf.compat.v1.ConfigProto,
        state: SessionState,
        placer: Placer,
        passes: Sequence[Pass] = (),
    ) -> None:
        self._graph = graph
        self._config = config
        self._state = state
        self._placer = placer
        self._passes = passes
        # These two are asked about every op, and few passes have them.
        self._adapters = [p.adapt for p in passes if type(p).adapt is not Pass.adapt]
        self._valuers = [p.value_of for p in passes if type(p).value_of is not Pass.value_of]
        self._rewriter = rewriting.Rewriter(graph, state, placer)
        self._bound: dict[tf.Operation, tf.Tensor] = {}
        self._provisional: weakref.WeakKeyDictionary[Lowered, tuple[Request, set[Pass]]] = (
            weakref.WeakKeyDictionary()
        )

    def bind(self, tensor: tf.Tensor, value: tf.Tensor) -> None:
        """Gives a tensor, the only output of its op, this eager value in all later functions."""
        self._bound[tensor.op] = value

    def lower(self, request: Request) -> Lowered:
        builder = Builder(request, self._value_of)
        withdrawn = {one for one in self._passes if one.withdraws(request, builder.ops)}
        for other, (its_request, relied_on) in list(self._provisional.items() if withdrawn else ()):
            if relied_on & withdrawn:
                del self._provisional[other]
                other.graphs, other.renewed = [], None
                self._fill(other, its_request, Builder(its_request, self._value_of))
        lowered = Lowered()
        self._fill(lowered, request, builder)
        return lowered

    def _fill(self, lowered: Lowered, request: Request, builder: Builder) -> None:
        if self._config.graph_options.place_pruned_graph:
            self._placer.check(builder.ops)
        types = {op.type for op in builder.ops}
        draft = Draft(request, builder, types, optimize=not runs_op_by_op(self._config))
        definition = draft.definition
        for one in self._passes:
            one.begin(draft)
        for op in builder.ops:
            self._add(draft, op)
        builder.finish()
        repairs.repair(definition, self._graph)
        self._state.finish_setup()
        for one in self._passes:
            one.finish(draft)

        pooled = self._state.function(
            definition,
            functions.call_attributes(
                self._config, optimize=draft.optimize, fuse=draft.fuse, regions=draft.regions
            ),
            graph=self._graph,
            may_block=any(map(op_traits.may_block, types)),
        )
        lowered.function = lowered.pooled = pooled
        lowered.captures, lowered.size = builder.captured, len(definition.node_def)
        if functions.has_stateless_kernels(definition):
            lowered.renewed = pooled.new_instance
        for one in self._passes:
            one.attach(draft, lowered)
        if draft.relies_on:
            self._provisional[lowered] = request, draft.relies_on

    def _add(self, draft: Draft, op: tf.Operation) -> None:
        builder = draft.builder
        if op in builder.captures:
            builder.capture(op)
            return
        node = builder.copy(op)
        if device := self._placer.place(op, node.device):
            node.device = device
        for adapt in self._adapters:
            adapt(draft, node, op)
        self._rewriter.rewrite(draft, node, op)

    def _value_of(self, op: tf.Operation) -> tf.Tensor | None:
        value = self._bound.get(op)
        for value_of in self._valuers:
            value = value_of(op) if value is None else value
        return value
