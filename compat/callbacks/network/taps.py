"""Collects a step's layer outputs and gradients by name, from its one forward and backward pass."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import keras
import tensorflow as tf

from compat._types import Gradient
from compat.callbacks.network.dropout import FedDropout, fed_dropout, layer_with_rate
from compat.callbacks.network.layer_names import means_output, means_preactivation
from compat.callbacks.network.members import Network, Weight, layers_of, weights_of
from compat.train.native.exposing import collecting
from compat.train.native.variables import name_of

_GRADIENTS = "gradients/"
_ABSENT = object()

# An object, the name of an attribute, and a value for it.
Change = tuple[object, str, object]


class Patch:
    """Sets attributes on instances for a `with` block, unseen by Keras's attribute tracking."""

    def __init__(self, changes: Iterable[Change]) -> None:
        self._changes = [(vars(owner), name, value) for owner, name, value in changes]

    def __enter__(self) -> None:
        self._before = [fields.get(name, _ABSENT) for fields, name, _ in self._changes]
        for fields, name, value in self._changes:
            fields[name] = value

    def __exit__(self, *exception: Any) -> None:
        for (fields, name, _), before in zip(self._changes, self._before):
            if before is _ABSENT:
                fields.pop(name, None)
            else:
                fields[name] = before


class Taps:
    """Notes the values with these names. Names of other things are left to others.

    They are a layer's values, as in `layer_names`; `outputs`; what the step exposes; and gradients,
    as `gradients/` and then an end of the weight's path, such as `gradients/hidden/kernel`.
    """

    def __init__(self, network: Network, names: Iterable[str]) -> None:
        self._network = network
        self._names = sorted(names)
        self.gradient_names = [name for name in self._names if name.startswith(_GRADIENTS)]
        self._replica = threading.local()  # a strategy traces each replica on its own thread

    def layer_changes(self) -> list[Change]:
        """What to `Patch` while the step runs, or is traced."""
        layers = layers_of(self._network)
        calls: dict[keras.Layer, Callable[..., Any]] = {}
        activations: dict[keras.Layer, Callable[..., Any]] = {}
        for name in self._names:
            if (dropout := layer_with_rate(name, layers)) is not None:
                calls[dropout] = self._noting_rate(fed_dropout(dropout), name)
        for name in self._names:
            after = [layer for layer in layers if means_output(name, layer)]
            before = [layer for layer in layers if means_preactivation(name, layer)]
            if name == "outputs" and not after:
                after = [layer for layer in layers if layer is self._network]
            if len(after + before) > 1:
                raise ValueError(f"A hook asks for {name!r}, but several layers have that name.")
            for layer in after:
                calls[layer] = self._noting(calls.get(layer, layer.call), name)
            for layer in before:
                activation = activations.get(layer, layer.activation)
                activations[layer] = self._noting_argument(activation, name)
        changes: list[Change] = [(layer, "call", call) for layer, call in calls.items()]
        return changes + [(layer, "activation", each) for layer, each in activations.items()]

    def _noting_rate(self, dropout: FedDropout, name: str) -> Callable[..., tf.Tensor]:
        def noted(inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
            self.noted[name] = dropout.rate.read_value()
            return dropout.call(inputs, training)

        return noted

    def _noting_argument(self, function: Callable[..., Any], name: str) -> Callable[..., Any]:
        def noted(value: tf.Tensor) -> tf.Tensor:
            self.noted[name] = value
            return function(value)

        return noted

    def _noting(self, call: Callable[..., Any], name: str) -> Callable[..., Any]:
        @functools.wraps(call)
        def noted(*args: Any, **kwargs: Any) -> Any:
            output = call(*args, **kwargs)
            self.noted[name] = output
            return output

        return noted

    @property
    def noted(self) -> dict[Any, Any]:
        return vars(self._replica).setdefault("values", {})

    def begin(self) -> contextlib.AbstractContextManager[None]:
        """Forgets what has been noted. Within the block, it notes what the step exposes too."""
        self.take()
        return collecting(self._names, self.noted)

    def take(self) -> dict[Any, Any]:
        """Returns what has been noted, and forgets it."""
        return vars(self._replica).pop("values", {})

    @tf.autograph.experimental.do_not_convert
    def note_gradients(
        self, gradients: Sequence[Gradient], weights: Sequence[Weight], optimizer: keras.Optimizer
    ) -> None:
        """Takes gradients as the optimizer does, and undoes its loss scaling."""
        for name in self.gradient_names:
            path = name.removeprefix(_GRADIENTS)
            found = [g for g, w in zip(gradients, weights) if f"/{name_of(w)}".endswith(f"/{path}")]
            if len(found) > 1:
                raise ValueError(f"A hook asks for {name!r}, which fits several weights.")
            if found and found[0] is not None:
                gradient = tf.convert_to_tensor(found[0])
                self.noted[name] = gradient / tf.cast(optimizer.scale_loss(1.0), gradient.dtype)


def names_on_offer(network: Network, phase: str) -> Iterator[str]:
    yield from (layer.name for layer in layers_of(network) if type(layer).__name__ != "InputLayer")
    if phase == "train":
        yield from (_GRADIENTS + name_of(w) for w in weights_of(network) if w.trainable)
