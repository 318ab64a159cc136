"""Checks fed values and turns them into tensors."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from compat.runtime.internals import execution
from compat.runtime.internals.patches import graph_mode
from compat.runtime.logs import warn_once
from compat.runtime.state.functions import HOST


def expand(feed_dict: Mapping[Any, Any]) -> tuple[list[Any], list[Any]]:
    """Returns the keys and values, with tuple keys and sparse or ragged tensors split up."""
    keys: list[Any] = []
    values: list[Any] = []
    for key, value in feed_dict.items():
        if type(key) in graph_mode.GRAPH_TENSOR_TYPES:
            keys.append(key)
            values.append(value)
        else:
            _expand_one(key, value, keys, values)
    return keys, values


def _expand_one(key: Any, value: Any, keys: list[Any], values: list[Any]) -> None:
    if not isinstance(key, (tf.Tensor, str)):
        if isinstance(key, tuple):
            if not isinstance(value, (list, tuple)) or len(value) != len(key):
                raise ValueError(
                    f"The feed_dict key {key!r} has {len(key)} parts, so its value must be a "
                    f"list or tuple of {len(key)} values."
                )
            for part, part_value in zip(key, value):
                _expand_one(part, part_value, keys, values)
            return
        for cls, _, split, _ in execution.COMPOSITE_TYPES[:-1]:
            if isinstance(key, cls):
                for part, part_value in split(key, value):
                    _expand_one(part, part_value, keys, values)
                return
    keys.append(key)
    values.append(value)


class Feed:
    """One fed tensor of the graph. Unless `checked`, it takes values of any shape.

    Attributes:
        copies: Whether each fed array is copied, so that nothing can keep its memory.
    """

    def __init__(self, graph: tf.Graph, key: Any, *, checked: bool = True) -> None:
        try:
            self.tensor = graph.as_graph_element(key, allow_operation=False)
        except (KeyError, TypeError, ValueError) as error:
            raise TypeError(f"Cannot interpret feed_dict key as Tensor: {error}") from None
        if checked and not graph.is_feedable(self.tensor):
            raise ValueError(
                f"Tensor {self.tensor} may not be fed: its value was used while the graph was "
                "built. Make it a placeholder instead."
            )
        self._dtype = self.tensor.dtype.base_dtype
        self._enum = self._dtype.as_datatype_enum
        opaque = self._dtype in (tf.resource, tf.variant)
        self._numpy_dtype = None if opaque else np.dtype(self._dtype.as_numpy_dtype)
        self.copies = True
        self._shape = self.tensor.shape if checked else tf.TensorShape(None)
        self._declared_sizes = graph_mode.declared_shape(self.tensor)
        self._known_good_shape: tuple[int, ...] | None = None

    def convert(self, value: Any) -> Any:
        if type(value) is not np.ndarray or value.dtype != self._numpy_dtype:
            if isinstance(value, execution.EagerTensor) and value.dtype == self._dtype:
                self._check_shape(tuple(value.shape))
                return value
            value = self._as_array(value)
        if self.copies:  # a tensor may share the array's memory, which the caller may reuse
            value = value.copy()
        if value.shape != self._known_good_shape:
            self._check_shape(value.shape)
        if self._declared_sizes and value.tolist() != self._declared_sizes:
            warn_once(
                f"The sparse placeholder with the shape {self.tensor.name!r} is fed another shape "
                f"than the {self._declared_sizes} that it declares, on which ops may have been "
                "built. Declare None for each size that varies."
            )
        try:
            return execution.EagerTensor(value, HOST, self._enum)
        except ValueError as error:  # an array of objects that are not all strings
            raise TypeError(
                f"Cannot feed this value to {self.tensor.name!r}, which has type "
                f"{self._dtype.name}: {error}"
            ) from None

    def _as_array(self, value: Any) -> np.ndarray:
        name = self.tensor.name
        if tf.is_symbolic_tensor(value) or self._numpy_dtype is None:
            raise TypeError(
                f"The value of a feed cannot be a {type(value).__name__}, as given for {name!r}. "
                "Feed Python scalars, strings, lists or NumPy arrays."
            )
        try:
            array = np.asarray(value, dtype=self._numpy_dtype)
            if type(value) is int and self._dtype.is_integer and int(array) != value:
                raise OverflowError(f"{value} is out of bounds")  # NumPy 1 wraps it round
            return array
        except (OverflowError, TypeError, ValueError) as error:
            cls = ValueError if isinstance(error, ValueError) else TypeError
            raise cls(
                f"Cannot feed this {type(value).__name__} to {name!r}, which has type "
                f"{self._dtype.name} and shape {self.tensor.shape}: {error}"
            ) from None

    def _check_shape(self, shape: tuple[int, ...]) -> None:
        if not self._shape.is_compatible_with(shape):
            raise ValueError(
                f"Cannot feed value of shape {shape} for Tensor {self.tensor.name!r}, "
                f"which has shape '{self.tensor.shape}'"
            )
        self._known_good_shape = shape


def components(keys: list[Any]) -> list[Any]:
    """The keys, with each sparse or ragged tensor replaced by the tensors that it is made of."""
    rows = execution.COMPOSITE_TYPES
    return [part for key in keys for part in next(r for r in rows if isinstance(key, r[0]))[3](key)]
