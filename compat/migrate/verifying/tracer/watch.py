"""Puts the recorder between a program and TensorFlow.

Only what the program can see is recorded. The runs that savers, scaffolds and built-in hooks make
for themselves differ between implementations.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import tensorflow as tf

from . import models, training
from .calls import around, is_library, program_is_calling
from .log import Log, named
from .sessions import Sessions

_HOOK_METHODS = ("begin", "after_create_session", "before_run", "after_run", "end")


def install(log: Log, settings: dict[str, Any]) -> Callable[[], None]:
    """Returns what to call when the program has ended."""
    sessions = Sessions(log, settings["weights"])
    modes: list[str] = []  # The Estimator methods that are running, innermost last.
    _watch_sessions(log, sessions, modes)
    own_loop = training.watch(sessions, modes)
    _watch_monitored_sessions(log, sessions, modes, in_estimators=not own_loop)
    _watch_inputs_and_outputs(log, sessions)
    if hasattr(tf, "estimator"):
        _watch_estimators(log, modes)
    models.watch(log)
    return sessions.finish


def _watch_sessions(log: Log, sessions: Sessions, modes: list[str]) -> None:
    @around(tf.compat.v1.Session, "run")
    def run(
        plain: Callable[..., Any],
        session: tf.compat.v1.Session,
        fetches: object,
        *args: Any,
        **kwargs: Any,
    ) -> object:
        if not log.listening:
            return plain(session, fetches, *args, **kwargs)
        plan, own = sessions.plan(session.graph, fetches), program_is_calling()
        if own and plan.loss is not None:
            results, loss = plain(session, [fetches, plan.loss], *args, **kwargs)
        else:
            results, loss = plain(session, fetches, *args, **kwargs), None
        if plan.initialises:
            sessions.share_initial_weights(session, plan)
        if own:
            values = sessions.values(plan, fetches, results)
            races = sessions.races(plan, fetches, plan.loss)
            sessions.record(session, plan, values, loss, races, loss_is_added=True)
        return results

    @around(tf.compat.v1.Session, "close")
    def close(plain: Callable[..., Any], session: tf.compat.v1.Session) -> None:
        sessions.record_variables(session)
        plain(session)

    @around(tf.compat.v1.train.Optimizer, "compute_gradients")
    def compute_gradients(
        plain: Callable[..., Any],
        optimizer: tf.compat.v1.train.Optimizer,
        loss: tf.Tensor,
        *args: Any,
        **kwargs: Any,
    ) -> list[tuple[tf.Tensor | None, tf.Variable]]:
        gradients = plain(optimizer, loss, *args, **kwargs)
        sessions.note_loss(loss, gradients)
        if not modes:  # A `model_fn` may build its optimizer in every mode.
            log.write("would train")
        return gradients


def _watch_monitored_sessions(
    log: Log, sessions: Sessions, modes: list[str], *, in_estimators: bool
) -> None:
    class Recorder(tf.compat.v1.train.SessionRunHook):
        """The last hook, which asks for the caller's own fetches again."""

        def __init__(self, in_estimator: bool) -> None:
            self._in_estimator = in_estimator

        def before_run(
            self, context: tf.compat.v1.train.SessionRunContext
        ) -> tf.compat.v1.train.SessionRunArgs:
            fetches = context.original_args.fetches
            self._plan = sessions.plan(context.session.graph, fetches)
            if self._in_estimator:  # It runs the train op and then the loss.
                return tf.compat.v1.train.SessionRunArgs({"loss": fetches[-1]})
            loss = {} if self._plan.loss is None else {"loss": self._plan.loss}
            return tf.compat.v1.train.SessionRunArgs(dict(loss, own=fetches))

        def after_run(
            self,
            context: tf.compat.v1.train.SessionRunContext,
            run_values: tf.compat.v1.train.SessionRunValues,
        ) -> None:
            results, fetches = run_values.results, context.original_args.fetches
            values = sessions.values(self._plan, fetches, results.get("own"))
            loss = fetches[-1] if self._in_estimator else self._plan.loss
            races = sessions.races(self._plan, fetches, loss)
            sessions.record(
                context.session,
                self._plan,
                values,
                results.get("loss"),
                races,
                loss_is_added=not self._in_estimator,
            )

    @around(tf.compat.v1.train.MonitoredSession.__mro__[1], "__init__")
    def init(
        plain: Callable[..., Any],
        session: tf.compat.v1.train.MonitoredSession,
        creator: object,
        hooks: Iterable[tf.compat.v1.train.SessionRunHook] | None,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        if not hasattr(hooks, "before_run") and not tf.executing_eagerly():
            hooks = list(hooks or ())
            for hook in hooks:
                _watch_hook(log, sessions, hook)
            if not modes or (in_estimators and modes[-1] == "train"):
                hooks.append(Recorder(bool(modes)))
        plain(session, creator, hooks, *args, **kwargs)


def _watch_hook(log: Log, sessions: Sessions, hook: tf.compat.v1.train.SessionRunHook) -> None:
    """Records calls of the methods that the program wrote, and what they were given."""
    asked: list[Any] = [None]

    def watched(name: str, plain: Callable[..., Any]) -> Callable[..., Any]:
        def method(*args: Any, **kwargs: Any) -> object:
            values, races = [], {}
            if name == "after_run" and len(args) == 2 and asked[0] is not None:
                context, results = args[0], args[1].results
                both = [context.original_args.fetches, asked[0]]
                plan = sessions.plan(context.session.graph, both)
                values = sessions.values(plan, asked[0], results)
                races = sessions.races(plan, asked[0])
            log.write("hook", values, what=f"{type(hook).__name__}.{name}", races=races)
            result = plain(*args, **kwargs)
            if name == "before_run":
                asked[0] = getattr(result, "fetches", None)
            return result

        return method

    for name in _HOOK_METHODS if hasattr(hook, "__dict__") else ():
        owner = next((cls for cls in type(hook).__mro__ if name in vars(cls)), None)
        if owner and not is_library(owner.__module__) and name not in vars(hook):
            setattr(hook, name, watched(name, getattr(hook, name)))


def _watch_estimators(log: Log, modes: list[str]) -> None:
    @contextlib.contextmanager
    def mode(name: str) -> Iterator[None]:
        modes.append(name)
        try:
            yield
        finally:
            modes.pop()

    @around(tf.estimator.Estimator, "train")
    def train(plain: Callable[..., Any], *args: Any, **kwargs: Any) -> object:
        log.write("would train")
        with mode("train"):
            return plain(*args, **kwargs)

    @around(tf.estimator.Estimator, "evaluate")
    def evaluate(plain: Callable[..., Any], *args: Any, **kwargs: Any) -> object:
        with mode("evaluate"):
            metrics = plain(*args, **kwargs)
        numbers = [leaf for leaf in named(metrics) if not isinstance(leaf[1], bytes)]
        log.write("metrics", numbers)
        return metrics

    @around(tf.estimator.Estimator, "predict")
    def predict(plain: Callable[..., Any], *args: Any, **kwargs: Any) -> Iterator[Any]:
        end = object()
        with contextlib.closing(plain(*args, **kwargs)) as predictions:
            while True:
                with mode("predict"):
                    prediction = next(predictions, end)
                if prediction is end:
                    return
                log.write("prediction", named(prediction))
                yield prediction


def _watch_inputs_and_outputs(log: Log, sessions: Sessions) -> None:
    """Notes what may make one run differ from the next."""

    @around(tf.compat.v2.data.Dataset, "shuffle")
    def shuffle(plain: Callable[..., Any], *args: Any, **kwargs: Any) -> tf.data.Dataset:
        seeds = (*args[2:3], kwargs.get("seed"), tf.compat.v1.get_default_graph().seed)
        if all(seed is None for seed in seeds):
            sessions.note_unseeded(["Dataset.shuffle"])
        return plain(*args, **kwargs)

    @around(tf.compat.v1.train.Saver, "save")
    def save(plain: Callable[..., Any], *args: Any, **kwargs: Any) -> str | None:
        path = plain(*args, **kwargs)
        if isinstance(path, str):
            log.write("saved", names=[os.path.dirname(os.path.realpath(path))])
        return path
