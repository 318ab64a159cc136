"""Sessions that initialise or restore the model, call hooks, and recover from preemption."""

from __future__ import annotations

import contextlib
import inspect
import math
import weakref
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any, TypeVar

import tensorflow as tf

from compat.runtime.internals import execution
from compat.runtime.logs import logger
from compat.train.hooks.checkpoint_saver import CheckpointSaverHook
from compat.train.loop.graph_stepper import GraphStepper
from compat.train.loop.hook_loop import HookLoop
from compat.train.native.stepper import NativeStepper
from compat.train.sessions.creators import ChiefSessionCreator, _ScaffoldCreator
from compat.train.sessions.native_creator import NativeSessionCreator
from compat.train.sessions.termination import TerminationGuard

_M = TypeVar("_M", bound="_MonitoredSession")

_PREEMPTION = (tf.errors.AbortedError, tf.errors.UnavailableError)
_END_OF_INPUT = (tf.errors.OutOfRangeError, StopIteration)
_HOOK_METHODS = ("begin", "after_create_session", "before_run", "after_run", "end")

_changed_in_end: weakref.WeakSet[Any] = weakref.WeakSet()
_savers_of: weakref.WeakKeyDictionary[Any, list[CheckpointSaverHook]] = weakref.WeakKeyDictionary()


def save_after_end(session: Any) -> None:
    """For a hook whose `end` has changed the weights: has them saved once all hooks have ended."""
    _changed_in_end.add(session)


def save_now(session: Any, *, changed: bool) -> bool:
    """For a hook that is about to read the newest checkpoint: has the present step saved.

    `changed` says that the weights may differ from those of an earlier save at this step. Returns
    whether a listener asks to stop.
    """
    stop = False
    for saver in _savers_of.get(session, ()):
        step = session.run(saver._global_step_tensor)
        if changed or step != saver._timer.last_triggered_step():
            saver._timer.update_last_triggered_step(step)
            stop |= saver._save(session, step)
    return stop


class _GraphScopes:
    """With a real graph, hooks are called in whatever context the program is in."""

    _unchanged = contextlib.nullcontext()

    def begin(self, hook: Any) -> None:
        hook.begin()

    def __call__(self, hook: Any) -> contextlib.AbstractContextManager[None]:
        return self._unchanged


