"""`Session` and `InteractiveSession`, on the TF2 function runtime."""

from __future__ import annotations

import atexit
import contextlib
import functools
import uuid
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import tensorflow as tf

from compat.runtime import configuration, interrupts, structure
from compat.runtime import feeds as feeding
from compat.runtime.engine import Engine
from compat.runtime.internals import execution
from compat.runtime.partial import PartialRun
from compat.runtime.plans import Plan

_S = TypeVar("_S", bound="Session")

_open_sessions: weakref.WeakSet[BaseSession] = weakref.WeakSet()
_unclosed_interactive: weakref.WeakSet[BaseSession] = weakref.WeakSet()
# The garbage collector may run on one of TensorFlow's own threads, where freeing an iterator
# could deadlock. So what a dropped session held is freed when the next one opens or closes.
_abandoned: list[Engine] = []


def _close_abandoned() -> None:
    while _abandoned:
        with contextlib.suppress(IndexError):  # another thread took the last
            _abandoned.pop().close()


@atexit.register
def _stop_input_pipelines() -> None:
    """Their threads may call into Python, which must not happen while it shuts down."""
    for engine in [*_abandoned, *(session._engine for session in _open_sessions)]:
        if engine is not None:
            engine.prepare_for_exit()


class BaseSession(execution.SessionInterface):
    """What `Session` and `InteractiveSession` share."""

    def __init__(self, target: str = "", graph: tf.Graph | None = None, config: Any = None) -> None:
        if not isinstance(target, (str, bytes, type(None))):
            hint = " Pass a ConfigProto as config=, and a Graph as graph=."
            raise TypeError(f"target must be a string, but got {type(target).__name__}.{hint}")
        if not isinstance(graph, (tf.Graph, type(None))):
            raise TypeError(f"graph must be a tf.Graph, but got {type(graph).__name__}.")
        if not isinstance(config, (tf.compat.v1.ConfigProto, type(None))):
            raise TypeError(f"config must be a tf.ConfigProto, but got {type(config).__name__}.")
        self._target = tf.compat.as_bytes(target or "")
        self._graph = tf.compat.v1.get_default_graph() if graph is None else graph
        self._config = configuration.default() if config is None else config
        self._closed = False
        self._partial_runs: dict[str, PartialRun] = {}
        self._engine: Engine | None = None
        self._remote: Any = None
        if self._target:
            self._remote = execution.RemoteSession(self._target, self._graph, config)
            return
        _close_abandoned()
        self._engine = Engine(self._graph, self._config)
        self._abandon = weakref.finalize(self, _abandoned.append, self._engine)
        self._abandon.atexit = False
        _open_sessions.add(self)

    @property
    def graph(self) -> tf.Graph:
        """The graph that this session runs."""
        return self._graph

    @property
    def graph_def(self) -> Any:
        """The graph as a `GraphDef`, with shapes if the config has `infer_shapes`."""
        return self._graph.as_graph_def(add_shapes=self._config.graph_options.infer_shapes)

    @property
    def sess_str(self) -> bytes:
        """The target, as bytes."""
        return self._target

    def as_default(self) -> contextlib.AbstractContextManager[Any]:
        """Makes this the session of `Tensor.eval` and `Operation.run` on this thread."""
        return execution.default_session(self)

    def list_devices(self) -> list[Any]:
        """Returns the `name`, `device_type` and `memory_limit_bytes` of each device."""
        if self._remote is not None:
            return self._remote.list_devices()
        names = {name[name.index("/device:") :]: name for name in self._local().placer.devices}
        known = {device.name: device for device in execution.device_attributes()}
        cpu = known["/device:CPU:0"]
        return [
            execution.DeviceAttributes(name, device.device_type, device.memory_limit, 0)
            for name, device in ((name, known.get(key, cpu)) for key, name in sorted(names.items()))
        ]

    def run(
        self,
        fetches: Any,
        feed_dict: Mapping[Any, Any] | None = None,
        options: Any = None,
        run_metadata: Any = None,
    ) -> Any:
        """Runs what `fetches` needs, once, and returns values in the same structure.

        The first run of each set of fetches and fed tensors builds a function, which later
        runs reuse.

        Args:
            fetches: Tensors, operations, variables or their names, nested in lists, tuples
                and dictionaries. An operation's value is None.
            feed_dict: Values to use in place of tensors of the graph.
            options: A `RunOptions`, for a timeout or a trace.
            run_metadata: A `RunMetadata` that receives the trace.

        Raises:
            RuntimeError: The session is closed, or its graph is empty.
            tf.errors.OpError: An op failed. The error's `op` is that op.
        """
        if self._remote is not None:
            run = (self._remote.run, fetches, feed_dict, options, run_metadata)
            return interrupts.watched(self._reconnect, *run)
        engine = self._local()
        leaves = structure.flatten(fetches)
        if not leaves and not self._graph.version:
            raise RuntimeError(_EMPTY_GRAPH)
        keys, values = feeding.expand(feed_dict) if feed_dict else ((), ())
        try:
            plan = engine.plan(leaves, keys)
        except (TypeError, ValueError):
            if self._graph.version:
                raise
            raise RuntimeError(_EMPTY_GRAPH) from None
        outputs = engine.execute(plan.lowered, plan.arguments(values), options, run_metadata)
        return structure.pack(fetches, iter(plan.results(outputs)))

    def make_callable(
        self, fetches: Any, feed_list: Sequence[Any] | None = None, accept_options: bool = False
    ) -> Callable[..., Any]:
        """Returns a function that takes a value for each of `feed_list` and runs `fetches`.

        Args:
            fetches: As for `run`.
            feed_list: The tensors to feed, in the order of the function's arguments.
            accept_options: Whether it also takes `options` and `run_metadata` as keywords.

        Raises:
            TypeError: `feed_list` is no list or tuple.
        """
        if self._remote is not None:
            return self._remote.make_callable(fetches, feed_list, accept_options)
        if not isinstance(feed_list, (list, tuple, type(None))):
            raise TypeError(f"feed_list must be a list or tuple, not {type(feed_list).__name__}.")
        keys = list(feed_list or ())
        Plan(self._graph, structure.flatten(fetches), ())  # a bad fetch fails now

        def call(*values: Any, **options: Any) -> Any:
            if len(values) != len(keys) or (options and not accept_options):
                raise TypeError(
                    f"This callable takes {len(keys)} values, one for each of feed_list, and "
                    f"options only with accept_options=True; got {len(values)} and {[*options]}."
                )
            return self.run(fetches, dict(zip(keys, values)), **options)

        return call

    def _make_callable_from_options(self, spec: Any) -> Callable[..., list[Any]]:
        """What Keras 2 calls to run its graph functions; `spec` is a `CallableOptions`.

        Unlike `run`, the callable takes values whose shapes are not those of the fed tensors.
        """
        if self._remote is not None:
            return self._remote._make_callable_from_options(spec)
        element = self._graph.as_graph_element
        connections = {
            element(c.to_tensor).name: element(c.from_tensor) for c in spec.tensor_connection
        }
        targets = [name.partition(":")[0] for name in spec.target]
        fetches, keys = [*spec.fetch, *targets], list(spec.feed)

        @functools.cache
        def planned(checked: bool) -> Plan:
            plan = Plan(self._graph, fetches, keys, connections, checks_feeds=checked)
            plan.use(self._local().lower(plan.request))
            return plan

        # A function that can rely on the shapes of its arguments is optimised further.
        usual = planned(all(self._graph.is_feedable(element(key)) for key in keys))

        def call(*values: Any, run_metadata: Any = None) -> list[Any]:
            try:
                plan, arguments = usual, usual.arguments(values)
            except ValueError:
                plan = planned(False)
                arguments = plan.arguments(values)
            outputs = self._local().execute(plan.lowered, arguments, spec.run_options, run_metadata)
            return plan.results(outputs)[: len(spec.fetch)]

        return call

    def partial_run_setup(self, fetches: Any, feeds: Any = None) -> str:
        """Declares all that a run in parts will fetch and feed, and returns its handle.

        Args:
            fetches: Everything that its calls of `partial_run` may fetch.
            feeds: The tensors that they may feed.
        """
        if self._remote is not None:
            return self._remote.partial_run_setup(fetches, feeds)
        keys = [] if feeds is None else feeding.components(structure.flatten(feeds))
        handle = uuid.uuid4().hex
        self._partial_runs[handle] = PartialRun(self._local(), structure.flatten(fetches), keys)
        return handle

    def partial_run(self, handle: str, fetches: Any, feed_dict: Any = None) -> Any:
        """Continues a run in parts. No op runs twice within it.

        Args:
            handle: What `partial_run_setup` returned.
            fetches, feed_dict: As for `run`, among those declared.

        Returns:
            The values of `fetches`.

        Raises:
            tf.errors.InvalidArgumentError: The handle's run has finished.
        """
        if self._remote is not None:
            return self._remote.partial_run(handle, fetches, feed_dict)
        self._local()
        if handle not in self._partial_runs:
            raise tf.errors.InvalidArgumentError(
                None, None, "Must run 'setup' before performing partial runs: the handle is spent."
            )
        run = self._partial_runs[handle]
        values = run.run(structure.flatten(fetches), *feeding.expand(feed_dict or {}))
        if run.finished:
            del self._partial_runs[handle]
        return structure.pack(fetches, iter(values))

    def close(self) -> None:
        """Frees the session's variables and functions, and cancels its runs on other threads."""
        self._closed = True
        engine, self._engine = self._engine, None
        if self._remote is not None:
            self._remote.close()
        elif engine is not None:
            self._abandon.detach()
            self._partial_runs.clear()
            engine.close()
            _close_abandoned()

    def _reconnect(self) -> None:
        """Ends blocked remote runs, which only closing does. The servers keep the variables."""
        blocked = self._remote
        self._remote = execution.RemoteSession(self._target, self._graph, self._config)
        blocked.close()

    def _local(self) -> Engine:
        engine = self._engine
        if engine is None:
            raise RuntimeError("Attempted to use a closed Session.")
        return engine


