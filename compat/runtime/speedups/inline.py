"""Runs small functions on the calling thread.

A function call normally crosses to a thread pool and back, and its kernels share their work with a
second pool. For a step of less than a millisecond, waking those threads costs more than the work.
A function that is called through a `StatefulPartitionedCall` op stays on the calling thread.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import statistics
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from compat.runtime.feeds import HOST
from compat.runtime.internals import execution
from compat.runtime.speedups import registry, replay
from compat.runtime.state import functions
from compat.runtime.state.session_state import SessionState

Call = Callable[[list[Any], Any], list[Any]]

_MAX_NODES = 2000
_MAX_PADDING = 16
_FLOAT = tf.float32.as_datatype_enum
# Stateful ops that keep no state in their kernel and never wait for another op of the same call.
_HARMLESS_STATE = (
    "Var", "Read", "Assign", "Resource", "Stateful", "IteratorGetNext", "IteratorFromStringHandle",
    "LookupTable", "HashTable", "Assert", "CheckNumerics",
)  # fmt: skip
_CONTROL_FLOW = ("Switch", "Merge", "Enter", "If", "While", "Case", "PartitionedCall")

# Steps slower than this stay with the pools. Faster ones are timed each way, once they are hot.
_SMALL_STEP_SECS = 0.01
_HOT_SECS = 0.3
# A way that needs an instantiation of its own is tried once that would add no more than this.
_SETUP_SHARE = 0.05
_TRIAL_ROUNDS = 4
_TRIAL_SECS = 0.01
# Timings are noisy, so a near tie goes to the pools, which can use every core.
_POOL_ADVANTAGE = 0.9


def suits(definition: Any) -> bool:
    """Whether the function may run op after op on one thread, and be instantiated twice."""
    nodes = definition.node_def
    seeded = registry.has_seeded_ops(definition)
    return len(nodes) <= _MAX_NODES and not seeded and all(map(_suits, {n.op for n in nodes}))


@functools.cache
def _suits(op_type: str) -> bool:
    signature = execution.op_def(op_type)
    if signature is None or op_type.endswith(_CONTROL_FLOW) or "PyFunc" in op_type:
        return False
    if any(argument.is_ref for argument in (*signature.input_arg, *signature.output_arg)):
        return False
    random = any(attr.name == "seed2" for attr in signature.attr) and "Queue" not in op_type
    harmless = op_type.startswith(_HARMLESS_STATE) and not any(
        w in op_type for w in ("Reader", "Accumulator")
    )
    return not signature.is_stateful or random or harmless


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


class _Registration(registry.Registration):
    """Registers a copy of the definition that has an arity of its own."""

    def __init__(self, original: Any) -> None:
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
    def __init__(self, original: Any, config: bytes, state: SessionState, **options: Any) -> None:
        definition = self._definition = copy.deepcopy(original)
        replay.keep_input(definition, state)
        signature = definition.signature
        signature.name = functions.unique_name("inline")
        # The call is inlined, and then only what a result depends on is kept.
        targets = sorted(f"^{name}" for name in definition.control_ret.values())
        signature.output_arg.add(name="compat_done", type=tf.bool.as_datatype_enum)
        definition.ret["compat_done"] = functions.add_constant(
            definition, "compat_end", True, tf.bool, targets
        )
        known = registry.register(definition, _Registration)
        self._padding = [execution.EagerTensor(0.0, HOST, _FLOAT)] * known.padding
        inputs = [arg.type for arg in signature.input_arg] + [_FLOAT] * known.padding
        outputs = [arg.type for arg in signature.output_arg]
        types = ("Tin", inputs, "Tout", outputs, "f", known.name)
        attributes = (*types, "config", "", "executor_type", "", "config_proto", config)
        super().__init__(definition, attributes, registration=known, **options)
        self._op, self._device = "StatefulPartitionedCall", execution.host_device()

    @classmethod
    def create(cls, *arguments: Any, **options: Any) -> InlineFunction | None:
        """Returns None if too many like it are alive."""
        try:
            return cls(*arguments, **options)
        except _NoArityLeft:
            return None

    def call(self, inputs: list[Any], canceller: Any) -> list[Any]:
        """Its results end with one more than the original's."""
        try:
            return self(inputs + self._padding if self._padding else inputs, canceller)
        except tf.errors.OpError as error:
            raise replay.locate(error, self._definition, inputs, self._graph) from None

    def call_alone(self, inputs: list[Any], canceller: Any) -> list[Any]:
        """Like `call`, and the kernels do not share out their work either."""
        execution.limit_kernel_threads(1)
        try:
            return self.call(inputs, canceller)
        finally:
            execution.limit_kernel_threads(execution.ANY_NUMBER_OF_THREADS)


class Tuner:
    """Finds the fastest way to call a function that `suits`, by timing its real calls.

    It then puts the winner in its own place, as `owner.function`.
    """

    def __init__(self, owner: Any, inline: InlineFunction, *, small: bool) -> None:
        self._owner = owner
        pooled = self._pooled = owner.pooled
        self._ways: list[Call] = [inline.call, pooled]
        if execution.may_limit_kernel_threads():
            self._ways.insert(0, inline.call_alone)
        self._way = self._ways[0] if small else pooled
        self._lock = threading.Lock()
        weak_self: Any = weakref.proxy(self)  # with no cycle, closing frees the functions at once
        self._script = Tuner._plan(weak_self)
        next(self._script)

    def __call__(self, inputs: list[Any], canceller: Any) -> list[Any]:
        began = time.perf_counter()
        outputs = self._way(inputs, canceller)
        if self._lock.acquire(blocking=False):
            try:
                with contextlib.suppress(StopIteration):
                    self._script.send(time.perf_counter() - began)
            finally:
                self._lock.release()
        return outputs

    def _plan(self) -> Any:
        """Is sent each call's seconds, and sets the way of the next call."""
        setup = yield
        fastest = min((yield), (yield), (yield))
        if fastest > _SMALL_STEP_SECS:
            self._settle(self._pooled)
            return
        yield from _wait(_HOT_SECS)
        if self._way != self._pooled and len(self._ways) > 2:
            self._way = yield from Tuner._fastest(self, self._ways[:-1])
        yield from _wait(setup / _SETUP_SHARE - _HOT_SECS)
        self._settle((yield from Tuner._fastest(self, self._ways)))

    def _fastest(self, ways: list[Call]) -> Any:
        times: dict[Call, list[float]] = {way: [] for way in ways}
        for way in ways * _TRIAL_ROUNDS:
            self._way = way
            yield
            block: list[float] = []
            while len(block) < 3 or sum(block) < _TRIAL_SECS:
                block.append((yield))
            times[way].append(statistics.fmean(block))
        typical = {way: statistics.median(blocks) for way, blocks in times.items()}
        if self._pooled in typical:
            typical[self._pooled] *= _POOL_ADVANTAGE
        return min(typical, key=typical.__getitem__)

    def _settle(self, winner: Call) -> None:
        self._way = self._owner.function = winner


def _wait(seconds: float) -> Any:
    while seconds > 0:
        seconds -= yield
