"""Turns the part of a graph that a run needs into one function."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from compat.runtime import repairs
from compat.runtime.configuration import choose_threading, runs_op_by_op
from compat.runtime.internals import execution
from compat.runtime.lowering import rewriting
from compat.runtime.lowering.builder import INPUT_OPS, Builder, Request
from compat.runtime.speedups import batch_sizes, inline, references, registry
from compat.runtime.state import functions
from compat.runtime.state.placement import Placer
from compat.runtime.state.session_state import SessionState

# A function's constants are copied several times on the way to its kernels.
_LARGE_CONSTANT_BYTES = 1 << 18
# A function with more weights than this starts on the thread pools.
_FEW_WEIGHTS = 1_000_000

_BLOCKING = ("Queue", "Iterator", "Reader", "Barrier", "Unstage", "Stage", "Accumulator")
_LONG_RUNNING = ("While", "LoopCond", "PartitionedCall", "Dataset", "Collective", "Recv")
# In a small step without these, fusing costs time: a fused MatMul repacks its weights at each call.
_WORTH_FUSING = ("BatchNorm", "Erf")
_HEAVY = ("MatMul", "Conv", "Einsum", "PartitionedCall", "While", "LoopCond", "RNN", "LSTM")


class Lowered:
    """A request's function.

    Attributes:
        function: Calls it in the fastest known way. It may give one result more than was asked for.
        pooled: Calls it in the ordinary way, which can be traced.
        captures: The arguments that follow the feeds.
        outputs: What its results are, once it is in a session's cache.
        renewed: Gives a `pooled` that has never been called, if that changes no result.
        graphs: What the runtime made of it, once that has been asked for.
    """

    function: inline.Call
    pooled: inline.Call
    captures: list[Any]
    outputs: Sequence[Any] = ()
    renewed: Callable[[], inline.Call] | None = None
    placement_logged = False
    observed_runs = 0

    def __init__(self) -> None:
        self.graphs: list[Any] = []


class Lowerer:
    """Lowers requests on one graph for one session."""

    def __init__(self, graph: tf.Graph, config: Any, state: SessionState, placer: Placer) -> None:
        self._graph = graph
        self._config = config
        self._state = state
        self._placer = placer
        self._rewriter = rewriting.Rewriter(graph, state, placer)
        self._values: dict[str, Any] = {}
        self._xla = config.graph_options.optimizer_options.global_jit_level > 0
        self._may_inline = len(placer.devices) == 1 and not self._xla and not runs_op_by_op(config)

        # Only a finalised graph is known in full, and so can be known to be convertible.
        worthwhile = (
            graph.finalized and (self._may_inline or self._xla) and not runs_op_by_op(config)
        )
        self._converts = worthwhile and references.convertible(graph, any_size=self._xla)
        self._final_version = graph.version if graph.finalized else None
        self._converted: dict[str, Any] = {}
        self._requests: weakref.WeakKeyDictionary[Lowered, Request] = weakref.WeakKeyDictionary()
        self._sizes_batches = graph.finalized and not runs_op_by_op(config)
        self._sized: weakref.WeakSet[Lowered] = weakref.WeakSet()

    def bind(self, tensor: tf.Tensor, value: Any) -> None:
        """Gives a tensor, the only output of its op, this eager value in all later functions."""
        self._values[tensor.name] = value

    def lower(self, request: Request) -> Lowered:
        if self._final_version not in (None, self._graph.version):
            self._stop_assuming()
        lowered = Lowered()
        self._fill(lowered, request)
        if self._final_version is not None:
            self._requests[lowered] = request
        return lowered

    def _fill(self, lowered: Lowered, request: Request) -> None:
        builder = Builder(request, self._value_of, converts=self._converts)
        definition = builder.definition
        if self._sizes_batches and batch_sizes.overridden(request.feeds, builder.ops):
            self._stop_sizing_batches()
        if self._config.graph_options.place_pruned_graph:
            self._placer.check(builder.ops)
        for op in builder.ops:
            if op in builder.captures:
                builder.capture(op)
                continue
            node = builder.copy(op)
            self._rewriter.rewrite(definition, node, op, builder.pass_in)
            if (
                op.type == "IteratorGetNext"
                and self._sizes_batches
                and batch_sizes.declare(node, op)
            ):
                self._sized.add(lowered)
            if self._converts and op.type == "VariableV2" and op.name not in self._converted:
                self._converted[op.name] = type(node)(
                    op=node.op, device=node.device, attr=node.attr
                )
        builder.finish()
        repairs.repair(definition, self._graph)
        self._state.finish_setup()

        types = {op.type for op in builder.ops}
        optimize = _worth_optimizing(request, types) and not runs_op_by_op(self._config)
        tuned = optimize and self._may_inline and inline.suits(definition)
        if tuned or self._converts:
            references.read_before_updates(definition)
        small = tuned and not _mentions(types, ("Conv",)) and _weights(builder.ops) <= _FEW_WEIGHTS
        if _mentions(types, ("MatMul", "Conv", "Einsum")):
            choose_threading(small=small)
        fuse = not small or _mentions(types, _WORTH_FUSING)
        attributes = functions.call_attributes(self._config, optimize=optimize, fuse=fuse)
        options: Any = {
            "graph": self._graph,
            "may_block": _mentions(types, _BLOCKING + _LONG_RUNNING),
        }
        pooled = functions.Function(definition, attributes, **options)
        lowered.function = lowered.pooled = pooled
        if registry.has_stateless_kernels(definition):
            lowered.renewed = pooled.new_instance
        lowered.captures = builder.captured
        if tuned and (
            other := inline.InlineFunction.create(
                definition, attributes[-1], self._state, **options
            )
        ):
            lowered.function = inline.Tuner(weakref.proxy(lowered), other, small=small)

    def _stop_assuming(self) -> None:
        """The program has unfinalised the graph and added to it."""
        self._final_version = None
        if self._converts:
            self._converts = self._sizes_batches = False
            references.convert_back(list(self._converted.values()))
            for node in self._converted.values():
                self._state.also_owns(node, "VariableV2")
            self._fill_again(list(self._requests))
        else:
            self._stop_sizing_batches()

    def _stop_sizing_batches(self) -> None:
        self._sizes_batches = False
        self._fill_again(list(self._sized))

    def _fill_again(self, outdated: list[Lowered]) -> None:
        self._sized.clear()
        for lowered in outdated:
            lowered.graphs, lowered.renewed = [], None
            self._fill(lowered, self._requests[lowered])

    def _value_of(self, op: tf.Operation) -> Any:
        name = f"{op.name}:0"
        if name not in self._values and _is_large_constant(op):
            array = tf.make_ndarray(op.get_attr("value"))
            on_host = all("Dataset" in user.type for user in op.outputs[0].consumers())
            movable = not on_host and op.outputs[0].dtype.is_floating
            device = self._placer.nearest(op.device if movable else "/device:CPU:0")
            self._values[name] = execution.EagerTensor(
                array, device, op.outputs[0].dtype.as_datatype_enum
            )
        return self._values.get(name)


def _is_large_constant(op: tf.Operation) -> bool:
    if op.type != "Const" or (op.outputs[0].shape.num_elements() or 0) < 1024 or op.control_inputs:
        return False
    return len(execution.serialized_node(op)) >= _LARGE_CONSTANT_BYTES


def _worth_optimizing(request: Request, types: set[str]) -> bool:
    """False for saving, restoring and initialising, where optimizing takes longer than running."""
    if types & {"SaveV2", "RestoreV2", "MakeIterator"}:
        return False
    return bool(request.feeds or types & INPUT_OPS) or _mentions(types, _HEAVY)


def _weights(ops: list[tf.Operation]) -> int:
    shapes = (op.get_attr("shape") for op in ops if op.type in ("VariableV2", "VarHandleOp"))
    return sum(tf.TensorShape(shape).num_elements() or 0 for shape in shapes)


def _mentions(types: set[str], words: tuple[str, ...]) -> bool:
    return any(word in name for name in types for word in words)
