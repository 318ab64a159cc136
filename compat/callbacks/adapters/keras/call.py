"""Gets between Keras's loop and its steps, and learns of errors, which Keras does not report."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from types import FrameType
from typing import Any, Protocol

import keras
import numpy as np
import tensorflow as tf

from compat._types import Nest
from compat.callbacks.adapters.guest import Batch, InputEnded
from compat.callbacks.adapters.keras.back_ends import LossStep
from compat.callbacks.adapters.keras.steps import step_function
from compat.callbacks.data import size_of
from compat.callbacks.network.taps import Patch
from compat.runtime.internals import callbacks as internals
from compat.runtime.internals.keras3 import loops

_END_OF_INPUT = (StopIteration, tf.errors.OutOfRangeError)


def find_call() -> tuple[keras.callbacks.CallbackList | None, FrameType | None]:
    """The `CallbackList` that is firing, and the frame of Keras's loop, past any `_Watch`."""
    return loops.find_call(go_between=__name__)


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
            (callback_list, e, self._watched(e, getattr(callback_list, e))) for e in loops.EVENTS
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
        harmless = _END_OF_INPUT if "batch" in event else ()

        def watched(*args: Any, **kwargs: Any) -> None:
            try:
                fire(*args, **kwargs)
            except harmless:
                raise
            except BaseException:
                _call_all(self._releases)
                raise

        return watched


class Host(Protocol):
    """What a `Gate` needs of the callbacks that have placed it."""

    def admit(self, batch: Nest | None) -> frozenset[str]:
        """Announces the step, if that is still to do, and returns the names that are wanted."""

    def take(self, values: dict[str, Any]) -> None: ...

    def may_fuse(self, steps: int) -> bool:
        """Whether so many steps may pass as one."""

    def end_single(self, logs: dict[str, Any]) -> bool:
        """Ends a step that was taken by itself in place of a group. Returns whether to stop."""

    def release(self) -> None: ...


class Gate:
    """Stands in for `model.train_function`, or its like, for one call.

    It leaves before the step starts, so the model is its own again whatever happens next.
    """

    def __init__(self, model: keras.Model, kind: str, loop: FrameType, sized: bool) -> None:
        self.hosts: list[Host] = []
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

    def __call__(self, *arguments: Any) -> Any:
        self.leave()
        if not loops.called_by(self.loop):  # that loop failed in reading its input
            return self._own(*arguments)
        try:
            return self._pass(*arguments)
        except InputEnded:
            raise StopIteration from None
        except _END_OF_INPUT:
            raise
        except BaseException:
            _call_all([host.release for host in self.hosts])
            raise

    def _pass(self, *arguments: Any) -> Any:
        (source,) = arguments
        if self._kind == "predict":
            return self._step(source)
        group = self._model.steps_per_execution
        if group == 1:
            return self._step([self._next(source, self._sized)])
        willing = [host.may_fuse(group) for host in self.hosts]
        if all(willing):
            return self._own(source)
        return self._singly(source, group)

    def _step(self, data: list[Nest]) -> Any:
        wanted = frozenset[str]().union(*(host.admit(data[0]) for host in self.hosts))
        result, values = step_function(self._model, self._kind, wanted)(data)
        for host in self.hosts:
            host.take(values)
        return result

    def _singly(self, source: tf.data.Iterator, group: int) -> dict[str, Any]:
        """Takes the steps of a group in which some hook wakes."""
        logs = None
        for _ in range(group):
            try:
                logs = self._step([self._next(source, sized=False)])
            except (StopIteration, InputEnded):
                if logs is None:
                    raise
                break
            numbers = tf.nest.map_structure(_as_number, logs)
            stops = [host.end_single(numbers) for host in self.hosts]
            if any(stops):
                break
        return logs or {}

    @staticmethod
    def _next(iterator: tf.data.Iterator, sized: bool) -> Nest:
        if sized:
            return internals.next_batch(iterator)
        # Slower, but it finds the end without TensorFlow logging an error.
        optional = iterator.get_next_as_optional()
        if not optional.has_value():
            raise StopIteration
        return optional.get_value()


class ForeignGate(Gate):
    """For the JAX and PyTorch back ends, whose loops read the batch themselves."""

    def step_for(self, wanted: frozenset[str]) -> LossStep | None:
        scored = self._kind != "predict" and "loss" in wanted
        return LossStep.of(self._model, self._kind, self._own) if scored else None

    def _pass(self, *arguments: Any) -> Any:
        step = self.step_for(frozenset[str]().union(*(host.admit(None) for host in self.hosts)))
        result, values = (self._own(*arguments), {}) if step is None else step(*arguments)
        for host in self.hosts:
            host.take(values)
        return result


def _as_number(value: tf.Tensor) -> float | np.ndarray:
    array = np.asarray(value)
    return array if array.ndim else float(array)


def parts_of(batch: Nest) -> Batch:
    """With the replicas' shares put together again."""

    def whole(leaf: Any) -> Any:
        if isinstance(leaf, tf.distribute.DistributedValues):
            return tf.concat(list(leaf.values), 0)
        return None if isinstance(leaf, tf.experimental.Optional) else leaf

    batch = tf.nest.map_structure(whole, batch)
    if isinstance(batch, (tuple, list)) and len(batch) > 3:  # for a `train_step` of the user's own
        return batch, None, None
    return keras.utils.unpack_x_y_sample_weight(batch)


def rows_in(batch: Nest) -> int | None:
    first = tf.nest.flatten(batch)[0]
    parts = first.values if isinstance(first, tf.distribute.DistributedValues) else [first]
    return sum(size_of(part) or 0 for part in parts) or None


def _call_all(functions: list[Callable[[], None]]) -> None:
    with contextlib.ExitStack() as stack:
        for function in functions:
            stack.callback(function)
