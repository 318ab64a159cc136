"""Turns what `fit`, `evaluate` and `predict` are given into batches."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import keras
import numpy as np
import numpy.typing as npt
import tensorflow as tf

from compat._types import Nest
from compat.callbacks.checks import whole_number

# An array or a tensor, or lists, tuples and dicts of them.
Arrays: TypeAlias = npt.ArrayLike | tf.Tensor | Sequence["Arrays"] | Mapping[str, "Arrays"]


class Examples(Protocol):
    """A data set that gives one example for each index."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> Arrays: ...


# Arrays with a row for each example, single examples, or ready batches.
Data: TypeAlias = Arrays | Examples | tf.data.Dataset | Iterable[Arrays]


class Batches:
    """The batches of one pass, each a list of fields with the inputs first.

    Attributes:
        steps: How many there are, if that is known.
    """

    def __init__(
        self,
        name: str,
        data: Any,
        batch_size: int,
        *,
        shuffle: bool = False,
        drop_last: bool = False,
        labelled: bool = True,
    ) -> None:
        self.batch_size = whole_number("batch_size", batch_size)
        self._name, self._data, self._shuffle = name, data, shuffle
        self._columns: Any = None
        self._rows: int | None = None
        self.steps: int | None = None
        if isinstance(data, (str, bytes)) or not (
            isinstance(data, Iterable) or hasattr(data, "__getitem__")
        ):
            raise TypeError(
                f"{name} must be a tf.data.Dataset, a tuple of arrays, an object with __len__ and "
                f"__getitem__, or an iterable of batches, but is {data!r}."
            )
        if isinstance(data, tf.data.Dataset):
            count = int(data.cardinality())
            self.steps = count if count >= 0 else None
        elif _holds_columns(data, labelled):
            self._columns = tf.nest.map_structure(np.asarray, data)
            self._rows = self._common_length()
        elif _has_length(data):
            self.steps = len(data)
            if hasattr(data, "__getitem__") and not isinstance(data, keras.utils.PyDataset):
                self._rows = len(data)
        if self._rows is not None:
            self.steps = (self._rows + (0 if drop_last else batch_size - 1)) // batch_size
        elif drop_last:
            raise ValueError(
                f"drop_last cannot apply to {name}, which makes its own batches. Drop the last "
                "one there, as with dataset.batch(n, drop_remainder=True)."
            )
        if self.steps == 0:
            cause = f" of {batch_size}: drop_last leaves out all {self._rows} rows"
            raise ValueError(f"{name} has no batches{cause if self._rows else ''}.")

    def __iter__(self) -> Iterator[list[Any]]:
        empty = True
        for batch in self._ready_made() if self._rows is None else self._collated(self._rows):
            fields = list(batch) if isinstance(batch, (list, tuple)) else [batch]
            if empty and self._rows is None:
                self._check_is_batch(fields)
            empty = False
            yield fields
        if empty:
            raise ValueError(
                f"{self._name} gave no batches. A generator serves one pass only: for more, give "
                "a tf.data.Dataset or an object whose __iter__ starts again."
            )

    def _ready_made(self) -> Iterator[Any]:
        data = self._data
        if isinstance(data, keras.utils.PyDataset):
            data.on_epoch_begin()
            yield from (data[index] for index in range(len(data)))
            data.on_epoch_end()
        else:
            yield from data

    def _collated(self, rows: int) -> Iterator[Any]:
        order = np.random.permutation(rows) if self._shuffle else np.arange(rows)
        for start in range(0, (self.steps or 0) * self.batch_size, self.batch_size):
            chosen = order[start : start + self.batch_size]
            if self._columns is not None:
                columns = [column[chosen] for column in tf.nest.flatten(self._columns)]
                yield tf.nest.pack_sequence_as(self._columns, columns)
                continue
            samples = [self._data[index] for index in chosen.tolist()]
            try:
                yield _stack(samples)
            except ValueError as error:
                raise ValueError(
                    f"Items {chosen.tolist()} of {self._name} do not stack into a batch: {error}. "
                    "Pad them to one shape, or batch them with tf.data."
                ) from None

    def _common_length(self) -> int:
        shapes = [column.shape for column in tf.nest.flatten(self._columns)]
        if len({shape[:1] for shape in shapes}) != 1 or not shapes[0]:
            raise ValueError(
                f"The arrays of {self._name} must have one row per example, but their shapes are "
                f"{shapes}."
            )
        return int(shapes[0][0])

    def _check_is_batch(self, fields: list[Any]) -> None:
        sizes = {size_of(field) for field in fields}
        if size_of(fields) is None or (self.batch_size > 1 and len(sizes) > 1):
            raise ValueError(
                f"{self._name} must give whole batches, but its first element looks like one "
                f"example. Batch it first, as with dataset.batch({self.batch_size})."
            )
        if self.batch_size > 1 and sizes != {self.batch_size} and self.steps != 1:
            warnings.warn(
                f"batch_size={self.batch_size} does not apply to {self._name}, whose elements are "
                f"taken as batches; the first has {size_of(fields)} rows.",
                stacklevel=2,
            )


def size_of(batch: Arrays) -> int | None:
    """The number of rows in a batch's first array."""
    first = next((leaf for leaf in tf.nest.flatten(batch) if leaf is not None), None)
    shape: Any = getattr(first, "shape", ())
    return shape[0] if len(shape) else None


def as_fields(value: object) -> list[Any]:
    """One array, or a list or tuple of them, as a list."""
    return [] if value is None else list(value) if isinstance(value, (list, tuple)) else [value]


def as_tensors(value: Any, float_dtype: tf.DType) -> Nest | None:
    """Converts arrays. NumPy's default float64 becomes `float_dtype`."""
    if isinstance(value, Mapping):
        return {key: as_tensors(item, float_dtype) for key, item in value.items()}
    if isinstance(value, (list, tuple)) and not _is_numbers(value):
        items = [as_tensors(item, float_dtype) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if value is None:
        return None
    tensor = value if tf.is_tensor(value) else tf.convert_to_tensor(np.asarray(value))
    return tf.cast(tensor, float_dtype) if tensor.dtype == tf.float64 else tensor


def _is_numbers(value: object) -> bool:
    """Whether it is an array written as nested lists."""
    while isinstance(value, (list, tuple)) and value:
        value = value[0]
    return bool(np.isscalar(value))


def _is_array(value: object) -> bool:
    return hasattr(value, "__array__") and hasattr(value, "shape")


def _has_length(data: Any) -> bool:
    try:
        len(data)
    except (TypeError, NotImplementedError, RuntimeError):  # as iterable datasets raise
        return False
    return True


def _holds_columns(data: object, labelled: bool) -> bool:
    """A list of arrays is a list of examples, unless examples would need labels."""
    if isinstance(data, list):
        return labelled and bool(data) and all(map(_is_array, data))
    if isinstance(data, tuple) and len(data) > 3 and isinstance(data[0], tuple):
        return False
    leaves = tf.nest.flatten(data) if isinstance(data, (tuple, dict)) else [data]
    return bool(leaves) and all(map(_is_array, leaves))


def _stack(samples: list[Any], top: bool = True) -> Arrays:
    first = samples[0]
    if isinstance(first, Mapping):
        return {key: _stack([sample[key] for sample in samples], False) for key in first}
    if isinstance(first, (list, tuple)) and (top or not _is_numbers(first)):
        return tuple(_stack(list(column), False) for column in zip(*samples, strict=True))
    return np.stack([np.asarray(sample) for sample in samples])
