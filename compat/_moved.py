"""Keeps the module paths of earlier releases importable, since pickles and programs hold them.

Each line of `_moved.txt` is an old module, a module of today, and the names that went there. An
old module answers to those names alone, so a tool that probes every loaded module loads nothing.
"""

import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any


class _Moved(ModuleType):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.__path__: list[str] = []
        self._homes: dict[str, str] = {}

    def __getattr__(self, name: str) -> Any:
        if name not in self._homes:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(self._homes[name]), name)


def register() -> None:
    for line in Path(__file__).with_suffix(".txt").read_text("ascii").splitlines():
        old, new, *names = line.split()
        _stand_in(old)._homes.update(dict.fromkeys(names, new))


def _stand_in(name: str) -> Any:
    if name not in sys.modules:
        module = sys.modules[name] = _Moved(name)
        parent, _, child = name.rpartition(".")
        if parent.startswith("compat.v1._"):  # These packages have moved whole.
            setattr(_stand_in(parent), child, module)
    return sys.modules[name]
