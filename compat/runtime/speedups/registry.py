"""Registers functions with the eager runtime, and lets later sessions use them again.

Each call of `Estimator.train` builds the same graph in a new session. Optimizing and instantiating
its functions again would take longer than a hundred small steps do.
"""

from __future__ import annotations

import atexit
import functools
import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from compat.runtime.internals import execution

# Functions outlive their session only up to these limits.
MAX_KEPT = 48
MAX_KEPT_BYTES = 4 << 20
_MAX_REMEMBERED = 512

# Stateful ops that look their state up, or make it anew, at every call.
_STATE_ELSEWHERE = frozenset({
    "VarHandleOp", "VarIsInitializedOp", "ReadVariableOp", "VariableShape", "DestroyResourceOp",
    "AssignVariableOp", "AssignAddVariableOp", "AssignSubVariableOp",
    "IteratorFromStringHandleV2", "IteratorGetNext", "IteratorGetNextSync",
    "SaveV2", "RestoreV2", "MergeV2Checkpoints", "Assert", "CheckNumerics",
    "MakeIterator", "TensorDataset", "TensorSliceDataset", "BatchDatasetV2", "RepeatDataset",
    "CacheDataset", "TakeDataset", "SkipDataset", "PrefetchDataset", "OptionsDataset",
})  # fmt: skip
_VARIABLE_UPDATES = ("ResourceApply", "ResourceSparseApply", "ResourceScatter", "ResourceGather")


class Registration:
    """Keeps a definition in the runtime for as long as this object lives."""

    def __init__(self, definition: Any) -> None:
        execution.add_function(definition)
        self.name: str = definition.signature.name

    def __del__(self) -> None:
        # The interpreter may be shutting down, with the context and this module's globals gone.
        try:  # noqa: SIM105
            execution.remove_function(self.name)
        except Exception:
            pass


_lock = threading.RLock()
_seen: OrderedDict[Any, None] = OrderedDict()
_kept: OrderedDict[Any, tuple[Registration, int]] = OrderedDict()


def register(definition: Any, make: Callable[[Any], Any] = Registration) -> Any:
    """Returns `make(definition)`, or what it gave for one that differed in its name alone.

    A function is kept from its second appearance, so a program with one session keeps none.
    """
    size = definition.ByteSize()
    if size > MAX_KEPT_BYTES // 4 or not has_stateless_kernels(definition):
        return make(definition)
    key = make, _digest(definition)
    with _lock:
        registration, _ = _kept.pop(key, (None, 0))
        if registration is None or not execution.has_function(registration.name):
            registration = make(definition)
        if key in _seen:
            _kept[key] = registration, size
        _seen[key] = None
        _seen.move_to_end(key)
        if len(_seen) > _MAX_REMEMBERED:
            _seen.popitem(last=False)
        while len(_kept) > MAX_KEPT or sum(n for _, n in list(_kept.values())) > MAX_KEPT_BYTES:
            _kept.popitem(last=False)
    return registration


@atexit.register
def forget() -> None:
    """Frees the functions that no session is using."""
    with _lock:
        _seen.clear()
        _kept.clear()


def has_stateless_kernels(definition: Any) -> bool:
    """Whether an instance that has been called behaves like a new one."""
    types = {node.op for node in definition.node_def}
    return all(map(_is_stateless, types)) and not has_seeded_ops(definition)


def has_seeded_ops(definition: Any) -> bool:
    """Their kernels keep their place in a stream of numbers."""
    seeds = (node.attr for node in definition.node_def if "seed2" in node.attr)
    return any(attrs["seed"].i or attrs["seed2"].i for attrs in seeds)


@functools.lru_cache(maxsize=4096)
def _is_stateless(op_type: str) -> bool:
    signature = execution.op_def(op_type)
    if op_type in _STATE_ELSEWHERE:
        return True
    if signature is None or any(word in op_type for word in ("Dataset", "PyFunc", "Print")):
        return False
    if any("func" in attr.type or attr.name == "container" for attr in signature.attr):
        return False
    random = any(attr.name == "seed2" for attr in signature.attr)
    return not signature.is_stateful or random or op_type.startswith(_VARIABLE_UPDATES)


def _digest(definition: Any) -> bytes:
    name, definition.signature.name = definition.signature.name, ""
    serialized = definition.SerializeToString(deterministic=True)
    definition.signature.name = name
    return hashlib.sha256(serialized).digest()
