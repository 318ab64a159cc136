"""Versions of a Keras model's step functions that also return named values of the same step."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from compat._types import Gradient, Nest
from compat.callbacks.network.taps import Patch, Taps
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
        spies = Patch(self._spy_on_optimizer() + self._spy_on_means())
        with patch, Patch([(model, f"{kind}_function", None)]):
            getattr(model, f"make_{kind}_function")(force=True)
            self._function = _direct(getattr(model, f"{kind}_function"), patch, spies)

    def __call__(self, data: Nest) -> tuple[Any, dict[str, Any]]:
        result = self._function(data)
        return result["own"], result["values"]

    @tf.autograph.experimental.do_not_convert
    def _tapped(self, data: Nest) -> dict[str, Any]:
        self._taps.take()
        own = self._step(data)
        noted = self._taps.take()
        values = {name: noted[name] for name in self._names if name in noted}
        if self._kind == "predict":
            return {"own": own, "values": values}
        if (replica := tf.distribute.get_replica_context()).num_replicas_in_sync > 1:
            # Keras averages what a step returns, so each replica returns the whole.
            for name, value in values.items():
                summed = name in self._taps.gradient_names
                values[name] = (
                    replica.all_reduce("SUM", value) if summed else replica.all_gather(value, 0)
                )
        if "loss" in self._names and (loss := _own_loss(own, noted)) is not None:
            values["loss"] = loss
        return {"own": own, "values": values}

    def _spy_on_optimizer(self) -> list[tuple[Any, str, Any]]:
        optimizer = getattr(self._model, "optimizer", None)
        if optimizer is None or not self._taps.gradient_names:
            return []
        apply = optimizer.apply

        def noted(
            grads: Sequence[Gradient], trainable_variables: Sequence[keras.Variable] | None = None
        ) -> object:
            weights = trainable_variables or self._model.trainable_variables
            self._taps.note_gradients(grads, weights, optimizer)
            return apply(grads, trainable_variables)

        return [(optimizer, "apply", noted)]

    def _spy_on_means(self) -> list[tuple[Any, str, Any]]:
        """A step reports its loss as a running mean. The batch's own is what goes into it."""
        if self._kind == "predict" or "loss" not in self._names:
            return []
        means = [metric for metric in self._model.metrics if type(metric) is keras.metrics.Mean]
        return [change for mean in means for change in self._spy_on_mean(mean)]

    def _spy_on_mean(self, mean: keras.metrics.Mean) -> list[tuple[Any, str, Any]]:
        update_state, result = mean.update_state, mean.result

        def noted_update(values: tf.Tensor, sample_weight: tf.Tensor | None = None) -> object:
            self._taps.noted["mean", mean.name] = values
            return update_state(values, sample_weight)

        def noted_result() -> tf.Tensor:
            value = result()
            self._taps.noted["result", id(value)] = (mean.name, value)
            return value

        return [(mean, "update_state", noted_update), (mean, "result", noted_result)]


def _own_loss(logs: object, noted: dict[Any, Any]) -> tf.Tensor | None:
    reported = logs.get("loss") if isinstance(logs, dict) else None
    name, _ = noted.get(("result", id(reported)), ("loss", None))
    own = noted.get(("mean", name))
    return reported if own is None else tf.reduce_mean(own)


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
