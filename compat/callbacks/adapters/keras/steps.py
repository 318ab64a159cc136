"""Versions of a Keras model's step functions that also return named values of the same step."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from compat._types import Gradient, Nest
from compat.callbacks.adapters.keras.losses import own_loss, spies_on_means
from compat.callbacks.network.taps import Change, Patch, Taps
from compat.runtime.internals import callbacks as internals
from compat.train.native.traces import Traces

_CACHE = "_compat_tapped"


class TappedStep:
    """Called like `model.train_function`, it returns that result and the values by name.

    The model is changed only for the length of a call. `kind` is `train`, `test` or `predict`.
    """

    def __init__(self, model: keras.Model, kind: str, names: frozenset[str]) -> None:
        self._model, self._kind, self._names = model, kind, names
        self._step = getattr(model, f"{kind}_step")
        self._taps = Taps(model, names)
        patch = Patch([(model, f"{kind}_step", self._tapped), *self._taps.layer_changes()])
        means = spies_on_means(model, self._taps) if kind != "predict" and "loss" in names else []
        spies = Patch(self._spies_on_optimizers() + means)
        with patch, Patch([(model, f"{kind}_function", None)]):
            getattr(model, f"make_{kind}_function")(force=True)
            self._function = _direct(getattr(model, f"{kind}_function"), patch, spies)

    def __call__(self, data: Nest) -> tuple[Any, dict[str, Any]]:
        result = self._function(data)
        return result["own"], result["values"]

    @tf.autograph.experimental.do_not_convert
    def _tapped(self, data: Nest) -> dict[str, Any]:
        with self._taps.begin():
            own = self._step(data)
        noted = self._taps.take()
        values = {name: noted[name] for name in sorted(self._names) if name in noted}
        if self._kind == "predict":
            return {"own": own, "values": values}
        loss, weight = own_loss(own, noted) if "loss" in self._names else (None, None)
        if (replica := tf.distribute.get_replica_context()).num_replicas_in_sync > 1:
            # Keras averages what a step returns, so each replica returns the whole.
            for name, value in values.items():
                if name in self._taps.gradient_names:
                    values[name] = replica.all_reduce("SUM", value)
                else:
                    values[name] = tf.nest.map_structure(_of_all_replicas, value)
            loss = loss if loss is None or weight is None else _weighted_mean(loss, weight)
        if loss is not None:
            values["loss"] = loss
        return {"own": own, "values": values}

    def _spies_on_optimizers(self) -> list[Change]:
        """A `train_step` of the user's own may have several, as attributes of the model."""
        if not self._taps.gradient_names:
            return []
        found = {id(v): v for v in vars(self._model).values() if isinstance(v, keras.Optimizer)}
        return [(each, "apply", self._noting_gradients(each)) for each in found.values()]

    def _noting_gradients(self, optimizer: keras.Optimizer) -> Callable[..., object]:
        apply = optimizer.apply

        def noted(
            grads: Sequence[Gradient], trainable_variables: Sequence[keras.Variable] | None = None
        ) -> object:
            weights = trainable_variables or self._model.trainable_variables
            self._taps.note_gradients(grads, weights, optimizer)
            return apply(grads, trainable_variables)

        return noted


def _of_all_replicas(value: tf.Tensor) -> tf.Tensor:
    replica = tf.distribute.get_replica_context()
    if value.shape.rank != 0:
        return replica.all_gather(value, 0)
    return value if value.dtype.is_floating else replica.all_gather(value[None], 0)


def _weighted_mean(loss: tf.Tensor, weight: tf.Tensor) -> tf.Tensor:
    """Of a short batch, replicas get unequal shares, and some may get none."""
    weight = tf.reduce_sum(tf.cast(weight, loss.dtype))
    share = tf.where(weight > 0, loss * weight, tf.zeros_like(loss))
    total, count = tf.distribute.get_replica_context().all_reduce("SUM", [share, weight])
    return tf.math.divide_no_nan(total, count)


def step_function(
    model: keras.Model, kind: str, names: frozenset[str]
) -> Callable[[Any], tuple[Any, dict[str, Any]]]:
    """Tapped steps are kept on the model's own function, which `compile` drops, for later calls."""
    own = getattr(model, f"{kind}_function")
    if not names and internals.compiled_step(own) is None:
        return _untapped(own)
    cache = vars(own).setdefault(_CACHE, {})
    if names not in cache:
        cache[names] = TappedStep(model, kind, names) if names else _untapped(_direct(own))
    return cache[names]


def _direct(function: Callable[[Any], Any], *patches: Patch) -> Callable[[Any], Any]:
    """`function` takes a list of one batch. `patches` apply wherever its Python code may run."""
    compiled, traces = internals.compiled_step(function), Traces(*patches)

    def call(data: list[Nest]) -> Any:
        argument = data if compiled is function else data[0]
        return traces.call(compiled, (argument,), {}, lambda: function(data))

    return call


def _untapped(function: Callable[[Any], Any]) -> Callable[[Any], tuple[Any, dict[str, Any]]]:
    return lambda data: (function(data), {})
