"""Finds the module that an import path of TensorFlow or Keras meant to old code."""

import importlib
import re
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

from compat._legacy import namespace, tables

# Packages under `tensorflow` that are the same for every importer.
_SHARED = frozenset({"_api", "compiler", "contrib", "core", "examples", "python", "tools", "tsl"})
_UNSHADOWED = frozenset({"tf_slim"})  # Written for the copy of Keras inside today's TensorFlow.
_OWN_KERAS = "tensorflow.python.keras"
_KERAS_PREFIX = re.compile(r"^(tensorflow\.python\.)?keras(\.src)?\b")

_import_module = importlib.import_module


def package_of(importer: Mapping[str, Any]) -> str:
    return str(importer.get("__name__")).partition(".")[0]


def is_shared(name: str) -> bool:
    parts = name.split(".")
    return parts[0] == "tensorflow" and len(parts) > 1 and parts[1] in _SHARED


def old_module(root: ModuleType, name: str, importer: Mapping[str, Any]) -> ModuleType:
    shadows = root is namespace.view("tensorflow") and package_of(importer) not in _UNSHADOWED
    if is_shared(name) and not (shadows and _is_shadowed(name)):
        return _import_module(name)
    top, *parts = name.split(".")
    module: Any = root
    if top == "keras":
        if shadows and name in tables.modules():
            return namespace.view(name)
        module = namespace.view("keras") if shadows else root.keras
    for part in parts:
        parent, module = module, getattr(module, part, None)
        if module is None and (reason := namespace.explanation(parent, part)):
            raise ModuleNotFoundError(reason, name=name)
        if not namespace.is_module(module):
            return _implementation_module(name)
    return module


def _is_shadowed(name: str) -> bool:
    declared = tables.modules().get(name)
    return declared.shadow if declared else name.startswith(f"{_OWN_KERAS}.")


def _implementation_module(name: str) -> ModuleType:
    """Imports a module that is no attribute of the public API, such as `keras.engine.training`."""
    actual = _KERAS_PREFIX.sub("tf_keras.src", name)
    try:
        return _import_module(actual)
    except ModuleNotFoundError as error:
        if not f"{actual}.".startswith(f"{error.name}."):
            raise
        raise ModuleNotFoundError(f"No module named {name!r}", name=name) from None


def load_names(module: ModuleType, path: str, names: Sequence[str]) -> None:
    """Readies `from path import names`, whose own error would drop the tables' advice."""
    for name in names:
        if name == "*" or hasattr(module, name):
            continue
        if reason := namespace.explanation(module, name):
            raise ImportError(reason, name=path)
        if path.startswith(("keras", "tensorflow.python")):
            try:
                setattr(module, name, _implementation_module(f"{path}.{name}"))
            except ModuleNotFoundError:
                continue  # The import statement reports it.
