"""Where each old name lives now, as plain data that loads without TensorFlow.

Every file under this folder is a table, found by itself, with either or both of:

- `MODULES`, from an old import path to a `Module`. The packages above it exist by implication.
  `tensorflow.compat.v1.X` is also api 1's `tensorflow.X`, and `tensorflow.compat.v2.X` is api 2's.
- `PATCHES`, a list of `Patch`.

`verdicts.verdict` says what the tables make of any dotted name.
"""

import functools
import importlib
import pkgutil
from collections.abc import Mapping
from types import ModuleType

from compat._legacy.tables import contrib, core, removed
from compat._legacy.tables.schema import Legacy, Missing, Module, Patch

__all__ = ["core", "missing", "modules", "patches", "removed", "submodules"]

_GONE = (
    "tensorflow.contrib",
    "tensorflow.examples",
    "tensorflow.python.estimator",
    "tensorflow_estimator",
)


@functools.cache
def _files(package: str = __name__) -> list[ModuleType]:
    files = []
    for file in pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}."):
        files += [importlib.import_module(file.name), *(_files(file.name) if file.ispkg else ())]
    return files


@functools.cache
def modules() -> Mapping[str, Module]:
    """Returns every declared module by its import path."""
    merged: dict[str, Module] = {}
    for file in _files():
        for path, module in getattr(file, "MODULES", {}).items():
            if merged.setdefault(path, module) is not module:
                raise ValueError(f"{file.__name__} declares {path}, as another table does.")
    for path in list(merged):
        while (path := path.rpartition(".")[0]).startswith(_GONE) and path not in merged:
            merged[path] = Module(advice=contrib.ADVICE if "contrib" in path else "")
    return merged


@functools.cache
def submodules(path: str) -> tuple[str, ...]:
    """Returns the names of the modules declared directly under `path`."""
    splits = (declared.rpartition(".") for declared in modules())
    return tuple(name for parent, _, name in splits if parent == path)


def patches(api: int | None) -> list[Patch]:
    """Returns the patches that are only for `api`, or with None those for both."""
    return [p for file in _files() for p in getattr(file, "PATCHES", ()) if p.api == api]


def missing(module: Module, name: str) -> Missing | None:
    """Returns the advice for `name`, given that `module` turned out to lack it."""
    row = module.names.get(name)
    if isinstance(row, Missing):
        return row
    for source in module.sources:
        if isinstance(source, Legacy) and source.path in modules():
            inherited = missing(modules()[source.path], name)
            if inherited:
                return inherited
    return Missing(module.advice) if module.advice else None
