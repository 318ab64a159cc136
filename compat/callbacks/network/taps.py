"""Collects a step's layer outputs and gradients by name, from its one forward and backward pass."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import keras
import tensorflow as tf

from compat._types import Gradient
from compat.callbacks.network.members import Network, Weight, layers_of, weights_of
from compat.train.native.variables import name_of

_GRADIENTS = "gradients/"
_ABSENT = object()


class Patch:
    """Sets attributes on instances for a `with` block, unseen by Keras's attribute tracking."""

    def __init__(self, changes: Iterable[tuple[Any, str, Any]]) -> None:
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

    A layer's output is `NAME` or `NAME/output`. A gradient is `gradients/` and then the weight's
    path, whose leading parts may be left out, as in `gradients/hidden/kernel`.
    """

    def __init__(self, network: Network, names: Iterable[str]) -> None:
        self._network = network
        self._names = sorted(names)
        self.gradient_names = [name for name in self._names if name.startswith(_GRADIENTS)]
        self._replica = threading.local()  # a strategy traces each replica on its own thread

    def layer_changes(self) -> list[tuple[Any, str, Any]]:
        """What to `Patch` while the step runs, or is traced."""
        changes = []
        layers = layers_of(self._network)
        for layer in layers:
            names = [n for n in self._names if n in (layer.name, f"{layer.name}/output")]
            if names and sum(other.name == layer.name for other in layers) > 1:
                raise ValueError(
                    f"A hook asks for {names[0]!r}, but several layers have that name."
                )
            if names:
                changes.append((layer, "call", self._noting(layer.call, names)))
        return changes

    def _noting(self, call: Callable[..., Any], names: list[str]) -> Callable[..., Any]:
        @functools.wraps(call)
        def noted(*args: Any, **kwargs: Any) -> Any:
            output = call(*args, **kwargs)
            self.noted.update(dict.fromkeys(names, output))
            return output

        return noted

    @property
    def noted(self) -> dict[Any, Any]:
        return vars(self._replica).setdefault("values", {})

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
