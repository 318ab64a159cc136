"""Methods that Keras layers and models had in TensorFlow 1.15."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf


def apply(self: Any, inputs: Any, *args: Any, **kwargs: Any) -> Any:
    """Calls the layer."""
    return self(inputs, *args, **kwargs)


def get_losses_for(self: Any, inputs: Any) -> list[Any]:
    """Returns the losses that depend on `inputs`, or with None those that depend on no input."""
    return _depending_on(self, self.losses, inputs)


def get_updates_for(self: Any, inputs: Any) -> list[Any]:
    """Returns the updates that depend on `inputs`, or with None those that depend on no input."""
    return _depending_on(self, self.updates, inputs)


def _depending_on(layer: Any, candidates: list[Any], inputs: Any) -> list[Any]:
    from tf_keras.src.utils.tf_utils import get_reachable_from_inputs

    sources = [node.input_tensors for node in layer.inbound_nodes] if inputs is None else inputs
    reached = get_reachable_from_inputs(tf.nest.flatten(sources), candidates)
    return [value for value in candidates if (value in reached) != (inputs is None)]


def accepting_inputs(add_update: Callable[..., None]) -> Callable[..., None]:
    """Lets `add_update` take `inputs`, which 1.15 already worked out for itself."""

    @functools.wraps(add_update)
    def accepting(self: Any, updates: Any, inputs: Any = None) -> None:
        add_update(self, updates)

    return accepting


def predict_proba(self: Any, x: Any, batch_size: int = 32, verbose: int = 0) -> Any:
    """Returns the model's outputs."""
    return self.predict(x, batch_size=batch_size, verbose=verbose)


def predict_classes(self: Any, x: Any, batch_size: int = 32, verbose: int = 0) -> Any:
    """Returns the likeliest class, or for a single output whether it exceeds one half."""
    scores = predict_proba(self, x, batch_size, verbose)
    return (scores > 0.5).astype("int32") if scores.shape[-1] == 1 else scores.argmax(-1)


def without_cell_scopes(build: Callable[..., None]) -> Callable[..., None]:
    """Names a recurrent layer's weights `lstm/kernel`, as in 1.15's checkpoints.

    Keras now builds each cell in a scope of the cell's name, giving `lstm/lstm_cell/kernel`.
    """

    @functools.wraps(build)
    def build_in_own_scope(self: Any, input_shape: Any) -> None:
        cells = self.cells if hasattr(self, "cells") else [self.cell]
        names = [(cell, cell._name) for cell in cells if hasattr(cell, "_name")]
        scope = tf.get_current_name_scope()
        for cell, _ in names:
            cell._name = scope and f"{scope}/"  # The slash re-enters the current scope.
        try:
            build(self, input_shape)
        finally:
            for cell, name in names:
                cell._name = name

    return build_in_own_scope
