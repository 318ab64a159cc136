"""Runs small functions on the calling thread.

A function call normally crosses to a thread pool and back, and its kernels share their work with a
second pool. For a step of less than a millisecond, waking those threads costs more than the work.
A function that is called through a `StatefulPartitionedCall` op stays on the calling thread.
"""

from __future__ import annotations

import contextlib
import copy
import math
import threading
from collections.abc import Sequence, Set
from typing import Any, cast

import tensorflow as tf

from compat.runtime import configuration, op_traits
from compat.runtime.internals import execution
from compat.runtime.internals.op_defs import FunctionDef
from compat.runtime.lowering.passes import Draft, Lowered, Pass
from compat.runtime.speedups import references, registry, replay
from compat.runtime.speedups.tuner import Tuner
from compat.runtime.state import functions
from compat.runtime.state.functions import HOST
from compat.runtime.state.session_state import SessionState

_MAX_NODES = 2000
_MAX_PADDING = 16
_FLOAT = tf.float32.as_datatype_enum
# A function with more weights than this starts on the thread pools.
_FEW_WEIGHTS = 1_000_000
# Up to these numbers of elements, sharing a kernel's work out costs more than it saves.
_TINY_TENSOR = 65_536
_TINY_FEED = 4096
# In a small step without these, fusing costs time: oneDNN repacks the weights at each call.
_WORTH_FUSING = op_traits.BATCH_NORMS | {"Erf"}


class Inline(Pass):
    """`possible` says whether the session's devices and config allow calls on this thread."""

    def __init__(self, state: SessionState, *, possible: bool) -> None:
        self._state = state
        self._possible = possible
        self._suits = self._small = False  # of the draft at hand

    def finish(self, draft: Draft) -> None:
        light = self._possible and is_light(draft)
        self._suits = self._possible and draft.optimize and suits(draft.definition)
        self._small = self._suits and light
        if self._suits and draft.builder.handle_of is None:  # or else that has been done
            references.read_before_updates(draft.definition)
        if draft.types & op_traits.PRODUCTS:
            configuration.choose_threading(small=self._small or draft.straightened)
        if light and execution.uses_onednn() and not draft.types & _WORTH_FUSING:
            draft.fuse = False

    def attach(self, draft: Draft, lowered: Lowered) -> None:
        if not self._suits or not isinstance(lowered.pooled, functions.Function):
            return
        try:
            inline = InlineFunction(draft.definition, lowered.pooled, self._state)
        except _NoArityLeft:
            return
        ways: list[functions.Call] = [inline.call]
        # A sum's last bits depend on how it is shared out, so timing must not choose that where
        # a run could be repeated exactly: after a seed, or in a plain session that draws nothing.
        graph = lowered.pooled.graph
        repeatable = graph is None or not graph.finalized or graph.seed is not None
        limits = execution.may_limit_kernel_threads()
        if limits and not repeatable:
            ways.insert(0, inline.call_alone)
        lowered.function = Tuner(lowered, ways, small=self._small)
        if limits and repeatable and self._small and _is_tiny(draft):
            lowered.function = _by_size(inline.call_alone, lowered.function, draft.request.feeds)


def is_light(draft: Draft) -> bool:
    """Whether it is a step whose kernels are likely to be quick."""
    return (
        draft.optimize
        and not draft.types & op_traits.CONVOLUTIONS
        and _weights(draft.builder.ops) <= _FEW_WEIGHTS
    )


def suits(definition: FunctionDef, besides: Set[str] = frozenset()) -> bool:
    """Whether the function may run op after op on one thread, and be instantiated twice."""
    nodes = definition.node_def
    return (
        len(nodes) <= _MAX_NODES
        and all(map(op_traits.runs_serially, {node.op for node in nodes} - besides))
        and not functions.has_seeded_ops(definition)
    )


def _is_tiny(draft: Draft) -> bool:
    """Whether it trains or computes on small tensors alone, if its feeds are small."""
    if draft.types & op_traits.INPUT_READS or not draft.types & op_traits.PRODUCTS:
        return False
    shapes = (tensor.shape for op in draft.builder.ops for tensor in op.outputs)
    sizes = (math.prod(size or 1 for size in shape) for shape in shapes if shape.rank)
    return max(sizes, default=0) <= _TINY_TENSOR


def _by_size(
    tiny: functions.Call, other: functions.Call, feeds: Sequence[tf.Tensor]
) -> functions.Call:
    """Chooses by the size of what is fed, which, unlike a timing, is the same in every run."""
    varying = [index for index, feed in enumerate(feeds) if not feed.shape.is_fully_defined()]
    size_of = execution.number_of_elements

    def call(inputs: list[tf.Tensor], canceller: Any) -> list[tf.Tensor]:
        for index in varying:
            if size_of(inputs[index]) > _TINY_FEED:
                return other(inputs, canceller)
        return tiny(inputs, canceller)

    return call


