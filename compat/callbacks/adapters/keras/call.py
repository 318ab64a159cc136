"""Gets between Keras's loop and its steps, and learns of errors, which Keras does not report."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

import keras
import tensorflow as tf

from compat._types import Nest
from compat.callbacks.adapters.guest import InputEnded
from compat.callbacks.adapters.keras.steps import step_function
from compat.callbacks.data import size_of
from compat.callbacks.network.taps import Patch
from compat.runtime.internals import callbacks as internals

KERAS_EVENTS = [name for name in vars(keras.callbacks.Callback) if name.startswith("on_")]
_FIRING = {"set_model", *KERAS_EVENTS}


def find_call() -> tuple[Any, FrameType | None]:
    """The `CallbackList` that is firing, and the frame of Keras's loop if that is what fires it."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if frame.f_code.co_name in _FIRING and frame.f_back is not None:
            owner = frame.f_locals.get("self")
            if isinstance(owner, keras.callbacks.CallbackList):
                loop: Any = frame.f_back
                loop = loop.f_back if loop.f_globals is globals() else loop  # past a `_Watch`
                return owner, loop if loop.f_globals["__name__"].startswith("keras.") else None
        frame = frame.f_back
    return None, None


def batch_size_in(loop: FrameType) -> int | None:
    """The `batch_size` that Keras's loop was given, which it does not tell callbacks."""
    variables = loop.f_locals
    size = variables.get("batch_size")
    # Before Python 3.13 this is a copy that stays with the frame and holds the input pipeline too.
    # Left filled, it makes the loop stall on return about three times as often.
    if type(variables) is dict and variables is not loop.f_globals:
        variables.clear()
    return size


def watch_for_errors(
    callback_list: keras.callbacks.CallbackList, release: Callable[[], None]
) -> Callable[[], None]:
    """Has `release` called if any callback of the list raises. Returns what undoes this."""
    if "_compat_watch" not in vars(callback_list):
        _Watch(callback_list)
    return vars(callback_list)["_compat_watch"].add(release)


class _Watch:
    def __init__(self, callback_list: keras.callbacks.CallbackList) -> None:
        self._releases: list[Callable[[], None]] = []
        events = [
            (callback_list, e, self._watched(e, getattr(callback_list, e))) for e in KERAS_EVENTS
        ]
        self._patch = Patch([*events, (callback_list, "_compat_watch", self)])
        self._patch.__enter__()

    def add(self, release: Callable[[], None]) -> Callable[[], None]:
        def remove() -> None:
            self._releases.remove(release)
            if not self._releases:
                self._patch.__exit__()

        self._releases.append(release)
        return remove

    def _watched(self, event: str, fire: Callable[..., None]) -> Callable[..., None]:
        # From a batch event, Keras takes these to mean that the epoch is over, and goes on.
        harmless = (StopIteration, tf.errors.OutOfRangeError) if "batch" in event else ()

        def watched(*args: Any, **kwargs: Any) -> None:
            try:
                fire(*args, **kwargs)
            except harmless:
                raise
            except BaseException:
                _call_all(self._releases)
                raise

        return watched


class Gate:
    """Stands in for `model.train_function`, or its like, for one step.

    It leaves before the step starts, so the model is its own again whatever happens next. Each
    host in `hosts` has `admit(batch)`, which returns the names that it wants, `take` and `release`.
    """

    def __init__(self, model: keras.Model, kind: str, loop: FrameType, sized: bool) -> None:
        self.hosts: list[Any] = []
        self.loop = loop
        self._model, self._kind, self._sized = model, kind, sized
        self._attribute = f"{kind}_function"
        self._own = vars(model)[self._attribute]
        vars(model)[self._attribute] = self

    @classmethod
    def of(cls, model: keras.Model, kind: str, loop: FrameType, sized: bool) -> Gate:
        present = vars(model)[f"{kind}_function"]
        if isinstance(present, Gate):
            if present.loop is loop:
                return present
            present.leave()
        return cls(model, kind, loop, sized)

    def leave(self) -> None:
        if vars(self._model).get(self._attribute) is self:
            vars(self._model)[self._attribute] = self._own

    def __call__(self, source: tf.data.Iterator | list[Nest]) -> Nest:
        self.leave()
        if sys._getframe(1) is not self.loop:  # that loop failed in reading its input
            return self._own(source)
        try:
            data = source if self._kind == "predict" else [self._next(source)]
            wanted = frozenset().union(*(host.admit(data[0]) for host in self.hosts))
            result, values = step_function(self._model, self._kind, wanted)(data)
        except InputEnded:
            raise StopIteration from None
        except (StopIteration, tf.errors.OutOfRangeError):
            raise
        except BaseException:
            _call_all([host.release for host in self.hosts])
            raise
        for host in self.hosts:
            host.take(data[0], values)
        return result

    def _next(self, iterator: tf.data.Iterator) -> Nest:
        if self._sized:
            return internals.next_batch(iterator)
        # Slower, but it finds the end without TensorFlow logging an error.
        optional = iterator.get_next_as_optional()
        if not optional.has_value():
            raise StopIteration
        return optional.get_value()


def rows_in(batch: Nest) -> int | None:
    first = tf.nest.flatten(batch)[0]
    parts = first.values if isinstance(first, tf.distribute.DistributedValues) else [first]
    return sum(size_of(part) or 0 for part in parts) or None


def _call_all(functions: list[Callable[[], None]]) -> None:
    with contextlib.ExitStack() as stack:
        for function in functions:
            stack.callback(function)