class _MonitoredSession:
    class StepContext:
        """What `run_step_fn` gives its function."""

        def __init__(self, session: Any, run_with_hooks_fn: Callable[..., Any]) -> None:
            self._session = session
            self._run_with_hooks_fn = run_with_hooks_fn

        @property
        def session(self) -> Any:
            """The underlying session. Runs made through it involve no hooks."""
            return self._session

        def run_with_hooks(self, *args: Any, **kwargs: Any) -> Any:
            return self._run_with_hooks_fn(*args, **kwargs)

        def request_stop(self) -> None:
            """Leaves the function and the session's `with` block, by raising `StopIteration`."""
            raise StopIteration("step_fn has requested the iterations to stop.")

    def __init__(
        self,
        session_creator: Any,
        hooks: Iterable[Any] | None,
        should_recover: bool,
        stop_grace_period_secs: float = 120,
    ) -> None:
        self._hooks = checked_hooks(hooks)
        self._creator: Any = session_creator or ChiefSessionCreator()
        if isinstance(self._creator, _ScaffoldCreator) and tf.executing_eagerly():
            self._creator = NativeSessionCreator(self._creator, self._hooks)
        native = isinstance(self._creator, NativeSessionCreator)
        self._scope: Any = self._creator.scopes if native else _GraphScopes()
        self._stepper = NativeStepper if native else GraphStepper
        self._recoverable = _PREEMPTION if should_recover else ()
        self._grace_secs = stop_grace_period_secs
        self._savers = [hook for hook in self._hooks if isinstance(hook, CheckpointSaverHook)]
        self._guard = TerminationGuard(self._save_now)
        self._raw: Any = None
        self._coord: Any = None
        self._loop: HookLoop | None = None
        self._cleanup = contextlib.ExitStack()

        graph = self._creator.graph if native else tf.compat.v1.get_default_graph()
        with contextlib.ExitStack() as cleanup:
            if not graph.finalized:
                cleanup.callback(execution.unfinalize, graph)
            for saver in self._savers:
                cleanup.callback(saver._release_directory)
            for hook in self._hooks:
                self._scope.begin(hook)
            self._connect()
            if self._savers:
                self._guard.install()
                cleanup.callback(self._guard.uninstall)
            self._cleanup = cleanup.pop_all()

    @property
    def graph(self) -> tf.Graph | None:
        """The session's graph, or None once it is closed."""
        return None if self._raw is None else self._raw.graph

    def run(
        self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None
    ) -> Any:
        """Runs one step with the hooks.

        Args:
            fetches: As for `Session.run`. In eager mode, the step: a callable or a `tf.function`.
            feed_dict: As for `Session.run`. In eager mode, the step's keyword arguments, or values
                for what `feedable` has declared.
            options, run_metadata: As for `Session.run`.

        Returns:
            The values of `fetches`, or what the step returned.
        """
        return self._attempt(HookLoop.run, fetches, feed_dict, options, run_metadata)

    def run_step_fn(self, step_fn: Callable[..., Any]) -> Any:
        """Calls a function that may make several runs, anew if the session is preempted.

        Args:
            step_fn: Takes one parameter, named `step_context`, which is a `StepContext`.

        Returns:
            What `step_fn` returned.

        Raises:
            ValueError: `step_fn` has other parameters.
        """
        parameters = list(inspect.signature(step_fn).parameters)
        if parameters != ["step_context"]:
            raise ValueError(
                f"step_fn must have one parameter, named step_context, but has {parameters}."
            )
        return self._attempt(lambda loop: step_fn(self.StepContext(loop.stepper.session, loop.run)))

    def run_until_stop(self, fetches: Any, max_runs: int | None = None) -> Any:
        """Runs `fetches` until `should_stop()`, the end of the input, or `max_runs` runs.

        The same as calling `run` in a loop, but faster while only built-in hooks are watching,
        since they are not called between the steps at which they act. A subclass that overrides
        `before_run` or `after_run` sees every step.

        Args:
            fetches: As for `run`.
            max_runs: None sets no limit.

        Returns:
            The values of the last run that finished, or None.
        """
        values, left = None, math.inf if max_runs is None else max_runs

        def paused() -> bool:
            return self._guard.pending or self._coord.should_stop()

        def advance(loop: HookLoop) -> None:
            nonlocal values, left
            burst = loop.run_while_asleep(fetches, left, paused)
            values, left = burst.values, left - burst.runs
            if burst.error is not None:
                raise burst.error

        try:
            while left > 0 and not self.should_stop():
                self._attempt(advance)
        except _END_OF_INPUT as error:
            if type(error) not in _END_OF_INPUT or self._loop is None:
                raise
            self._loop.stop_requested = True
        return values

    def should_stop(self) -> bool:
        """True once a hook or the coordinator has asked to stop, or the session has closed."""
        if self._loop is None or self._loop.stop_requested:
            return True
        if not self._coord.should_stop():
            return False
        try:
            self._coord.raise_requested_exception()
        except self._recoverable as error:
            self._recover(error)
            return False
        except Exception:
            if not self._recoverable:
                raise
        return True

    def close(self) -> None:
        """Calls the hooks' `end`, stops the coordinator's threads and closes the session."""
        self._close(call_end=True)

    def __enter__(self: _M) -> _M:
        return self

    def __exit__(self, cls: Any, error: Any, traceback: Any) -> bool:
        clean = cls is None or cls in _END_OF_INPUT
        self._close(call_end=clean)
        return clean

    def _attempt(self, action: Callable[..., Any], *arguments: Any) -> Any:
        """Calls `action(loop, *arguments)`, on a new session each time that one is preempted."""
        while True:
            if self._loop is None:
                raise AttributeError(
                    "The monitored session is closed, so it has nothing to run on."
                )
            try:
                with self._guard:
                    return action(self._loop, *arguments)
            except self._recoverable as error:
                self._recover(error)
            except Exception:
                # A preempted input thread shows up here as another error, such as a closed queue.
                try:
                    self._coord.raise_requested_exception()
                except self._recoverable as cause:
                    self._recover(cause)
                    continue
                except Exception:
                    pass  # `close` raises it
                raise

    def _connect(self) -> None:
        for saver in self._savers:
            saver._await_save()
        while True:
            try:
                self._raw = self._creator.create_session()
                if self._savers:
                    _savers_of[self._raw] = self._savers
                self._coord = tf.train.Coordinator(clean_stop_exception_types=[])
                if self._raw.graph.get_collection(tf.compat.v1.GraphKeys.QUEUE_RUNNERS):
                    with self._raw.graph.as_default():
                        tf.compat.v1.train.start_queue_runners(self._raw, self._coord)
                for hook in self._hooks:
                    with self._scope(hook):
                        hook.after_create_session(self._raw, self._coord)
                self._loop = HookLoop(self._stepper(self._raw), self._hooks, self._scope)
                return
            except BaseException as error:
                with contextlib.suppress(Exception):
                    self._disconnect()
                if not isinstance(error, self._recoverable):
                    raise
                logger.info("The session could not be created, and is tried again: %s", error)

    def _recover(self, error: Exception) -> None:
        logger.info("The session was preempted, and a new one is being created: %s", error)
        self._disconnect()
        self._connect()

    def _disconnect(self) -> None:
        raw, coord, loop = self._raw, self._coord, self._loop
        self._raw = self._loop = None
        if loop is not None:
            loop.settle()
        if raw is None:
            return
        if self._savers:
            _savers_of.pop(raw, None)
        try:
            with contextlib.suppress(*_PREEMPTION):
                coord.request_stop()
                coord.join(stop_grace_period_secs=self._grace_secs, ignore_live_threads=True)
        finally:
            with contextlib.suppress(*_PREEMPTION):
                raw.close()

    def _close(self, *, call_end: bool) -> None:
        with self._guard, self._cleanup:
            was_open = self._loop is not None
            try:
                if self._loop is not None:
                    self._loop.settle()
                for hook in self._hooks if call_end else ():
                    with self._scope(hook):
                        hook.end(self._raw)
                if call_end and self._raw in _changed_in_end:
                    for saver in self._savers:  # whose last checkpoint is from before that change
                        saver._save(self._raw, self._raw.run(saver._global_step_tensor))
                        saver._release_directory()
            finally:
                self._disconnect()
            if call_end and not was_open:
                raise RuntimeError("Session is already closed.")

    def _save_now(self) -> None:
        for saver in self._savers if self._loop is not None else ():
            saver._save_if_new(self._raw)

    # Programs reach the underlying session in these ways, as the original offered no public one.

    def _tf_sess(self) -> Any:
        return self._raw

    def _is_closed(self) -> bool:
        return self._raw is None

    @property
    def _coordinated_creator(self) -> Any:
        return SimpleNamespace(tf_sess=self._raw, coord=self._coord)

    @property
    def _sess(self) -> Any:
        layer = self._raw
        for _ in range(0 if layer is None else 3 if self._recoverable else 2):
            layer = SimpleNamespace(_sess=layer, run=self.run, graph=self.graph)
        return layer