def _weights(ops: list[tf.Operation]) -> int:
    shapes = (op.get_attr("shape") for op in ops if op.type in op_traits.VARIABLES)
    return sum(tf.TensorShape(shape).num_elements() or 0 for shape in shapes)


class _Arities:
    """Gives each live inline function a number of arguments and results of its own.

    The runtime keeps an op's kernels with a wrapper that it names after those two numbers, and
    frees them only when the wrapper is removed.
    """

    def __init__(self) -> None:
        self._taken: set[tuple[int, int]] = set()
        self._lock = threading.RLock()

    def take(self, inputs: int, outputs: int) -> tuple[int, int] | None:
        with self._lock:
            wanted = ((inputs + padding, outputs) for padding in range(_MAX_PADDING))
            arity = next((arity for arity in wanted if arity not in self._taken), None)
            if arity is not None:
                self._taken.add(arity)
            return arity

    def give_back(self, arity: tuple[int, int]) -> None:
        with contextlib.suppress(Exception):  # never called, or the interpreter is shutting down
            execution.remove_call_wrapper(*arity, execution.host_device())
        self._taken.discard(arity)


_arities = _Arities()


class _NoArityLeft(Exception):
    pass


class _Registration(functions.Registration):
    """Registers a copy of the definition that has an arity of its own."""

    def __init__(self, original: FunctionDef) -> None:
        inputs, outputs = len(original.signature.input_arg), len(original.signature.output_arg)
        self._arity = _arities.take(inputs, outputs)
        if self._arity is None:
            registry.forget()
            self._arity = _arities.take(inputs, outputs)
        if self._arity is None:
            raise _NoArityLeft
        self.padding = self._arity[0] - inputs
        definition = copy.deepcopy(original)
        for index in range(self.padding):
            definition.signature.input_arg.add(name=f"compat_padding_{index}", type=_FLOAT)
        super().__init__(definition)

    def __del__(self) -> None:
        try:
            if self._arity is not None:
                _arities.give_back(self._arity)
                super().__del__()
        except Exception:  # the interpreter may be shutting down, with this module's globals gone
            pass


class InlineFunction(functions.Function):
    """The same as `pooled`, whose definition is `original`, on the calling thread."""

    def __init__(
        self, original: FunctionDef, pooled: functions.Function, state: SessionState
    ) -> None:
        definition = self._definition = copy.deepcopy(original)
        replay.keep_input(definition, state)
        _untype_integer_results(definition)
        signature = definition.signature
        signature.name = functions.unique_name("inline")
        # The call is inlined, and then only what a result depends on is kept.
        targets = sorted(f"^{name}" for name in definition.control_ret.values())
        signature.output_arg.add(name="compat_done", type=tf.bool.as_datatype_enum)
        definition.ret["compat_done"] = functions.add_constant(
            definition, "compat_end", True, tf.bool, targets
        )
        known = cast(_Registration, state.register(definition, _Registration))
        self._padding = [execution.EagerTensor(0.0, HOST, _FLOAT)] * known.padding
        inputs = [arg.type for arg in signature.input_arg] + [_FLOAT] * known.padding
        outputs = [arg.type for arg in signature.output_arg]
        types = ("Tin", inputs, "Tout", outputs, "f", known.name)
        attributes = (
            *types,
            "config",
            "",
            "executor_type",
            "",
            "config_proto",
            pooled.attributes[-1],
        )
        super().__init__(
            definition,
            attributes,
            graph=pooled.graph,
            may_block=pooled.may_block,
            registration=known,
        )
        self._op, self._device = "StatefulPartitionedCall", execution.host_device()

    def call(self, inputs: list[tf.Tensor], canceller: Any) -> list[tf.Tensor]:
        """Its results end with one more than the original's."""
        try:
            return self(inputs + self._padding if self._padding else inputs, canceller)
        except tf.errors.OpError as error:
            raise replay.locate(error, self._definition, inputs, self.graph) from None

    def call_alone(self, inputs: list[tf.Tensor], canceller: Any) -> list[tf.Tensor]:
        """Like `call`, and the kernels do not share out their work either."""
        execution.limit_kernel_threads(1)
        try:
            return self.call(inputs, canceller)
        finally:
            execution.limit_kernel_threads(execution.ANY_NUMBER_OF_THREADS)


def _untype_integer_results(definition: FunctionDef) -> None:
    """An eager op refuses an int32 result that is typed as a shape, so none may carry a type."""
    for result in definition.signature.output_arg:
        if result.type == tf.int32.as_datatype_enum:
            name, source = f"{result.name}_untyped", definition.ret[result.name]
            # It is an Identity, but one that passes no type on.
            keep = {"_grappler_do_not_remove": True}
            functions.add_node(definition, name, "PreventGradient", [source], T=tf.int32, **keep)
            definition.ret[result.name] = f"{name}:output:0"
