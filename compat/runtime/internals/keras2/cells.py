"""The names of recurrent weights. This is imported while Keras loads, so it imports no Keras."""

import functools
from collections.abc import Callable

import tensorflow as tf


def without_cell_scopes(build: Callable[..., None]) -> Callable[..., None]:
    """Names a recurrent layer's weights `lstm/kernel`, as in 1.15's checkpoints.

    Keras builds each cell in a scope of the cell's name, giving `lstm/lstm_cell/kernel`.
    """

    @functools.wraps(build)
    def build_in_own_scope(self: tf.Module, input_shape: tf.TensorShape) -> None:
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
