"""Runs requests on one graph, with one session's state."""

from __future__ import annotations

import threading
import time
import weakref
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from compat.runtime import configuration, tracing
from compat.runtime.internals import execution
from compat.runtime.lowering.builder import Request
from compat.runtime.lowering.interpreter import OpByOp
from compat.runtime.lowering.lowerer import Lowered, Lowerer
from compat.runtime.lowering.pruning import needed_ops
from compat.runtime.plans import Plan
from compat.runtime.state import placement
from compat.runtime.state.session_state import SessionState

# The least recently used plan beyond this many is dropped, and its function with it.
MAX_PLANS = 512
_CLOSE_WAIT_SECS = 10.0
_FEW_OPS = 8
_CHEAP_OPS = ("Const", "Identity", "ScalarSummary", "MergeSummary")


class Engine:
    """Safe to use from several threads."""

    def __init__(self, graph: tf.Graph, config: Any) -> None:
        config = configuration.effective(config)
        configuration.configure_process(config)
        execution.context_handle()
        self.graph = graph
        self.state = SessionState()
        self.placer = placement.Placer(
            graph, placement.local_devices(config), soft=config.allow_soft_placement
        )
        self.on_accelerator = ":CPU:" not in self.placer.devices[0]
        self._lowerer = Lowerer(graph, config, self.state, self.placer)
        self._checks_whole_graph = not config.graph_options.place_pruned_graph
        self._op_by_op = configuration.runs_op_by_op(config)
        self._timeout_ms = config.operation_timeout_in_ms
        self._logs_placement = config.log_device_placement
        self._costs_every = config.graph_options.build_cost_model
        self._costs_after = config.graph_options.build_cost_model_after
        self._plain = self._timeout_ms <= 0 and not self._logs_placement and self._costs_every <= 0
        self._plans: OrderedDict[Any, Plan] = OrderedDict()
        self._functions: weakref.WeakValueDictionary[Any, Lowered] = weakref.WeakValueDictionary()
        self._lock = threading.RLock()
        self._running: dict[int, Any] = {}
        self._closed = self._exiting = False

    def plan(self, fetches: Sequence[Any], feed_keys: Sequence[Any]) -> Plan:
        """The plan for flat lists of fetches and feed keys, lowered and cached."""
        # A plan keeps what it was made from alive, so no other object can come to have those ids.
        key = (len(fetches), *[i if type(i) is str else id(i) for i in (*fetches, *feed_keys)])
        try:
            self._plans.move_to_end(key)
            return self._plans[key]
        except KeyError:
            pass
        plan = Plan(self.graph, fetches, feed_keys)
        with self._lock:
            signature = _signature(plan.request)
            lowered = self._functions.get(signature) or self._function_with_summaries(plan.request)
            if lowered is None:
                lowered = self._functions[signature] = self.lower(plan.request)
                lowered.outputs = plan.request.outputs
            else:
                plan.read_from(lowered.outputs)
            plan.lowered = lowered
            self._plans[key] = plan
            if len(self._plans) > MAX_PLANS:
                self._plans.popitem(last=False)
        return plan

    def _function_with_summaries(self, request: Request) -> Lowered | None:
        """A function that also gives a few scalar summaries costs less than a second one."""
        if self.on_accelerator or not request.targets:  # there, each summary waits for the device
            return None
        feeds, outputs, targets = _signature(request)
        for (its_feeds, its_outputs, its_targets), lowered in list(self._functions.items()):
            if (its_feeds, its_targets) == (feeds, targets) and set(outputs) < set(its_outputs):
                extra = [output for output in lowered.outputs if output.name not in outputs]
                if all(isinstance(e, tf.Tensor) and e.op.type.endswith("Summary") for e in extra):
                    running = set(needed_ops(request.elements(), feeds))
                    added = needed_ops(extra, feeds, running)
                    if len(added) <= _FEW_OPS and all(op.type in _CHEAP_OPS for op in added):
                        return lowered
        return None

    def lower(self, request: Request) -> Lowered:
        with self._lock:
            if self._closed:
                raise _closed_error()
            if self._checks_whole_graph:
                self.placer.check_new_ops()
            if self._op_by_op and not (request.connections or request.done):
                lowered = Lowered()
                lowered.function = lowered.pooled = OpByOp(request, self._lowerer.lower)
                lowered.captures = []
                return lowered
            return self._lowerer.lower(request)

    def bind(self, tensor: tf.Tensor, value: Any) -> None:
        """Makes a placeholder or variable handle of the graph stand for a live eager tensor."""
        self._lowerer.bind(tensor, value)

    def execute(
        self, lowered: Lowered, arguments: list[Any], options: Any = None, metadata: Any = None
    ) -> list[Any]:
        canceller = execution.new_canceller()
        token = id(canceller)
        self._running[token] = canceller
        try:
            if self._closed:
                raise _closed_error()
            if metadata is not None:
                metadata.Clear()
            if lowered.captures:
                arguments = arguments + lowered.captures
            if self._plain and (options is None or not options.ByteSize()):
                return lowered.function(arguments, canceller)
            return self._execute_observed(lowered, arguments, canceller, options, metadata)
        except tf.errors.OpError as error:
            if self._exiting and threading.current_thread().daemon:
                threading.Event().wait()  # a queue runner, whose input we took away
            if self._closed and isinstance(error, tf.errors.CancelledError):
                raise _closed_error() from None
            raise
        finally:
            del self._running[token]

    def _execute_observed(
        self, lowered: Lowered, arguments: list[Any], canceller: Any, options: Any, metadata: Any
    ) -> list[Any]:
        options = options or tf.compat.v1.RunOptions()
        timeout_ms = options.timeout_in_ms if options.timeout_in_ms > 0 else self._timeout_ms
        logs_placement = self._logs_placement and not lowered.placement_logged
        lowered.placement_logged = True
        wants_graphs = logs_placement or options.output_partition_graphs
        lowered.observed_runs += 1
        counted = lowered.observed_runs - self._costs_after
        costs = self._costs_every > 0 and counted > 0 and counted % self._costs_every == 0
        call = lowered.pooled if wants_graphs or costs or options.trace_level else lowered.function
        if wants_graphs and not lowered.graphs and lowered.renewed:
            call = lowered.renewed()
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            execution.cancel(canceller)

        timer = threading.Timer(timeout_ms / 1000, expire)
        timer.daemon = True
        with tracing.observe(
            options, metadata, log_placement=logs_placement, costs=costs, known=lowered.graphs
        ):
            if timeout_ms > 0:
                timer.start()
            try:
                return call(arguments, canceller)
            except tf.errors.CancelledError as error:
                if not expired.is_set():
                    raise
                message = f"Timed out waiting for the run to finish, after {timeout_ms} ms."
                raise tf.errors.DeadlineExceededError(error.node_def, error.op, message) from None
            finally:
                timer.cancel()

    def prepare_for_exit(self) -> None:
        self._exiting = True
        self.state.release_iterators()

    def close(self) -> None:
        """Cancels runs on other threads, and frees the functions and the state."""
        with self._lock:
            self._closed = True
        for canceller in list(self._running.values()):
            execution.cancel(canceller)
        deadline = time.monotonic() + _CLOSE_WAIT_SECS
        while self._running and time.monotonic() < deadline:
            time.sleep(0.001)
        self._plans.clear()
        if not self._running:  # or else a kernel that ignores cancellation still uses the state
            self.state.release(self.graph)


def _closed_error() -> tf.errors.OpError:
    return tf.errors.CancelledError(None, None, "Session has been closed.")


def _signature(request: Request) -> tuple[Any, ...]:
    feeds, outputs = ([item.name for item in items] for items in (request.feeds, request.outputs))
    return tuple(feeds), tuple(outputs), frozenset(op.name for op in request.targets)
