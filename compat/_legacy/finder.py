"""Makes old import paths real modules, and acts on TensorFlow's own modules as they load."""

import importlib.util
import sys
from collections.abc import Callable, Iterable, Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from compat._legacy import namespace, tables

_served: set[str] = set()
_aliases: dict[str, Any] = {}
_waiting: dict[str, list[Callable[[], None]]] = {}


def install(enter_v1: Callable[[], ModuleType]) -> None:
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder(enter_v1))


def serve(packages: Iterable[str]) -> None:
    """Lets anyone import the modules that the tables declare at or under `packages`."""
    prefixes = tuple(f"{package}." for package in packages)
    for path, module in tables.modules().items():
        if f"{path}.".startswith(prefixes) and not module.shadow:
            _served.add(path)


def serve_estimator_of(root: ModuleType) -> None:
    """Lets anyone import `tensorflow.estimator` and its `compat` twins."""
    _aliases.setdefault("tensorflow.estimator", root.estimator)
    _aliases["tensorflow.compat.v1.estimator"] = root.compat.v1.estimator
    _aliases["tensorflow.compat.v2.estimator"] = root.compat.v2.estimator


def after_import(name: str, action: Callable[[], None]) -> None:
    """Calls `action` once module `name` is loaded, which may be now."""
    if name in sys.modules:
        action()
    else:
        _waiting.setdefault(name, []).append(action)


class _Finder(MetaPathFinder):
    def __init__(self, enter_v1: Callable[[], ModuleType]) -> None:
        self._enter_v1 = enter_v1

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in _waiting:
            return _spec_with_actions(name)
        module = self._find(name)
        return None if module is None else ModuleSpec(name, _Alias(module), is_package=True)

    def _find(self, name: str) -> Any:
        if name in _served:
            return namespace.view(name)
        if name in _aliases:
            return _aliases[name]
        parent_name, _, child = name.rpartition(".")
        parent = sys.modules.get(parent_name)
        if child.startswith("_"):
            return None
        if parent_name == "compat.v1":
            parent = self._enter_v1()
        elif not isinstance(parent, namespace.Namespace) and not _is_alias(parent_name):
            return None
        module = getattr(parent, child, None)
        if module is None and (reason := namespace.explanation(parent, child)):
            raise ModuleNotFoundError(reason)
        return module if namespace.is_module(module) else None


def _is_alias(name: str) -> bool:
    return name in _Alias.loaded


class _Alias(Loader):
    """Registers an existing module under one more name, leaving its attributes alone."""

    loaded: set[str] = set()

    def __init__(self, module: Any) -> None:
        self._module = module

    def exec_module(self, module: ModuleType) -> None:
        if getattr(self._module, "__spec__", None) is None:
            self._module.__spec__ = module.__spec__
        self.loaded.add(module.__name__)
        sys.modules[module.__name__] = self._module


def _spec_with_actions(name: str) -> ModuleSpec | None:
    actions = _waiting.pop(name)
    try:
        spec = importlib.util.find_spec(name)
    finally:
        _waiting[name] = actions  # The caller may only be asking whether the module exists.
    if spec is not None and spec.loader is not None:
        spec.loader = _ThenAct(spec.loader)
    return spec


class _ThenAct(Loader):
    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self._loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        for action in _waiting.pop(module.__name__, []):
            action()
