"""What a Keras callback finds in `self.model` under a loop of another style."""

from __future__ import annotations

from collections.abc import MutableMapping
from typing import Any

import keras
import numpy as np

from compat.callbacks.adapters.guest import Run
from compat.callbacks.callback import StrPath
from compat.callbacks.network.members import (
    Network,
    is_built,
    layers_of,
    trainable_weights_of,
    weights_of,
)
from compat.callbacks.network.taps import Patch
from compat.runtime.internals import callbacks as internals
from compat.runtime.internals.keras3 import loops

_KerasModel: Any = keras.Model


class _Holder(_KerasModel):
    """Lets Keras write and read the weights of what is not a Keras model."""

    def __init__(self, weights: list[Any]) -> None:
        super().__init__(name="network")
        self._held = lambda: weights  # out of sight of Keras's tracking
        self.built = True

    def save_own_variables(self, store: MutableMapping[str, np.ndarray]) -> None:
        for index, weight in enumerate(self._held()):
            store[str(index)] = weight.numpy()

    def load_own_variables(self, store: MutableMapping[str, np.ndarray]) -> None:
        _assign(self._held(), [store[str(index)][...] for index in range(len(store.keys()))])


class KerasModelView(loops.Resumable):
    """Attributes that it lacks are the network's."""

    train_function = None  # Up to Keras 3.12, `TensorBoard` looks in it for a graph to write.

    def __init__(self, run: Run) -> None:
        self._run = run
        self.optimizer = run.optimizer
        self.stop_training = self.stop_evaluating = self.stop_predicting = False

    def __getattr__(self, name: str) -> Any:
        network = getattr(vars(self).get("_run"), "network", None)
        if network is None:
            raise AttributeError(f"The callback uses model.{name}. Pass as_hook(..., model=model).")
        found = getattr(network, name)
        self._run.before_reading()
        return found

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._network(*args, **kwargs)

    @property
    def _network(self) -> Network:
        if self._run.network is None:
            raise ValueError(
                "A callback needs the model's weights. Pass as_hook(..., model=model)."
            )
        self._run.before_reading()
        return self._run.network

    @property
    def metrics(self) -> list[Any]:
        guessed = {name: True for name in self._run.metric_names if "acc" in name}
        return internals.as_compiled_metrics(guessed | self._run.rising)

    @property
    def built(self) -> bool:
        return is_built(self._network)

    @property
    def layers(self) -> list[Any]:
        network = self._network
        if isinstance(network, keras.Model):
            return list(network.layers)
        return [network] if isinstance(network, keras.Layer) else layers_of(network)

    @property
    def weights(self) -> list[Any]:
        return weights_of(self._network)

    @property
    def trainable_variables(self) -> list[Any]:
        return trainable_weights_of(self._network)

    trainable_weights = trainable_variables

    def get_weights(self) -> list[Any]:
        return [np.array(weight.numpy()) for weight in self.weights]

    def set_weights(self, values: list[Any]) -> None:
        _assign(self.weights, values)

    def save(self, filepath: StrPath, overwrite: bool = True, **options: Any) -> None:
        keras.saving.save_model(self._network, filepath, overwrite=overwrite, **options)

    def save_weights(self, filepath: StrPath, overwrite: bool = True, **options: Any) -> None:
        model, with_optimizer = self._as_compiled()
        with with_optimizer:
            model.save_weights(filepath, overwrite=overwrite, **options)

    def load_weights(self, filepath: StrPath, **options: Any) -> None:
        model, with_optimizer = self._as_compiled()
        with with_optimizer:
            model.load_weights(filepath, **options)

    def _as_compiled(self) -> tuple[Any, Patch]:
        """Keras's files hold the state of the optimizer that a model has been compiled with."""
        network = self._network
        model = network if isinstance(network, keras.Model) else _Holder(weights_of(network))
        trains = isinstance(self.optimizer, keras.Optimizer) and self.optimizer.built
        return model, Patch([(model, "optimizer", self.optimizer)] if trains else [])


def _assign(weights: list[Any], values: list[Any]) -> None:
    own, given = [tuple(w.shape) for w in weights], [np.shape(value) for value in values]
    if own != given:
        raise ValueError(f"The model's weights have the shapes {own}, but got {given}.")
    for weight, value in zip(weights, values):
        weight.assign(value)