_EMPTY_GRAPH = (
    "The Session graph is empty. Add operations to the graph before calling run(). In a program "
    "that runs eagerly, build them inside `with tf.Graph().as_default():`."
)


class Session(BaseSession):
    """Runs parts of a `tf.Graph`, and owns the values of its variables, tables and queues.

    In a `with` block it is the default session, its graph is the default graph, and it closes at
    the end.

    Args:
        target: Empty for this process. One such as `"grpc://localhost:2222"` is served by
            TensorFlow's gRPC runtime.
        graph: By default, the default graph.
        config: A `ConfigProto`.

    Raises:
        TypeError: An argument is of another class.

    Examples:
        >>> import tensorflow as tf
        >>> from compat.runtime import Session
        >>> with tf.Graph().as_default(), Session() as session:
        ...     x = tf.compat.v1.placeholder(tf.int32)
        ...     int(session.run(x * 2, {x: 21}))
        42
    """

    _entered: contextlib.ExitStack | None = None

    def __enter__(self: _S) -> _S:
        if self._entered is not None:
            raise RuntimeError(
                "Session context managers are not re-entrant. Use `Session.as_default()` to make "
                "the session the default in more than one block."
            )
        self._entered = contextlib.ExitStack()
        self._entered.enter_context(self._graph.as_default())
        self._entered.enter_context(self.as_default())
        return self

    def __exit__(self, *exception: Any) -> None:
        entered, self._entered = self._entered, None
        try:
            if entered is not None:
                entered.close()
        finally:
            self.close()

    @staticmethod
    def reset(target: str, containers: Sequence[str] | None = None, config: Any = None) -> None:
        """Clears a remote target's containers, or closes every local session.

        Args:
            target: A server's address, or empty for this process.
            containers: The names of those to clear on the server. By default, its default one.
            config: A `ConfigProto` for reaching it.
        """
        if target:
            execution.RemoteSession.reset(target, containers, config)
            return
        for session in list(_open_sessions):
            if not session._target:
                session.close()


