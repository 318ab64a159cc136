"""Removed NumPy and standard-library functions that have no successor of the same shape.

NumPy is imported late, since a program may set its environment variables first.
"""

import builtins
import collections
import functools
import html
import inspect
import math
from collections.abc import Callable
from typing import Any

from compat._legacy.tables import removed

NINF, NZERO, PZERO = -math.inf, -0.0, 0.0
ArgSpec = collections.namedtuple("ArgSpec", "args varargs keywords defaults")


def _numpy() -> Any:
    import numpy

    return numpy


def getargspec(func: Callable[..., Any]) -> ArgSpec:
    spec = inspect.getfullargspec(func)
    if spec.kwonlyargs:
        raise ValueError(f"{func!r} has keyword-only parameters. Use inspect.signature.")
    return ArgSpec(*spec[:4])


def unescape(self: Any, text: str) -> str:
    return html.unescape(text)


def getchildren(self: Any) -> list[Any]:
    return list(self)


def getiterator(self: Any, tag: str | None = None) -> list[Any]:
    return list(self.iter(tag))


def tostring(self: Any, *args: Any, **kwargs: Any) -> bytes:
    return self.tobytes(*args, **kwargs)


def itemset(self: Any, *args: Any) -> None:
    *where, value = args
    index = where[0] if len(where) == 1 else tuple(where) or 0
    (self if isinstance(index, tuple) else self.flat)[index] = value


def ptp(self: Any, *args: Any, **kwargs: Any) -> Any:
    return _numpy().ptp(self, *args, **kwargs)


def alen(a: Any) -> int:
    return len(_numpy().atleast_1d(a))


def asfarray(a: Any, dtype: Any = float) -> Any:
    np = _numpy()
    return np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else float)


def asscalar(a: Any) -> Any:
    return a.item()


def in1d(ar1: Any, ar2: Any, assume_unique: bool = False, invert: bool = False) -> Any:
    return _numpy().isin(ar1, ar2, assume_unique, invert).ravel()


def issubsctype(arg1: Any, arg2: Any) -> bool:
    np = _numpy()
    return np.issubdtype(arg1.dtype if isinstance(arg1, np.ndarray) else arg1, arg2)


def msort(a: Any) -> Any:
    return _numpy().sort(a, axis=0)


class _Casts:
    def __getitem__(self, dtype: Any) -> Callable[[Any], Any]:
        return lambda value: _numpy().asarray(value).astype(dtype)


cast = _Casts()


def reading_bytes(today: Callable[..., Any]) -> Callable[..., Any]:
    """Lets `numpy.fromstring` read binary data when it is given no separator."""

    @functools.wraps(today)
    def fromstring(
        string: Any, dtype: Any = float, count: int = -1, sep: str = "", **kw: Any
    ) -> Any:
        if sep:
            return today(string, dtype, count, sep=sep, **kw)
        data = string.encode() if isinstance(string, str) else string
        return _numpy().frombuffer(data, dtype, count, **kw).copy()

    return fromstring


def with_old_names(exported: list[str]) -> list[str]:
    """Has `from numpy import *` bring the old names too, other than those of built-ins."""
    (patch,) = (patch for patch in removed.RESTORED if patch.owner == "numpy")
    return sorted({*exported, *patch.add.keys() - {*dir(builtins), "long", "unicode", "warnings"}})
