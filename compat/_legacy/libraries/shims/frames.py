"""pandas as it was around 0.24."""

import inspect
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import pandas as pd

Function = Callable[..., Any]
Table: TypeAlias = pd.DataFrame | pd.Series

_FILLERS = {"backfill": "bfill", "bfill": "bfill", "ffill": "ffill", "pad": "ffill"}


def as_matrix(self: Table, columns: Sequence[Hashable] | None = None) -> npt.NDArray[Any]:
    chosen = self if columns is None or self.ndim == 1 else self.reindex(columns=columns)
    values = chosen.to_numpy()
    return values if values.flags.writeable else values.copy(order="K")


def get_values(self: Table) -> npt.NDArray[Any]:
    return as_matrix(self)


def ravel(self: pd.Series, order: str = "C") -> npt.NDArray[Any]:
    return as_matrix(self)


def reshape(self: pd.Series, *shape: Any) -> npt.NDArray[Any]:
    return as_matrix(self).reshape(*shape)


def nonzero(self: pd.Series) -> tuple[npt.NDArray[np.intp], ...]:
    return self.to_numpy().nonzero()


def iteritems(self: Table) -> Iterator[tuple[Hashable, Any]]:
    return iter(self.items())


def get_value(self: Table, *labels: Hashable) -> Any:
    return self.at[labels if len(labels) > 1 else labels[0]]


def set_value(self: Table, *labels_and_value: Any) -> Table:
    *labels, value = labels_and_value
    self.at[tuple(labels) if len(labels) > 1 else labels[0]] = value
    return self


def value_counts(values: npt.ArrayLike, *args: Any, **kwargs: Any) -> pd.Series:
    options = dict(zip(("sort", "ascending", "normalize", "bins", "dropna"), args))
    return pd.Series(values).value_counts(**options, **kwargs)


def append(
    self: Table,
    other: Any,
    ignore_index: bool = False,
    verify_integrity: bool = False,
    sort: bool | None = False,
) -> Table:
    parts = list(other) if isinstance(other, list | tuple) else [other]
    if self.ndim == 2 and not all(isinstance(part, pd.DataFrame) for part in parts):
        is_one_row = isinstance(other, dict | pd.Series)
        if is_one_row and not ignore_index and getattr(other, "name", None) is None:
            raise TypeError("A row without a name can only be appended with ignore_index=True.")
        parts = [pd.DataFrame(parts)]
    # An empty table, which loops start from, had no say in the types of the columns.
    first = self
    if self.ndim == 2 and not len(self) and parts:
        first = self.astype({k: kind for k, kind in parts[0].dtypes.items() if k in self.columns})
    return pd.concat(
        [first, *parts],
        ignore_index=ignore_index,
        verify_integrity=verify_integrity,
        sort=bool(sort),
    )


class _MixedIndexer:
    """Indexes by label, but takes integers as positions along an axis whose labels are not."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def __getitem__(self, key: Any) -> Any:
        return self._table.loc[self._labels(key)]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._table.loc[self._labels(key)] = value

    def _labels(self, key: Any) -> Any:
        axes = self._table.axes
        if isinstance(key, tuple) and len(key) == len(axes) > 1:
            return tuple(map(_as_labels, key, axes))
        return _as_labels(key, axes[0])


def _as_labels(key: Any, axis: pd.Index) -> Any:
    outer = axis.get_level_values(0)
    if outer.inferred_type in ("integer", "floating", "mixed-integer"):
        return key
    parts = [key.start, key.stop] if isinstance(key, slice) else key
    given = [part for part in parts if part is not None] if isinstance(key, slice) else parts
    if isinstance(key, tuple) or np.asarray(given).dtype.kind not in "iu":
        return key
    if axis.is_unique:
        return axis[key]
    if np.ndim(given) == 0 or not isinstance(key, slice) or (key.step or 1) < 0:
        raise IndexError("ix cannot take these positions among repeated labels. Use iloc.")
    return np.isin(np.arange(len(axis)), np.arange(len(axis))[key])


ix = property(_MixedIndexer)


def fillna(
    today: Function, /, self: Table, value: Any = None, method: str | None = None, **kwargs: Any
) -> Table | None:
    if method is None:
        return today(self, value, **kwargs)
    if value is not None or method not in _FILLERS:
        raise ValueError(f"Give either a value, or a method among {', '.join(_FILLERS)}.")
    return getattr(self, _FILLERS[method])(**kwargs)


def get_dummies(today: Function, /, *args: Any, **kwargs: Any) -> pd.DataFrame:
    """Its columns were numbers. With booleans, a table's values become objects."""
    if "dtype" not in inspect.signature(today).bind(*args, **kwargs).arguments:
        kwargs["dtype"] = np.uint8
    return today(*args, **kwargs)


def reading_text(today: Function, /, *args: Any, **kwargs: Any) -> Any:
    if len(args) == 2:
        kwargs["sep"] = args[1]
        args = args[:1]
    if kwargs.pop("delim_whitespace", False):
        kwargs["sep"] = r"\s+"
    warns = kwargs.pop("warn_bad_lines", True)
    if not kwargs.pop("error_bad_lines", True):
        kwargs["on_bad_lines"] = "warn" if warns else "skip"
    if type(kwargs.get("header")) is int and kwargs["header"] == -1:
        kwargs["header"] = None
    kwargs.pop("infer_datetime_format", None)  # It only sped parsing up.
    squeezes = kwargs.pop("squeeze", False)
    table = today(*args, **kwargs)
    return table.squeeze("columns") if squeezes and isinstance(table, pd.DataFrame) else table