class InteractiveSession(BaseSession):
    """A session that is the default one from its construction until `close`.

    It warns if another is still open.

    Args:
        target, graph, config: As for `Session`.
    """

    def __init__(self, target: str = "", graph: tf.Graph | None = None, config: Any = None) -> None:
        if config is None:
            config = tf.compat.v1.ConfigProto()
            config.gpu_options.allow_growth = True
        if isinstance(config, tf.compat.v1.ConfigProto):
            config.graph_options.place_pruned_graph = True
        super().__init__(target, graph, config)
        if _unclosed_interactive:
            warnings.warn(
                "An interactive session is already active, and holds on to its memory. Call its "
                "close() before opening another.",
                stacklevel=2,
            )
        _unclosed_interactive.add(self)
        self._defaults = contextlib.ExitStack()
        if graph is not None:
            self._defaults.enter_context(graph.as_default())
        self._defaults.enter_context(self.as_default())

    def close(self) -> None:
        super().close()
        _unclosed_interactive.discard(self)
        with execution.unnested_defaults():
            self._defaults.close()


def local_engine(session: Any) -> Engine | None:
    """The engine of one of our open, local sessions, unless its `run` has been replaced."""
    if getattr(getattr(session, "run", None), "__func__", None) is BaseSession.run:
        return session._engine
    return None
