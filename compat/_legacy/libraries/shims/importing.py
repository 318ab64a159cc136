"""The `imp` module, on top of `importlib`."""

import importlib
import importlib.util
import os
import sys
import tokenize
from importlib import machinery, reload
from importlib.abc import Loader
from types import ModuleType
from typing import IO, Any

__all__ = [
    "C_BUILTIN",
    "C_EXTENSION",
    "PKG_DIRECTORY",
    "PY_COMPILED",
    "PY_SOURCE",
    "find_module",
    "get_suffixes",
    "load_compiled",
    "load_dynamic",
    "load_module",
    "load_package",
    "load_source",
    "new_module",
    "reload",
]

PY_SOURCE, PY_COMPILED, C_EXTENSION, PKG_DIRECTORY, C_BUILTIN = 1, 2, 3, 5, 6

Description = tuple[str, str, int]


def new_module(name: str) -> ModuleType:
    return ModuleType(name)


def get_suffixes() -> list[Description]:
    return [
        *((suffix, "rb", C_EXTENSION) for suffix in machinery.EXTENSION_SUFFIXES),
        *((suffix, "r", PY_SOURCE) for suffix in machinery.SOURCE_SUFFIXES),
        *((suffix, "rb", PY_COMPILED) for suffix in machinery.BYTECODE_SUFFIXES),
    ]


def find_module(
    name: str, path: list[str] | None = None
) -> tuple[IO[Any] | None, str | None, Description]:
    if path is None and name in sys.builtin_module_names:
        return None, None, ("", "", C_BUILTIN)
    spec = machinery.PathFinder.find_spec(name, path)
    if spec is None or spec.origin is None:
        raise ImportError(f"No module named {name!r}", name=name)
    if spec.submodule_search_locations is not None:
        return None, os.path.dirname(spec.origin), ("", "", PKG_DIRECTORY)
    found = next(entry for entry in get_suffixes() if spec.origin.endswith(entry[0]))
    if found[2] == PY_SOURCE:
        return tokenize.open(spec.origin), spec.origin, found
    return open(spec.origin, "rb"), spec.origin, found


def load_module(name: str, file: object, filename: str, details: Description) -> ModuleType:
    if details[2] == C_BUILTIN:
        return importlib.import_module(name)
    if details[2] == PKG_DIRECTORY:
        return load_package(name, filename)
    loaders = {PY_SOURCE: load_source, PY_COMPILED: load_compiled, C_EXTENSION: load_dynamic}
    return loaders[details[2]](name, filename)


def load_source(name: str, pathname: str, file: object = None) -> ModuleType:
    return _load(name, pathname, machinery.SourceFileLoader(name, os.fspath(pathname)))


def load_compiled(name: str, pathname: str, file: object = None) -> ModuleType:
    return _load(name, pathname, machinery.SourcelessFileLoader(name, pathname))


def load_dynamic(name: str, pathname: str, file: object = None) -> ModuleType:
    return _load(name, pathname, machinery.ExtensionFileLoader(name, pathname))


def load_package(name: str, path: str) -> ModuleType:
    return load_source(name, os.path.join(path, "__init__.py"))


def _load(name: str, path: str, loader: Loader) -> ModuleType:
    """Runs the file in the module of that name, which is new unless one is loaded."""
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    fresh = importlib.util.module_from_spec(spec)
    module = sys.modules.setdefault(name, fresh)
    vars(module).update(vars(fresh))
    try:
        loader.exec_module(module)
    except BaseException:
        if module is fresh:
            sys.modules.pop(name, None)
        raise
    return sys.modules[name]
