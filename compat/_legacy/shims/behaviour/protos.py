"""Booleans in integer fields, and floats in boolean ones, which protobuf 3 converted."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import tensorflow as tf

Method = Callable[..., None]

# Each backend of protobuf keeps these classes elsewhere.
RepeatedField = type(tf.train.Int64List().value)
MapField = type(tf.compat.v1.ConfigProto().device_count)


def _plain(value: Any, field: Any = None) -> Any:
    """`value` as protobuf takes it for the field with this descriptor."""
    if isinstance(value, bool | np.bool_):
        return int(value)  # which boolean and float fields take too
    if isinstance(value, float | np.floating) and field and field.type == field.TYPE_BOOL:
        return bool(value)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        return [_plain(item, field) for item in value]
    return value


def _repeatable(value: Any) -> Any:
    """An iterator would be used up by a first attempt that fails."""
    return list(value) if hasattr(value, "__next__") else value


def constructor(today: Method) -> Method:
    @functools.wraps(today)
    def initialize(self: Any, /, *args: Any, **fields: Any) -> None:
        fields = {name: _repeatable(value) for name, value in fields.items()}
        try:
            return today(self, *args, **fields)
        except TypeError:
            self.Clear()
        known = self.DESCRIPTOR.fields_by_name
        today(self, *args, **{name: _plain(v, known.get(name)) for name, v in fields.items()})

    return initialize


def assignment(today: Method) -> Method:
    @functools.wraps(today)
    def assign(self: Any, name: str, value: Any) -> None:
        today(self, name, _plain(value, self.DESCRIPTOR.fields_by_name.get(name)))

    return assign


def append(today: Method) -> Method:
    @functools.wraps(today)
    def append(self: Any, value: Any) -> None:
        today(self, int(value) if type(value) in (bool, np.bool_) else value)

    return append


def extend(today: Method) -> Method:
    @functools.wraps(today)
    def extend(self: Any, values: Iterable[Any]) -> None:
        values, length = _repeatable(values), len(self)
        try:
            return today(self, values)
        except TypeError:
            del self[length:]
        today(self, _plain(values))

    return extend


def set_item(today: Method) -> Method:
    @functools.wraps(today)
    def set_item(self: Any, key: Any, value: Any) -> None:
        today(self, key, _plain(_repeatable(value)))  # a slice that fails is left resized

    return set_item
