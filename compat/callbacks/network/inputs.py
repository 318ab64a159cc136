"""What a network's inputs are: which fields of a batch, and of what shapes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

import keras
import tensorflow as tf

from compat._types import Nest
from compat.callbacks.data import as_fields
from compat.callbacks.network.members import Network
from compat.runtime.internals import callbacks as internals

# The shape and dtype of each input, or of each label.
Spec: TypeAlias = tf.TensorSpec | keras.KerasTensor
Specs: TypeAlias = Spec | Sequence[Spec] | Mapping[str, Spec]


class Inputs:
    """Splits batches, and remembers their form.

    Attributes:
        described: The inputs' shapes and types as JSON, from their specs or else the first batch.
    """

    def __init__(self, network: Network, inputs: Specs | None, labels: Specs | None) -> None:
        specs = _specs("inputs", inputs)
        self._count = len(specs) or None
        self._label_count = len(_specs("labels", labels))
        self._network = network
        self.described: Any = describe(specs) if specs else None

    def split(self, fields: list[Any], arity: int | None, labelled: bool) -> tuple[Any, Any]:
        """A batch's inputs, and its labels. `arity` is the network's."""
        if isinstance(fields[0], (tuple, list, Mapping)) and len(fields) <= 3:
            count = 1  # Keras's layout: (inputs, labels, weights), each of which may be nested
        elif self._count:
            count = self._count
        elif self._label_count and labelled:
            count = len(fields) - self._label_count
        else:
            count = len(internals.functional_inputs(self._network)) or arity or 0
            count = count or max(len(fields) - labelled, 1)
        if not 0 < count <= len(fields):
            raise ValueError(
                f"A batch has {len(fields)} fields, which is too few for the network's inputs and "
                "labels. Give each example as (input, ..., label, ...)."
            )
        labels = fields[count:]
        if len(labels) == 1 and isinstance(labels[0], (tuple, list)):
            labels = list(labels[0])
        return fields[:count], labels

    def note(self, inputs: list[Any]) -> None:
        if self.described is None:
            self.described = describe(inputs, any_batch_size=True)


def _specs(name: str, given: Specs | None) -> list[Any]:
    specs = list(given.values()) if isinstance(given, Mapping) else as_fields(given)
    if not all(hasattr(spec, "shape") and hasattr(spec, "dtype") for spec in specs):
        raise TypeError(
            f"{name} must be a tf.TensorSpec or keras.Input, or a list of them, but is {given!r}."
        )
    return specs


def describe(inputs: list[Any], any_batch_size: bool = False) -> list[Any] | Literal[False]:
    """False for inputs, such as sparse ones, that this form cannot hold."""

    def entry(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {"keys": {key: entry(item) for key, item in value.items()}}
        if isinstance(value, (list, tuple)):
            return [entry(item) for item in value]
        if value is None or isinstance(value, (tf.SparseTensor, tf.RaggedTensor)):
            raise TypeError
        shape = [None if size is None or size < 0 else int(size) for size in value.shape]
        shape[:1] = [None] if any_batch_size and shape else shape[:1]
        return {"shape": shape, "dtype": tf.as_dtype(value.dtype).name}

    try:
        return entry(inputs)
    except (TypeError, ValueError):
        return False


def specs_of(described: Any) -> Any:
    if isinstance(described, list):
        return [specs_of(item) for item in described]
    if "keys" in described:
        return {key: specs_of(item) for key, item in described["keys"].items()}
    return tf.TensorSpec(described["shape"], described["dtype"])


def zeros_of(described: Any) -> list[Nest]:
    return tf.nest.map_structure(
        lambda spec: tf.zeros([1 if size is None else size for size in spec.shape], spec.dtype),
        specs_of(described),
    )
