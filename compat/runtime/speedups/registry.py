"""Registers functions with the eager runtime, and lets later sessions use them again.

Each call of `Estimator.train` builds the same graph in a new session. Optimizing and instantiating
its functions again would take longer than a hundred small steps do.
"""

from __future__ import annotations

import atexit
import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable

from compat.runtime.internals import execution
from compat.runtime.internals.op_defs import FunctionDef
from compat.runtime.state.functions import Registration, has_stateless_kernels

# Functions outlive their session only up to these limits.
MAX_KEPT = 48
MAX_KEPT_BYTES = 4 << 20
_MAX_REMEMBERED = 512

# Names of containers that closed sessions have left empty. Under the same name, the same graph
# gives the same functions.
empty_containers: list[str] = []

_lock = threading.RLock()
_seen: OrderedDict[Hashable, None] = OrderedDict()
_kept: OrderedDict[Hashable, tuple[Registration, int]] = OrderedDict()


def register(definition: FunctionDef, make: Callable[[FunctionDef], Registration]) -> Registration:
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


def _digest(definition: FunctionDef) -> bytes:
    name, definition.signature.name = definition.signature.name, ""
    serialized = definition.SerializeToString(deterministic=True)
    definition.signature.name = name
    return hashlib.sha256(serialized).digest()
