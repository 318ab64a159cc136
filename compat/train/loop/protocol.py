"""What a hook is, and what it exchanges with the loop."""

from __future__ import annotations

import abc
from typing import Any, NamedTuple

from compat.runtime.internals import training


class SessionRunArgs(NamedTuple):
    """What a hook adds to the coming run.

    Attributes:
        fetches: Anything that `Session.run` accepts. The values come back in `after_run`.
        feed_dict: Values to feed. Neither the caller nor another hook may feed the same key.
        options: A `RunOptions`. The largest timeout and trace level asked for apply.
    """

    fetches: Any
    feed_dict: Any = None
    options: Any = None


class SessionRunValues(NamedTuple):
    """What a run gave one hook. `results` has the structure of the fetches that it asked for."""

    results: Any
    options: Any
    run_metadata: Any


class SessionRunContext:
    """Tells hooks about one run, and takes their requests to stop.

    Args:
        original_args: What the caller passed to `run`.
        session: The session under the hooks.
    """

    _overrun = 0  # how many further runs an accelerator had taken before this one was looked at

    def __init__(self, original_args: SessionRunArgs, session: Any) -> None:
        self._original_args = original_args
        self._session = session
        self._stop_requested = False

    @property
    def original_args(self) -> SessionRunArgs:
        """The caller's own fetches and feeds."""
        return self._original_args

    @property
    def session(self) -> Any:
        """The underlying session. Runs made through it involve no hooks."""
        return self._session

    @property
    def stop_requested(self) -> bool:
        """Whether a hook has called `request_stop` in this run."""
        return self._stop_requested

    def request_stop(self) -> None:
        """Makes `should_stop()` true once every hook has seen the current step."""
        self._stop_requested = True


class SessionRunHook(metaclass=abc.ABCMeta):
    """Extends a training loop. Each method is called on every hook, in list order.

    Override the methods that you need. The same hook works on graph steps, on native steps and,
    through `compat.callbacks.as_keras_callback`, under Keras's `fit`.

    Examples:
        >>> from compat import train
        >>> class StopBelowOne(train.SessionRunHook):
        ...     def before_run(self, run_context):
        ...         return train.SessionRunArgs("loss")
        ...
        ...     def after_run(self, run_context, run_values):
        ...         if run_values.results < 1:
        ...             run_context.request_stop()
        >>> losses = iter([4.0, 2.0, 0.5, 0.25])
        >>> with train.MonitoredSession(hooks=[StopBelowOne()]) as session:
        ...     session.run_until_stop(lambda: {"loss": next(losses)})
        {'loss': 0.5}
    """

    def begin(self) -> None:
        """Called once, before the session exists. It is the last chance to add to the graph."""

    def after_create_session(self, session: Any, coord: Any) -> None:
        """Called once the variables are ready, and again for each session made by recovery.

        Args:
            session: The new session. Runs made through it involve no hooks.
            coord: The `tf.train.Coordinator` of its threads.
        """

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        """Called before each step.

        Args:
            run_context: The caller's arguments, the session, and the way to ask for a stop.

        Returns:
            What to add to the coming run, or None.
        """
        return None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        """Receives what `before_run` asked for, computed in the same step.

        Skipped when the step raises. A stop requested here ends the loop once the remaining
        hooks have seen this step.

        Args:
            run_context: The one that `before_run` was given.
            run_values: Its `results` are the values of this hook's fetches.
        """

    def end(self, session: Any) -> None:
        """Called before the session closes.

        Skipped after an exception, except `OutOfRangeError` and `StopIteration`, which mean that
        the input has run out.

        Args:
            session: The session, which can still run.
        """


SessionRunHook.register(training.StockHook)


def sees_steps(hook: Any) -> bool:
    """Whether the hook has a `before_run` or an `after_run` of its own."""
    return not (uses_methods_of(hook, SessionRunHook) or uses_methods_of(hook, training.StockHook))


def uses_methods_of(hook: Any, cls: Any) -> bool:
    return (
        getattr(hook.before_run, "__func__", None) is cls.before_run
        and getattr(hook.after_run, "__func__", None) is cls.after_run
    )
