"""Runs a `tf.function`'s traces without having it look for the right one on each call.

For a small step, that search takes longer than all that the loop and its hooks add.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable
from typing import Any

import tensorflow as tf

from compat.runtime import switches
from compat.runtime.internals import callbacks as internals
from compat.runtime.internals import execution

# Arguments of ever new shapes must not fill the memory. Those beyond this go the ordinary way.
MAX_SIGNATURES = 1024


class Traces:
    """The traces that one `tf.function` has run, by the signature of its arguments.

    The first call with a signature goes the ordinary way, inside `contexts`. Later ones go straight
    to the trace that it ran, so there is no second copy of the step or of its random state.
    """

    def __init__(self, *contexts: contextlib.AbstractContextManager[Any]) -> None:
        self._contexts = contexts
        self._on = switches.is_on("traces")
        # A trace, and where each of its inputs is among the arguments' tensors.
        self._known: dict[Hashable, tuple[Any, list[int]] | None] = {}

    def call(
        self,
        function: Any,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        ordinary: Callable[[], Any] | None = None,
    ) -> Any:
        """Returns `function(*args, **kwargs)`.

        `ordinary`, if given, makes that call in its own way. `function` may then be None.
        """
        tensors: list[Any] = []
        signature = None
        if self._on and function is not None and internals.calls_are_plain():
            signature = _signature((args, kwargs), tensors) if args or kwargs else ()
        if (known := self._known.get(signature)) is not None:
            trace, order = known
            return internals.call_trace(function, trace, [tensors[index] for index in order])
        with contextlib.ExitStack() as stack:
            for context in self._contexts:
                stack.enter_context(context)
            result = function(*args, **kwargs) if ordinary is None else ordinary()
            if signature is not None and signature not in self._known:
                places = {id(tensor): index for index, tensor in enumerate(tensors)}
                # A tensor that is given twice would hide the order of the trace's inputs.
                if len(places) == len(tensors) and len(self._known) < MAX_SIGNATURES:
                    self._known[signature] = _look_up(function, args, kwargs, places)
        return result


def _look_up(
    function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], places: dict[int, int]
) -> tuple[Any, list[int]] | None:
    trace, inputs = internals.trace_and_inputs(function, args, kwargs)
    if trace is None or any(id(tensor) not in places for tensor in inputs):
        return None
    return trace, [places[id(tensor)] for tensor in inputs]


def _signature(value: Any, tensors: list[Any]) -> Hashable | None:
    """The structure, dtypes and shapes, or None unless it is dense tensors in plain containers.

    Appends the tensors to `tensors`.
    """
    kind: Any = type(value)
    if kind is execution.EagerTensor:
        tensors.append(value)
        dtype, shape = internals.dtype_and_shape(value)
        return None if dtype in _OPAQUE else (dtype, shape)
    if value is None:
        return ()
    if kind is not tuple and kind is not list and kind is not dict:
        return None
    keys = tuple(value) if kind is dict else ()
    parts = [_signature(part, tensors) for part in (value.values() if keys else value)]
    return None if None in parts else (kind, keys, *parts)


# Their dtype and shape do not say what they hold.
_OPAQUE = (tf.resource.as_datatype_enum, tf.variant.as_datatype_enum)
