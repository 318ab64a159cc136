"""`expose`: makes a tensor inside a native step available to hooks by name.

In a `tf.function` the tensor is assigned to a variable that belongs to the trace. The assignment
shares the tensor's buffer, so nothing is copied or retraced, whatever the hooks go on to ask for.
"""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import tensorflow as tf

from compat.runtime.internals import execution, training
from compat.runtime.state.functions import unique_name

_T = TypeVar("_T")

_slots: dict[str, weakref.WeakSet[_Slot]] = defaultdict(weakref.WeakSet)
_current = threading.local()
# Names that XLA could not keep: a variable of its own cannot change its shape.
without_static_shape: set[str] = set()


def expose(name: str, tensor: _T) -> _T:
    """Lets hooks fetch `tensor` as `name`, from the step that computes it. Returns `tensor`.

    It works eagerly and at any depth of `tf.function`, and does nothing outside a session's step.
    While a TF1 graph is being built, it gives the tensor that name in the graph.

    Args:
        name: What hooks fetch, to which `:0` may be added.
        tensor: The value. Those of several replicas are joined by rows, or averaged if scalars.

    Raises:
        TypeError: `name` is not a string.
    """
    if not isinstance(name, str) or not name:
        raise TypeError(f"expose takes a name and then a tensor, but the name is {name!r}.")
    name = name.removesuffix(":0")
    graph, names, noted = getattr(_current, "collector", (None, (), None))
    if noted is not None and name in names and graph is tf.compat.v1.get_default_graph():
        noted[name] = tf.convert_to_tensor(tensor)
    elif tf.executing_eagerly():
        values = getattr(_current, "values", None)
        if values is not None and not _of_another_back_end(tensor):
            values[name] = tf.convert_to_tensor(tensor)
    elif tf.inside_function():
        value = tf.convert_to_tensor(tensor)
        compiled = training.is_compiled_by_xla(tf.compat.v1.get_default_graph())
        if compiled and not value.shape.is_fully_defined():
            without_static_shape.add(name)
        else:
            _Slot(name, value)
    else:
        with tf.compat.v1.get_default_graph().name_scope(None):
            tf.identity(tensor, name=name)
    return tensor


def _of_another_back_end(value: object) -> bool:
    return type(value).__module__.startswith(("jax", "torch"))


@contextlib.contextmanager
def collecting(names: Collection[str], noted: dict[Any, Any]) -> Iterator[None]:
    """Puts what this thread exposes under these names in `noted`, for the step to return.

    A tensor of a nested function is out of the step's reach, and takes the usual way.
    """
    outer = getattr(_current, "collector", (None, (), None))
    _current.collector = tf.compat.v1.get_default_graph(), names, noted
    try:
        yield
    finally:
        _current.collector = outer


def joined(parts: Sequence[tf.Tensor]) -> tf.Tensor:
    """The replicas' values as one: all their rows, the mean of floats, or else a stack."""
    if len(parts) == 1:
        return parts[0]
    if parts[0].shape.rank != 0:
        return tf.concat(list(parts), 0)
    return tf.reduce_mean(parts, 0) if parts[0].dtype.is_floating else tf.stack(parts)


class _Slot:
    def __init__(self, name: str, tensor: tf.Tensor) -> None:
        context = tf.distribute.get_replica_context()
        several = context is not None and context.num_replicas_in_sync > 1
        self.replica = (
            int(tf.get_static_value(context.replica_id_in_sync_group) or 0) if several else 0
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
        parts = {}
        for slot in list(_slots.get(name, ())):
            if slot.replica not in parts:
                with contextlib.suppress(
                    tf.errors.FailedPreconditionError, tf.errors.NotFoundError
                ):
                    parts[slot.replica] = tf.raw_ops.ReadVariableOp(
                        resource=slot.handle, dtype=slot.dtype
                    )
        return joined([parts[replica] for replica in sorted(parts)]) if parts else None

    def names(self) -> list[str]:
        return [name for name in {*self._values, *_slots} if self.get(name) is not None]
