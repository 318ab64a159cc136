"""The TensorFlow 1.15 namespace: `import compat.v1 as tf`.

Importing it makes graph building the default for the whole process. The private modules beside
this file (the tables, the script runner) can be imported without that, and without TensorFlow.
"""

import sys as _sys
import typing as _typing

from compat.v1 import _finder, _install, _namespace


def __getattr__(name: str) -> _typing.Any:
    if name.startswith("_") and name != "__all__" and not _namespace.is_api_dunder(name):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_install.enter_v1(), name)


def __dir__() -> _typing.Iterable[str]:
    return _install.enter_v1().__dir__()


def _imported_as_a_parent() -> bool:
    """Whether Python runs this file only on its way to one of the private modules."""
    frame: _typing.Any = _sys._getframe(1).f_back
    while frame is not None and frame.f_code.co_filename.startswith("<frozen importlib"):
        if f"{frame.f_locals.get('name')}".startswith(f"{__name__}._"):
            return True
        frame = frame.f_back
    return False


_finder.install(_install.enter_v1)
if not _imported_as_a_parent():
    _install.enter_v1()
