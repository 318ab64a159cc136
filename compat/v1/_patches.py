"""Gives TensorFlow's and Keras's own modules and classes the names that they have lost."""

import functools
from collections.abc import Iterable, Mapping
from types import ModuleType
from typing import Any

from compat.v1 import _finder, _namespace
from compat.v1._tables.schema import Missing, Patch, Row


def apply(patches: Iterable[Patch]) -> None:
    """Applies each patch as soon as its module is loaded, and loads none."""
    for patch in patches:
        _finder.after_import(patch.owner.partition(":")[0], functools.partial(_apply, patch))


def _apply(patch: Patch) -> None:
    owner = _namespace.load(patch.owner)
    for name, row in patch.wrap.items():
        setattr(owner, name, _namespace.load(row)(getattr(owner, name)))
    if isinstance(owner, ModuleType):
        if patch.add:
            _add_lazily(owner, patch.add)
        return
    for name, row in patch.add.items():
        if not hasattr(owner, name):
            setattr(owner, name, _namespace.load(row))


def _add_lazily(module: ModuleType, rows: Mapping[str, Row]) -> None:
    previous = vars(module).get("__getattr__")

    def find(name: str) -> Any:
        row = rows.get(name)
        if isinstance(row, Missing):
            raise AttributeError(row.message(f"{module.__name__}.{name}"))
        if row is not None:
            value = vars(module)[name] = _namespace.load(row)
            return value
        if previous is not None:
            return previous(name)
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    vars(module)["__getattr__"] = find
