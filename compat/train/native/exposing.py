"""`expose`: makes a tensor inside a native step available to hooks by name.

In a `tf.function` the tensor is assigned to a variable that belongs to the trace. The assignment
shares the tensor's buffer, so nothing is copied or retraced, whatever the hooks go on to ask for.
"""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, TypeVar

import tensorflow as tf

from compat.runtime.internals import execution, training
from compat.runtime.state.functions import unique_name

_T = TypeVar("_T")

_slots: dict[str, weakref.WeakSet[_Slot]] = defaultdict(weakref.WeakSet)
_current = threading.local()


def expose(name: str, tensor: _T) -> _T:
    """Lets hooks fetch `tensor` as `name`, from the step that computes it. Returns `tensor`.

    It works eagerly and at any depth of `tf.function`, and does nothing outside a session's step.
    While a TF1 graph is being built, it gives the tensor that name in the graph.
    """
    if not isinstance(name, str) or not name:
        raise TypeError(f"expose takes a name and then a tensor, but the name is {name!r}.")
    name = name.removesuffix(":0")
    if tf.executing_eagerly():
        values = getattr(_current, "values", None)
        if values is not None:
            values[name] = tf.convert_to_tensor(tensor)
    elif tf.inside_function():
        _Slot(name, tf.convert_to_tensor(tensor))
    else:
        with tf.compat.v1.get_default_graph().name_scope(None):
            tf.identity(tensor, name=name)
    return tensor


class _Slot:
    def __init__(self, name: str, tensor: tf.Tensor) -> None:
        graph = tf.compat.v1.get_default_graph()
        if training.is_compiled_by_xla(graph) and not tensor.shape.is_fully_defined():
            raise ValueError(
                f"Under XLA, expose needs a static shape, but {name!r} has shape {tensor.shape}. "
                "Return it in the step's dictionary instead."
            )
        self.dtype = tensor.dtype
        on_host = (
            tf.device("/device:CPU:0") if self.dtype == tf.string else contextlib.nullcontext()
        )
        with tf.init_scope(), on_host:
            self.handle = tf.raw_ops.VarHandleOp(
                dtype=self.dtype, shape=tensor.shape, shared_name=unique_name("exposed")
            )
            weakref.finalize(self, _free, tf.identity(self.handle)).atexit = False
        tf.raw_ops.AssignVariableOp(resource=self.handle, value=tensor)
        # Every function that captures the handle keeps it alive, and the handle keeps this.
        self.handle._compat_slot = self
        _slots[name].add(self)


def _free(handle: Any) -> None:
    with execution.eager_mode():
        tf.raw_ops.DestroyResourceOp(resource=handle, ignore_lookup_error=True)


class Exposed:
    """What one step exposes, while it runs in a `with` block and afterwards.

    `wanted` names the values that will be read. None stands for all that the step offers.
    """

    def __init__(self, wanted: Iterable[str] | None = ()) -> None:
        self._values: dict[str, Any] = {}
        # Cleared, so that a value from an earlier step cannot pass for this one's.
        for name in list(_slots) if wanted is None else wanted:
            for slot in list(_slots.get(name, ())):
                _free(slot.handle)

    def __enter__(self) -> None:
        self._outer = getattr(_current, "values", None)
        _current.values = self._values

    def __exit__(self, *exception: Any) -> None:
        _current.values = self._outer

    def get(self, name: str) -> Any:
        """The tensor, or None."""
        if name in self._values:
            return self._values[name]
        for slot in list(_slots.get(name, ())):
            with contextlib.suppress(tf.errors.FailedPreconditionError, tf.errors.NotFoundError):
                return tf.raw_ops.ReadVariableOp(resource=slot.handle, dtype=slot.dtype)
        return None

    def names(self) -> list[str]:
        return [name for name in {*self._values, *_slots} if self.get(name) is not None]
