"""NumPy's functions as they were around 1.16. Each is given today's function first."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, KeysView, Sequence, ValuesView
from types import GeneratorType, ModuleType
from typing import Any

import numpy as np
import numpy.typing as npt

Function = Callable[..., Any]

_IS_NUMPY_2 = not np.__version__.startswith("1.")
_AS_IN_NUMPY_1 = "1.25"

sctypes = {
    "int": [np.int8, np.int16, np.int32, np.int64],
    "uint": [np.uint8, np.uint16, np.uint32, np.uint64],
    "float": [np.float16, np.float32, np.float64, np.longdouble],
    "complex": [np.complex64, np.complex128, np.clongdouble],
    "others": [bool, object, bytes, str, np.void],
}


def _is_about_raggedness(error: ValueError) -> bool:
    return "inhomogeneous" in str(error)


def _packed(value: Any) -> Any:
    """Returns an array of objects for a ragged sequence, and anything else as it is."""
    if isinstance(value, np.ndarray | str | bytes) or not isinstance(value, Sequence):
        return value
    try:
        np.asarray(value)
    except ValueError as error:
        if _is_about_raggedness(error):
            return np.array(value, dtype=object)
    return value


def taking_ragged(today: Function, /, *args: Any, **kwargs: Any) -> Any:
    try:
        return today(*args, **kwargs)
    except ValueError as error:
        if not _is_about_raggedness(error):
            raise
    return today(*map(_packed, args), **{key: _packed(value) for key, value in kwargs.items()})


def converting(today: Function, /, a: Any, dtype: Any = None, *args: Any, **kwargs: Any) -> Any:
    """Takes ragged lists, and wraps integers that `dtype` cannot hold."""
    try:
        return today(a, dtype, *args, **kwargs)
    except ValueError as error:
        if not _is_about_raggedness(error):
            raise
        a = _packed(a) if dtype is None else _with_plain_numbers(a)
    except OverflowError:
        if dtype is None or np.asarray(a).dtype.kind not in "iuf":
            raise
        a = np.asarray(a).astype(np.int64).astype(dtype)
    return today(a, dtype, *args, **kwargs)


def _with_plain_numbers(value: Any) -> Any:
    """Among numbers, an array of one element counted as a number."""
    if not isinstance(value, list | tuple):
        return value
    if any(map(np.isscalar, value)):
        return [v.item() if isinstance(v, np.ndarray) and v.size == 1 else v for v in value]
    return [_with_plain_numbers(part) for part in value]


def array(
    today: Function, /, object: Any, dtype: Any = None, copy: Any = True, **kwargs: Any
) -> Any:
    if _IS_NUMPY_2 and copy in (False, 0):
        copy = None  # It meant "only if necessary".
    return converting(today, object, dtype, copy=copy, **kwargs)


def full(
    today: Function, /, shape: Any, fill_value: Any, dtype: Any = None, *a: Any, **k: Any
) -> Any:
    if type(fill_value) is int and dtype is not None:
        fill_value = converting(np.asarray, fill_value, dtype)
    return today(shape, fill_value, dtype, *a, **k)


def joining(today: Function, /, *args: Any, **kwargs: Any) -> Any:
    """Takes the arrays from any iterable."""
    if not args:
        return today(**kwargs)
    arrays, *rest = args
    if isinstance(arrays, Iterator | KeysView | ValuesView | set):
        arrays = list(arrays)
    try:
        return today(arrays, *rest, **kwargs)
    except ValueError as error:
        if not _is_about_raggedness(error):
            raise
    return today([_packed(part) for part in arrays], *rest, **kwargs)


def saving(today: Function, /, file: Any, *args: Any, **kwargs: Any) -> None:
    """Converts first, since a second attempt would follow half a file."""
    if today is np.save:
        args = args[:2]
        kwargs.pop("fix_imports", None)
    today(file, *map(_packed, args), **{key: _packed(value) for key, value in kwargs.items()})


def load(today: Function, /, *args: Any, **kwargs: Any) -> Any:
    if len(args) < 3:
        kwargs.setdefault("allow_pickle", True)
    return today(*args, **kwargs)


def summing(today: Function, /, a: Any, *args: Any, **kwargs: Any) -> Any:
    if isinstance(a, GeneratorType):
        return sum(a)
    return taking_ragged(today, a, *args, **kwargs)


def reshape(today: Function, /, a: Any, *args: Any, **kwargs: Any) -> Any:
    if "newshape" in kwargs:
        args = (kwargs.pop("newshape"), *args)
    return taking_ragged(today, a, *args, **kwargs)


def spacing(today: Function, /, start: Any, stop: Any, num: Any = 50, *a: Any, **k: Any) -> Any:
    return today(start, stop, int(num) if isinstance(num, float | np.floating) else num, *a, **k)


def counting(today: Function, /, *args: Any, normed: bool | None = None, **kwargs: Any) -> Any:
    if normed is not None:
        kwargs.setdefault("density", normed)
    return today(*args, **kwargs)


def unique(today: Function, /, *args: Any, **kwargs: Any) -> Any:
    """The indices that rebuild the input were flat, whatever its shape."""
    found = taking_ragged(today, *args, **kwargs)
    if isinstance(found, tuple):
        return found[0], *(part.ravel() for part in found[1:])
    return found


def set_printoptions(today: Function, /, *args: Any, **kwargs: Any) -> None:
    threshold = kwargs.get("threshold")
    if threshold == "nan" or (isinstance(threshold, float) and math.isnan(threshold)):
        kwargs["threshold"] = sys.maxsize
    today(*args, **kwargs)


def find_common_type(
    array_types: Iterable[npt.DTypeLike], scalar_types: Iterable[npt.DTypeLike]
) -> np.dtype[Any]:
    arrays, scalars = list(array_types), list(scalar_types)
    if not (arrays and scalars):
        return np.result_type(*arrays, *scalars)
    kinds = ["buifc".find(np.result_type(*types).kind) for types in (arrays, scalars)]
    return np.result_type(*arrays, *(scalars if kinds[1] > kinds[0] else []))


def issubclass_(arg1: Any, arg2: type | tuple[type, ...]) -> bool:
    return isinstance(arg1, type) and issubclass(arg1, arg2)


def print_plain_numbers(numpy: ModuleType) -> None:
    """Has a list of scalars read `[3]`, not `[np.int64(3)]`: programs write such text to files."""
    if not _IS_NUMPY_2:
        return
    numpy.set_printoptions(legacy=_AS_IN_NUMPY_1)
    # From 2.1 the options belong to a context, and every new thread starts from these.
    options = sys.modules.get("numpy._core.printoptions")
    if options is not None:
        options.default_format_options_dict["legacy"] = options.format_options.get()["legacy"]
