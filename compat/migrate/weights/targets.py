"""The layers of a Keras model that hold weights, and the names by which they are known."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import keras

from compat.runtime.internals.keras3.layers import sublayers

Path = tuple[str, ...]

CELLS = (keras.layers.LSTMCell, keras.layers.GRUCell, keras.layers.SimpleRNNCell)


@dataclass(eq=False)
class Target:
    """A layer with weights of its own.

    Attributes:
        paths: The layer names that lead to it, from the model's on. The first path is the one to
            show, and the others are other spellings.
        weights: By their own names, such as `kernel`.
    """

    layer: Any
    paths: list[Path]
    weights: dict[str, Any]

    @property
    def name(self) -> str:
        return "/".join(self.paths[0][1:] or self.paths[0])

    @property
    def is_cell(self) -> bool:
        return isinstance(self.layer, CELLS)


def targets_in(model: Any) -> list[Target]:
    if not isinstance(model, keras.layers.Layer):
        kind = f"{type(model).__module__}.{type(model).__name__}"
        raise TypeError(f"model must be a Keras 3 model or layer, from `import keras`, not {kind}.")
    if not model.weights:
        raise ValueError(
            f"The model {model.name!r} has no weights yet. Start it with keras.Input, or call it "
            "on a batch, before loading."
        )
    return list(_walk(model, [(model.name,)], set()))


def _walk(layer: Any, paths: list[Path], seen: set[int]) -> Iterator[Target]:
    for child, spellings in _children(layer):
        yield from _walk(child, [path + more for path in paths for more in spellings], seen)
    own: dict[str, Any] = {}
    for weight in layer.weights:
        if id(weight) not in seen:
            seen.add(id(weight))
            own[f"{weight.name}_{len(own)}" if weight.name in own else weight.name] = weight
    if own:
        yield Target(layer, paths, own)


def _children(layer: Any) -> list[tuple[Any, list[Path]]]:
    """Each sublayer, with what it may add to the path. Wrappers follow TensorFlow 1's scopes."""
    layers = keras.layers
    if isinstance(layer, layers.Bidirectional):
        directions = {"fw": layer.forward_layer, "bw": layer.backward_layer}
        return [(child, [(scope,), (child.name,)]) for scope, child in directions.items()]
    if isinstance(layer, layers.StackedRNNCells):
        return [(cell, [(f"cell_{i}",), (cell.name,)]) for i, cell in enumerate(layer.cells)]
    if isinstance(layer, layers.RNN):
        return [(layer.cell, [()])]  # every LSTM's cell has the same name, which tells nothing
    if isinstance(layer, layers.TimeDistributed):
        return [(layer.layer, [(layer.layer.name,), ()])]
    return [(child, [(child.name,)]) for child in sublayers(layer)]
