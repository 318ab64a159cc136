"""The TensorFlow 1.15 namespace: `import compat.v1 as tf`.

Importing it makes graph building the default for the whole process.
"""

import sys as _sys
import typing as _typing

from compat._legacy import install as _install
from compat._legacy import namespace as _namespace

_root = _install.enter_v1()


def __getattr__(name: str) -> _typing.Any:
    if not name.startswith("_") or name == "__all__" or _namespace.is_api_dunder(name):
        return getattr(_root, name)
    if moved := _sys.modules.get(f"{__name__}.{name}"):
        return moved
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> _typing.Iterable[str]:
    return _root.__dir__()
