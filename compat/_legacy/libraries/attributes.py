"""Attributes of modules and classes whose value depends on who reads them.

A module stays the one object that everybody imports. It gets a class of its own, which holds a
descriptor for each name that changes, so its other names cost nothing.
"""

import dis
import functools
import importlib
import inspect
import operator
import sys
from collections.abc import Callable
from types import FunctionType, MethodType, ModuleType
from typing import Any

from compat._legacy import namespace
from compat._legacy.libraries.callers import is_legacy
from compat._legacy.libraries.schema import Change, Keywords
from compat._legacy.tables.schema import Missing, Row

_CALLS = frozenset(
    code for name, code in dis.opmap.items() if "CALL" in name and "INTRINSIC" not in name
)


def apply(change: Change) -> None:
    """Carries out one row, whose module is loaded."""
    name, _, inner = change.owner.partition(":")
    module = sys.modules[name]
    owner = getattr(module, inner, None) if inner else module
    if isinstance(owner, ModuleType):
        _change_module(owner, change)
    elif isinstance(owner, type):
        _change_class(owner, change)
    if change.then and owner is not None:
        namespace.load(change.then)(owner)


class OldFunction(functools.partial):
    """A shim around today's function, which it equals: libraries look functions up in tables."""

    autograph_info__ = None  # AutoGraph calls what has this, and would otherwise rewrite the shim.

    def __init__(self, shim: Callable[..., Any], today: Callable[..., Any]) -> None:
        self.__wrapped__ = today
        self.__doc__ = today.__doc__
        self.__module__ = getattr(today, "__module__", None) or self.__module__

    def __getattr__(self, name: str) -> Any:
        return getattr(self.args[0], name)

    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., Any]:
        binds = instance is not None and isinstance(self.__wrapped__, FunctionType)
        return MethodType(self, instance) if binds else self

    def __eq__(self, other: object) -> bool:
        return self.__wrapped__ == (other.__wrapped__ if isinstance(other, OldFunction) else other)

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles as today's function, so that the file also opens without this package."""
        return operator.getitem, ([self.__wrapped__], 0)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)


def _old_function(row: str | Keywords, today: Callable[..., Any]) -> OldFunction:
    if isinstance(row, str):
        return OldFunction(namespace.load(row), today)
    return OldFunction(functools.partial(_with_old_keywords, row), today)


def _with_old_keywords(
    row: Keywords, today: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Any:
    names = row.positional.split()
    moved = dict(zip(names, args[row.kept :]))
    if names and len(args) <= row.kept + len(names) and not moved.keys() & kwargs.keys():
        args, kwargs = args[: row.kept], {**moved, **kwargs}
    dropped = row.dropped.split()
    return today(*args, **{row.renamed.get(k, k): v for k, v in kwargs.items() if k not in dropped})


def _lost(row: Row, path: str) -> Any:
    if isinstance(row, Missing):
        raise AttributeError(row.message(path))
    return namespace.load(row)


class _ChangedModule(ModuleType):
    def __reduce__(self) -> tuple[Any, ...]:  # cloudpickle knows modules by their exact class.
        return importlib.import_module, (self.__name__,)


def _change_module(module: ModuleType, change: Change) -> None:
    scope = vars(module)
    found: dict[str, _ModuleName] = {
        name: _LostName(scope, name, row) for name, row in change.add.items() if name not in scope
    }
    for name, shim in change.wrap.items():
        if name in scope:
            found[name] = _ChangedFunction(scope, name, shim)
    if found:
        kind = type(module)
        bases = (kind,) if issubclass(kind, _ChangedModule) else (_ChangedModule, kind)
        module.__class__ = type("module", bases, found)


class _ModuleName:
    """Keeps its value in the module's dictionary, where the module's own code reads it."""

    def __init__(self, scope: dict[str, Any], name: str) -> None:
        self._scope, self._name = scope, name

    def __set__(self, module: ModuleType, value: object) -> None:
        self._scope[self._name] = value

    def __delete__(self, module: ModuleType) -> None:
        if self._name not in self._scope:
            raise AttributeError(self._name)
        del self._scope[self._name]

    def _absent(self) -> AttributeError:
        return AttributeError(f"module {self._scope['__name__']!r} has no attribute {self._name!r}")


class _LostName(_ModuleName):
    def __init__(self, scope: dict[str, Any], name: str, row: Row) -> None:
        super().__init__(scope, name)
        self._row = row

    def __get__(self, module: ModuleType | None, owner: type | None = None) -> Any:
        if self._name in self._scope:
            return self._scope[self._name]
        if module is None or not is_legacy(sys._getframe(1).f_globals):
            raise self._absent()
        return _lost(self._row, f"{module.__name__}.{self._name}")


class _ChangedFunction(_ModuleName):
    def __init__(self, scope: dict[str, Any], name: str, row: str | Keywords) -> None:
        super().__init__(scope, name)
        self._row, self._today = row, scope[name]

    @functools.cached_property
    def _old(self) -> OldFunction:
        return _old_function(self._row, self._today)

    def __get__(self, module: ModuleType | None, owner: type | None = None) -> Any:
        try:
            value = self._scope[self._name]
            reader = sys._getframe(1)
        except KeyError:
            raise self._absent() from None
        except ValueError:  # Compiled code, on a thread of its own.
            return value
        if value is not self._today or not is_legacy(reader.f_globals):
            return value
        # Compiled code has no frame, so its caller's is here, in the middle of a call. It must get
        # today's function: `pickle`, for one, checks that a function is the one of its name.
        return value if reader.f_code.co_code[reader.f_lasti] in _CALLS else self._old

    def __set__(self, module: ModuleType, value: object) -> None:
        is_put_back = isinstance(value, OldFunction) and value.__wrapped__ is self._today
        super().__set__(module, self._today if is_put_back else value)


def _change_class(owner: type, change: Change) -> None:
    for name, row in change.add.items():
        if not hasattr(owner, name):
            setattr(owner, name, _LostMember(name, row))
    for name, shim in change.wrap.items():
        today = inspect.getattr_static(owner, name, None)
        if isinstance(today, FunctionType):
            setattr(owner, name, _ChangedMethod(today, shim))


class _LostMember:
    def __init__(self, name: str, row: Row) -> None:
        self._name, self._row = name, row

    def __get__(self, instance: object, owner: type) -> Any:
        if not is_legacy(sys._getframe(1).f_globals):
            if instance is None:  # Libraries go through `dir` of a class, and expect every name.
                return self
            raise AttributeError(f"{owner.__name__!r} object has no attribute {self._name!r}")
        return _lost(self._row, f"{owner.__name__}.{self._name}").__get__(instance, owner)


class _ChangedMethod:
    def __init__(self, today: FunctionType, row: str | Keywords) -> None:
        self._today, self._row = today, row

    @functools.cached_property
    def _old(self) -> OldFunction:
        return _old_function(self._row, self._today)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        chosen = self._old if is_legacy(sys._getframe(1).f_globals) else self._today
        return chosen.__get__(instance, owner)
