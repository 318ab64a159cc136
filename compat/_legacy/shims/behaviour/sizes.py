"""Booleans, whole floats and numerals in the place of sizes."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

Initializer = Callable[[Any, Any], None]


def as_integer(value: Any) -> Any:
    """The integer that `value` stands for, or else `value`, for TensorFlow to refuse."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, tf.compat.v1.Dimension):
        return value.value
    if isinstance(value, str):
        return int(value) if value.strip().isdecimal() else value
    if isinstance(value, int | np.integer | np.bool_):
        return int(value)
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return int(value)
    return value


def from_any_whole_number(today: Initializer) -> Initializer:
    @functools.wraps(today)
    def initialize(self: tf.compat.v1.Dimension, value: Any) -> None:
        today(self, value if type(value) is int or value is None else as_integer(value))

    return initialize


def from_boolean(today: Initializer) -> Initializer:
    """A `Dimension` keeps a boolean as it is, and protobuf then refuses the shape."""

    @functools.wraps(today)
    def initialize(self: tf.compat.v1.Dimension, value: Any) -> None:
        today(self, int(value) if type(value) is bool else value)

    return initialize


def not_from_text(today: Initializer) -> Initializer:
    """With numerals as sizes, the shape "32" would be read as [3, 2]."""

    @functools.wraps(today)
    def initialize(self: tf.TensorShape, dims: Any) -> None:
        if type(dims) is str:
            raise TypeError(f"The string {dims!r} is not a shape. Give a list of sizes.")
        today(self, dims)

    return initialize
