"""Runs requests on one graph, with one session's state."""

from __future__ import annotations

import threading
import time
import weakref
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from compat.runtime import configuration, switches, tracing
from compat.runtime.internals import execution
from compat.runtime.lowering.builder import Request
from compat.runtime.lowering.interpreter import OpByOp
from compat.runtime.lowering.lowerer import Lowerer
from compat.runtime.lowering.passes import Lowered
from compat.runtime.plans import Plan, PlanCache
from compat.runtime.speedups import pipelines, selection
from compat.runtime.state import placement

# How long `close` waits for cancelled runs on other threads. After that, the last one cleans up.
_CLOSE_WAIT_SECS = 1.0
# A run that lasts longer is waiting for its input, and so has not touched a variable.
_PAUSE_WAIT_SECS = 30.0


class Engine:
    """Safe to use from several threads."""

    def __init__(self, graph: tf.Graph, config: tf.compat.v1.ConfigProto) -> None:
        config = configuration.effective(config)
        configuration.configure_process(config)
        execution.context_handle()
        self.graph = graph
        self.state = selection.new_state()
        self.placer = placement.Placer(
            graph, placement.local_devices(config), soft=config.allow_soft_placement
        )
        self.on_accelerator = ":CPU:" not in self.placer.devices[0]
        engine = weakref.proxy(self)  # with no cycle, closing frees the functions at once
        passes = selection.passes(graph, config, self.state, self.placer, lambda: engine._pause())
        self._lowerer = Lowerer(graph, config, self.state, self.placer, passes)
        self._leaves_pipelines = switches.is_on("pipelines")
        self._checks_whole_graph = not config.graph_options.place_pruned_graph
        self._op_by_op = configuration.runs_op_by_op(config)
        self._timeout_ms = config.operation_timeout_in_ms
        self._logs_placement = config.log_device_placement
        self._costs_every = config.graph_options.build_cost_model
        self._costs_after = config.graph_options.build_cost_model_after
        self._plain = self._timeout_ms <= 0 and not self._logs_placement and self._costs_every <= 0
        self._plans = PlanCache()
        self._functions: weakref.WeakValueDictionary[Any, Lowered] = weakref.WeakValueDictionary()
        self._lock = threading.RLock()
        self._running: dict[Any, int] = {}  # each run's canceller, and its thread
        self._closed = self._exiting = self._waited = self._paused = False
        self._released = threading.Lock()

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
            request, signature = plan.request, plan.request.signature()
            known = self._functions.get(signature)
            plan.use(known or self.lower(request))
            if known is None:
                self._functions[signature] = plan.lowered
            self._plans.add(key, plan, newly_lowered=known is None)
        return plan

    def lower(self, request: Request) -> Lowered:
        with self._lock:
            if self._closed:
                raise _closed_error()
            if self._checks_whole_graph:
                self.placer.check_new_ops()
            if self._op_by_op and not (request.connections or request.done):
                lowered = Lowered()
                lowered.function = lowered.pooled = OpByOp(request, self._lowerer.lower)
                lowered.size = self.graph.version
                return lowered
            try:
                return self._lowerer.lower(request)
            finally:
                self._paused = False

    def _pause(self) -> None:
        """Lets other threads' runs end, and holds new ones until this lowering is over."""
        self._paused = True
        self._wait_for_other_threads(_PAUSE_WAIT_SECS)

    def _wait_for_other_threads(self, seconds: float) -> None:
        deadline, caller = time.monotonic() + seconds, threading.get_ident()
        while set(self._running.values()) - {caller} and time.monotonic() < deadline:
            time.sleep(0.001)

    def bind(self, tensor: tf.Tensor, value: tf.Tensor) -> None:
        """Makes a placeholder or variable handle of the graph stand for a live eager tensor."""
        self._lowerer.bind(tensor, value)

    def execute(
        self, lowered: Lowered, arguments: list[Any], options: Any = None, metadata: Any = None
    ) -> list[Any]:
        canceller = execution.new_canceller()
        self._running[canceller] = threading.get_ident()
        if self._paused:
            del self._running[canceller]
            with self._lock:
                self._running[canceller] = threading.get_ident()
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
            del self._running[canceller]
            if self._waited:
                self._release_if_idle()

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
            options,
            metadata,
            log_placement=logs_placement,
            costs=costs,
            known=lowered.graphs,
            device_of=self.placer.device_of,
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
        """Cancels runs, and frees the functions and the state once the last has ended.

        A signal handler or a `py_func` may call this from within a run, which cannot end meanwhile.
        """
        with self._lock:
            self._closed = True
        for canceller in list(self._running):
            execution.cancel(canceller)
        self._wait_for_other_threads(_CLOSE_WAIT_SECS)
        self._plans.clear()
        self._waited = True
        self._release_if_idle()

    def _release_if_idle(self) -> None:
        if not self._running and self._released.acquire(blocking=False):
            self.state.release(
                lambda: self._leaves_pipelines and pipelines.end_unnoticed(self.graph)
            )


def _closed_error() -> tf.errors.OpError:
    return tf.errors.CancelledError(None, None, "Session has been closed.")
