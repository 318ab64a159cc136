"""Tools for moving old code: know before you run, prove it afterwards, then leave the shim.

Importing this package loads nothing else: each name brings what it needs when it is first used.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from compat.migrate.porting import PortError, PortReport, port
    from compat.migrate.weights import WeightReport, load_weights

__all__ = ["PortError", "PortReport", "WeightReport", "load_weights", "port"]

_HOMES = {
    "PortError": "porting",
    "PortReport": "porting",
    "port": "porting",
    "WeightReport": "weights",
    "load_weights": "weights",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