class MonitoredSession(_MonitoredSession):
    """A session with hooks, which starts again after `AbortedError` or `UnavailableError`.

    Constructing it calls each hook's `begin`, finalises the graph, creates the session, starts the
    queue runners and calls `after_create_session`. Its `with` block ends quietly when the input
    runs out. It is not a `Session`, and never the default one.

    Opened in eager mode, it runs native steps: callables and `tf.function`s.

    Args:
        session_creator: Makes each session. By default, a `ChiefSessionCreator`.
        hooks: A list of `SessionRunHook`s.
        stop_grace_period_secs: How long closing waits for the coordinator's threads.

    Raises:
        TypeError: `hooks` is not a list of hooks.
    """

    def __init__(
        self,
        session_creator: Any = None,
        hooks: Iterable[Any] | None = None,
        stop_grace_period_secs: float = 120,
    ) -> None:
        super().__init__(session_creator, hooks, True, stop_grace_period_secs)


class SingularMonitoredSession(_MonitoredSession):
    """A monitored session that does not recover, and so can hand out its one `Session`.

    Args:
        hooks, stop_grace_period_secs: As for `MonitoredSession`.
        scaffold, master, config, checkpoint_dir, checkpoint_filename_with_path: As for
            `ChiefSessionCreator`.
    """

    def __init__(
        self,
        hooks: Iterable[Any] | None = None,
        scaffold: Any = None,
        master: str = "",
        config: Any = None,
        checkpoint_dir: Any = None,
        stop_grace_period_secs: float = 120,
        checkpoint_filename_with_path: Any = None,
    ) -> None:
        creator = ChiefSessionCreator(
            scaffold, master, config, checkpoint_dir, checkpoint_filename_with_path
        )
        super().__init__(creator, hooks, False, stop_grace_period_secs)

    def raw_session(self) -> Any:
        """Returns the session under the hooks, or None once it is closed."""
        return self._raw


def checked_hooks(hooks: Iterable[Any] | None) -> list[Any]:
    if hasattr(hooks, "before_run"):
        raise TypeError(f"hooks must be a list, such as hooks=[{type(hooks).__name__}(...)].")
    listed = list(hooks or ())
    for hook in listed:
        if isinstance(hook, type) or not all(hasattr(hook, name) for name in _HOOK_METHODS):
            raise TypeError(
                f"All hooks must be SessionRunHook instances, but got {hook!r}. To use a Keras "
                "or Paddle-style callback, wrap it in compat.callbacks.as_hook."
            )
    return listed
