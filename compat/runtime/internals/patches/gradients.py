"""Lets one function stand between a program and the gradients that it adds to a graph."""

from __future__ import annotations

import contextlib
import functools
import inspect
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import tensorflow as tf
from tensorflow.python.ops import gradients_util

Gradient: TypeAlias = tf.Tensor | tf.IndexedSlices | None
# From the gradients of the targets to those of the sources, as flat lists.
Differentiate = Callable[[list[Gradient]], list[Gradient]]
# Is given the targets, their gradients, the sources, and the way to differentiate.
Interceptor = Callable[[list[tf.Tensor], list[Gradient], list[Any], Differentiate], list[Gradient]]

_interceptor: Interceptor | None = None


class _Thread(threading.local):
    def __init__(self) -> None:
        self.interceptors: list[Interceptor | None] = []


_thread = _Thread()


def intercept(interceptor: Interceptor | None) -> None:
    """Has it serve `tf.gradients` and `GradientTape.gradient` in graphs that sessions run.

    It is not asked about the gradients that those take on their way, nor about those of
    TensorFlow's loss-scaling optimizer.
    """
    global _interceptor
    _interceptor = interceptor
    if interceptor is not None:
        _install()


@contextlib.contextmanager
def intercepting(interceptor: Interceptor | None) -> Iterator[None]:
    """Like `intercept`, for this thread and this block alone."""
    _install()
    _thread.interceptors.append(interceptor)
    try:
        yield
    finally:
        _thread.interceptors.pop()


@functools.cache
def _install() -> None:
    helper = gradients_util._GradientsHelper
    gradients_util._GradientsHelper = _intercepted(helper, "ys", "grad_ys", "xs")
    tape = tf.GradientTape
    tape.gradient = _intercepted(tape.gradient, "target", "output_gradients", "sources")
    scaling = tf.compat.v1.mixed_precision.MixedPrecisionLossScaleOptimizer
    scaling.compute_gradients = intercepting(None)(scaling.compute_gradients)


def _intercepted(
    today: Callable[..., Any], targets: str, seeds: str, sources: str
) -> Callable[..., Any]:
    signature = inspect.signature(today)

    @functools.wraps(today)
    def gradients(*args: Any, **kwargs: Any) -> Any:
        interceptor = _thread.interceptors[-1] if _thread.interceptors else _interceptor
        if interceptor is None or tf.compat.v1.executing_eagerly_outside_functions():
            return today(*args, **kwargs)
        given = signature.bind(*args, **kwargs).arguments
        ys = tf.nest.flatten(given[targets])
        starts = [None] * len(ys) if given.get(seeds) is None else tf.nest.flatten(given[seeds])
        structure = None

        def differentiate(new_starts: list[Gradient]) -> list[Gradient]:
            nonlocal structure
            changed = {} if new_starts is starts else {seeds: new_starts}
            structure = today(**{**given, **changed})
            return tf.nest.flatten(structure)

        with intercepting(None):
            results = interceptor(ys, starts, tf.nest.flatten(given[sources]), differentiate)
        return tf.nest.pack_sequence_as(structure, results)

    return gradients
