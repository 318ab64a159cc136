"""Modules whose names come from the tables, each loaded when it is first used."""

import functools
import importlib
import sys
from collections.abc import Iterator
from types import ModuleType, SimpleNamespace
from typing import Any

from compat._legacy import tables
from compat._legacy.tables.schema import Adapted, Legacy, Missing, Module, Row, Value

_API_DUNDERS = ("__internal__", "__operators__", "__cxx11_abi_flag__", "__monolithic_build__")


class Namespace(ModuleType):
    """One module of an old TensorFlow, as its table describes it."""

    __slots__ = ("_has_submodules", "_table")

    def __init__(self, path: str, table: Module, *, has_submodules: bool = True) -> None:
        super().__init__(path, f"`{path}` as old programs know it, provided by tf-compat.")
        self.__path__: list[str] = []
        self._table = table
        self._has_submodules = has_submodules

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return [key for key in dir(self) if not key.startswith("_")]
        # Tools probe every loaded module for `__file__` and the like, which must load nothing.
        if name.startswith("__") and not is_api_dunder(name):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        value = vars(self)[name] = self._find(name)
        return value

    def __dir__(self) -> list[str]:
        names = {*vars(self), *self._submodules(), *self._table.names}
        for source in self._sources():
            names.update(_offered_by(source))
        lacking = {key for key, row in self._table.names.items() if isinstance(row, Missing)}
        return sorted(names - lacking)

    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module, (self.__name__,)

    def _submodules(self) -> tuple[str, ...]:
        return tables.submodules(self.__name__) if self._has_submodules else ()

    def _sources(self) -> Iterator[Any]:
        return map(load, self._table.sources)

    def _find(self, name: str) -> Any:
        row = self._table.names.get(name)
        if row is None:
            if name in self._submodules():
                return view(f"{self.__name__}.{name}")
            for source in self._sources():
                if (not _is_ours(source) or name in source.__all__) and hasattr(source, name):
                    return getattr(source, name)
        elif not isinstance(row, Missing):
            return load(row)
        raise AttributeError(self._why_not(name))

    def _why_not(self, name: str) -> str:
        lack = tables.missing(self._table, name)
        if lack is None:
            return f"module {self.__name__!r} has no attribute {name!r}"
        return lack.message(f"{self.__name__}.{name}")


def explanation(module: object, name: str) -> str | None:
    """Returns the tables' advice on `name`, which `module` lacks, if they have any."""
    if isinstance(module, Namespace) and tables.missing(module._table, name):
        return module._why_not(name)
    return None


def is_api_dunder(name: str) -> bool:
    return name.endswith("version__") or name in _API_DUNDERS


def is_module(value: object) -> bool:
    return isinstance(value, ModuleType | SimpleNamespace)


def _is_ours(source: Any) -> bool:
    return getattr(source, "__name__", "").startswith("compat.") and hasattr(source, "__all__")


def _offered_by(source: Any) -> list[str]:
    return source.__all__ if _is_ours(source) else dir(source)


@functools.cache
def view(path: str) -> Namespace:
    """Returns the module that the tables declare at `path`."""
    module = Namespace(path, tables.modules()[path])
    if module._table.shadow and path in sys.modules:
        module.__path__ = getattr(sys.modules[path], "__path__", [])
    return module


@functools.cache
def root(api: int) -> Namespace:
    """Returns `tensorflow` itself. TensorFlow must be loaded."""
    if api == 1:
        module = view("tensorflow")
    else:
        module = Namespace("tensorflow", tables.core.API_2_ROOT, has_submodules=False)
    for name in ("__file__", "__path__", "__spec__", "__package__"):
        setattr(module, name, getattr(sys.modules["tensorflow"], name))
    return module


def load(row: Row) -> Any:
    """Returns the object that a table row stands for."""
    if isinstance(row, str):
        module, _, attributes = row.partition(":")
        path = attributes.split(".") if attributes else []
        return functools.reduce(getattr, path, importlib.import_module(module))
    if isinstance(row, Value):
        return row.value
    if isinstance(row, Adapted):
        return _adapt(load(row.target), row)
    assert isinstance(row, Legacy)
    if row.path in tables.modules():
        return view(row.path)
    parent, _, name = row.path.rpartition(".")
    return getattr(load(Legacy(parent)), name)


def _adapt(function: Any, row: Adapted) -> Any:
    @functools.wraps(function)
    def adapted(*args: Any, **kwargs: Any) -> Any:
        renamed = {row.renamed.get(key, key): value for key, value in kwargs.items()}
        if len(args) == row.name_position:
            return function(*args[:-1], name=args[-1], **renamed)
        return function(*args, **renamed)

    return adapted
