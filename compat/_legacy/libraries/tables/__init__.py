"""What changes in each library, as plain data. Each file here is found by itself, and may have:

- `CHANGES`: rows for modules and classes that still exist.
- `MODULES`: old import paths. One that the installed version lacks is made from its row, and one
  that it has only gains the row's `names`.
- `SILENCED`: patterns of the deprecation warnings about what these rows keep working.

`gone` lists what is not put back.
"""

import importlib
import pkgutil

from compat._legacy.libraries.schema import Change
from compat._legacy.tables.schema import Module

__all__ = ["CHANGES", "MODULES", "SILENCED"]

_FILES = [
    vars(importlib.import_module(f"{__name__}.{file.name}"))
    for file in pkgutil.iter_modules(__path__)
]

CHANGES: list[Change] = [change for file in _FILES for change in file.get("CHANGES", ())]
MODULES: dict[str, Module] = {k: v for file in _FILES for k, v in file.get("MODULES", {}).items()}
SILENCED: list[str] = [pattern for file in _FILES for pattern in file.get("SILENCED", ())]
