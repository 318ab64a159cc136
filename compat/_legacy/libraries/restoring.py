"""Puts the tables of libraries into effect."""

import functools
import sys
import warnings
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

from compat._legacy import finder, namespace
from compat._legacy.libraries import attributes, callers, tables
from compat._legacy.libraries.schema import Change


def install() -> None:
    """Has each row apply as soon as its library is loaded, and loads none."""
    kept = [Change(path, module.names) for path, module in tables.MODULES.items() if module.names]
    for change in (*tables.CHANGES, *kept):
        module = change.owner.partition(":")[0]
        finder.after_import(module, functools.partial(_apply, change))
    for parent in {path.rpartition(".")[0] for path in tables.MODULES} - {""}:
        finder.after_import(parent, functools.partial(_make_package, parent))
    sys.meta_path.append(_LostModules())
    for message in tables.SILENCED:
        warnings.filterwarnings("ignore", message)


def _apply(change: Change) -> None:
    module = sys.modules[change.owner.partition(":")[0]]
    if not isinstance(module, namespace.Namespace):
        attributes.apply(change)


def _make_package(name: str) -> None:
    """Some packages live on as a single file, below which Python would not look."""
    if sys.modules[name] is not None:
        vars(sys.modules[name]).setdefault("__path__", [])


class _LostModules(MetaPathFinder, Loader):
    """Comes last, so that a module which is really there wins."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in tables.MODULES and callers.on_behalf_of_legacy(sys._getframe()):
            return ModuleSpec(name, self, is_package=True)
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return namespace.Namespace(spec.name, tables.MODULES[spec.name], has_submodules=False)

    def exec_module(self, module: ModuleType) -> None:
        """Does nothing, since each name loads when it is first used."""
