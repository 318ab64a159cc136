"""Gives modules and classes that still exist the names that they have lost."""

import functools
import gc
import inspect
from collections.abc import Iterable, Mapping
from types import GetSetDescriptorType, ModuleType
from typing import Any

from compat._legacy import finder, namespace
from compat._legacy.tables.schema import Missing, Patch, Row, Without


def apply(patches: Iterable[Patch]) -> None:
    """Applies each patch as soon as its module is loaded, and loads none."""
    for patch in patches:
        finder.after_import(patch.owner.partition(":")[0], functools.partial(_apply, patch))


def _apply(patch: Patch) -> None:
    owner = namespace.load(patch.owner)
    today = {name: getattr(owner, name) for name in patch.wrap}
    changes = {name: (old, _wrapped(old, patch.wrap[name])) for name, old in today.items()}
    for name, (_, new) in changes.items():
        setattr(owner, name, new)
    if isinstance(owner, ModuleType):
        if changes and owner.__name__.startswith("tensorflow"):
            from compat.runtime.internals.patches import legacy

            legacy.rebind(changes.values())
        if patch.add:
            _add_lazily(owner, patch.add)
        return
    for name, row in patch.add.items():
        # NumPy keeps a descriptor that only raises in the place of some removed methods.
        if not hasattr(owner, name) or isinstance(getattr(owner, name), GetSetDescriptorType):
            _add_to_class(owner, name, namespace.load(row))


def _wrapped(today: Any, row: str | Without) -> Any:
    if isinstance(row, str):
        return namespace.load(row)(today)
    signature, added = inspect.signature(today), row.added.split()
    names = [p.name for p in signature.parameters.values() if p.kind is p.POSITIONAL_OR_KEYWORD]
    first = min(map(names.index, added))
    moved = [name for name in names[first:] if name not in added]

    @functools.wraps(today)
    def in_old_order(*args: Any, **kwargs: Any) -> Any:
        if len(args) > first + len(moved):
            raise TypeError(f"{today.__qualname__}() takes {', '.join(added)} by keyword only.")
        return today(*args[:first], **dict(zip(moved, args[first:])), **kwargs)

    in_old_order.__signature__ = signature  # type: ignore[attr-defined]
    return in_old_order


def _add_to_class(owner: type, name: str, value: Any) -> None:
    try:
        setattr(owner, name, value)
    except TypeError:  # A compiled class, whose dictionary only the collector hands out.
        import ctypes

        (members,) = gc.get_referents(vars(owner))
        members[name] = value
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))


def _add_lazily(module: ModuleType, rows: Mapping[str, Row]) -> None:
    previous = vars(module).get("__getattr__")

    def find(name: str) -> Any:
        row = rows.get(name)
        if isinstance(row, Missing):
            raise AttributeError(row.message(f"{module.__name__}.{name}"))
        if row is not None:
            value = vars(module)[name] = namespace.load(row)
            return value
        if previous is not None:
            return previous(name)
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    vars(module)["__getattr__"] = find
