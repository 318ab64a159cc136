"""The names under which hooks fetch the batch."""

from __future__ import annotations

from collections.abc import Mapping

import tensorflow as tf

from compat._types import Nest
from compat.callbacks.adapters.guest import Batch
from compat.callbacks.data import size_of
from compat.callbacks.network.members import Network, symbolic_inputs

PARTS = ("inputs", "features", "labels", "sample_weights")


def input_names(network: Network) -> list[str]:
    """Those of its `keras.Input`s, in order."""
    return [tensor.name for tensor in symbolic_inputs(network)]


def values_of(batch: Batch, network: Network) -> dict[str, Nest]:
    """Its parts, their members by key or position, and the names that they had in a graph."""
    inputs, labels, weights = batch
    flat = [leaf for leaf in tf.nest.flatten(list(batch)) if leaf is not None]
    values = {f"IteratorGetNext:{n}".removesuffix(":0"): leaf for n, leaf in enumerate(flat)}
    by_key = inputs if isinstance(inputs, Mapping) else {}
    values |= by_key or dict(zip(input_names(network), tf.nest.flatten(inputs)))
    if weights is None and (rows := size_of(inputs)) is not None:
        weights = tf.ones([rows])
    for name, part in zip(PARTS, (inputs, inputs, labels, weights)):
        if part is not None:
            values[name] = part
        if isinstance(part, (Mapping, tuple, list)):
            members = part.items() if isinstance(part, Mapping) else enumerate(part)
            values |= {f"{name}/{key}": member for key, member in members}
    return values
