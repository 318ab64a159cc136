"""The table of `Model.summary`."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import keras
import numpy as np
import tensorflow as tf

from compat._types import Nest
from compat.callbacks.network.inputs import Spec, describe
from compat.callbacks.network.members import Network, Weight, layers_of, weights_of
from compat.callbacks.network.taps import Patch

Shape: TypeAlias = Sequence[int | None]
InputSize: TypeAlias = Shape | Spec | Sequence[Shape | Spec]

_HEADINGS = ("Layer (type)", "Input Shape", "Output Shape", "Param #")


def inputs_of(input_size: InputSize, dtype: str | Sequence[str] | None) -> Any:
    """The inputs of these shapes, in the form of `Inputs.described`."""
    sizes: Any = input_size
    if not isinstance(sizes, (list, tuple)) or all(map(_is_size, sizes)):
        sizes = [sizes]
    dtypes: Any = (
        list(dtype) if isinstance(dtype, (list, tuple)) else [dtype or "float32"] * len(sizes)
    )
    if len(dtypes) != len(sizes):
        raise ValueError(f"There are {len(sizes)} inputs, but dtype is {dtype!r}.")
    return describe(list(map(_spec, sizes, dtypes)))


def _is_size(value: object) -> bool:
    return value is None or isinstance(value, (int, np.integer))


def _spec(size: Any, dtype: str) -> Spec:
    if hasattr(size, "shape") and hasattr(size, "dtype"):
        return size
    if not isinstance(size, (list, tuple, tf.TensorShape)) or not all(map(_is_size, size)):
        raise TypeError(
            "input_size must be a shape with its batch axis, such as (None, 28, 28), a "
            f"tf.TensorSpec, or a list of these, but it holds {size!r}."
        )
    return tf.TensorSpec([None if n is None or n < 0 else n for n in size], dtype)


def summarize(network: Network, run: Callable[[], object]) -> dict[str, int]:
    """Prints a row for each layer that `run` calls, and returns the numbers of parameters."""
    calls: dict[keras.Layer, tuple[str, str]] = {}

    def noting(layer: keras.Layer) -> Callable[..., Nest]:
        call = layer.call

        @functools.wraps(call)
        def noted(*args: Any, **kwargs: Any) -> Nest:
            output = call(*args, **kwargs)
            calls.setdefault(layer, (_shapes(args), _shapes(output)))
            return output

        return noted

    run()  # which may make further layers
    layers = layers_of(network)
    with Patch([(layer, "call", noting(layer)) for layer in layers]):
        run()
    rows = []
    for layer, shapes in calls.items():
        inner = [each for each in layers_of(layer) if each is not layer and each in calls]
        counted = {id(weight) for each in inner for weight in each.weights}
        own = [weight for weight in layer.weights if id(weight) not in counted]
        if own or not inner:
            rows.append((f"{layer.name} ({type(layer).__name__})", *shapes, f"{_count(own):,}"))
    weights = weights_of(network)
    total, trainable = _count(weights), _count([w for w in weights if w.trainable])
    widths = [max(map(len, column)) for column in zip(_HEADINGS, *rows)]
    heading, *lines = ("   ".join(map(str.ljust, r, widths)).rstrip() for r in [_HEADINGS, *rows])
    rule = "-" * (sum(widths) + 9)
    print(rule, heading, rule, *lines, rule, sep="\n")
    print(f"Total params: {total:,}\nTrainable params: {trainable:,}")
    print(f"Non-trainable params: {total - trainable:,}")
    return {"total_params": total, "trainable_params": trainable}


def _shapes(value: Nest) -> str:
    return ", ".join(str(list(leaf.shape)) for leaf in tf.nest.flatten(value) if tf.is_tensor(leaf))


def _count(weights: list[Weight]) -> int:
    return sum(math.prod(weight.shape) for weight in weights)
