"""The part of `Model` that callbacks act on, which adapters also build around other loops."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from compat._types import Nest
from compat.callbacks.callback import StrPath
from compat.callbacks.network import saving
from compat.callbacks.network.inputs import Inputs, Specs, specs_of, zeros_of
from compat.callbacks.network.members import Caller, Network, Weight, is_built, weights_of
from compat.callbacks.network.optimizer import OptimizerView


class ModelState:
    def __init__(
        self, network: Network, inputs: Specs | None = None, labels: Specs | None = None
    ) -> None:
        self.network = network
        self.mode = "train"
        self.stop_training = False
        self._inputs = Inputs(network, inputs, labels)
        self._optimizer: OptimizerView | None = None
        self._save_dir: Any = None
        self._rising: dict[str, bool] = {}
        self._cleanup = contextlib.ExitStack()

    @property
    def optimizer(self) -> keras.Optimizer | None:
        """The Keras optimizer, or None."""
        return None if self._optimizer is None else self._optimizer.keras_optimizer

    def parameters(self) -> list[Weight]:
        """The network's weights, trainable or not."""
        return weights_of(self.network)

    def save(self, path: StrPath, training: bool = True) -> None:
        """Writes a checkpoint, or without `training` a SavedModel, at `path`. See `Model.save`."""
        described = self._inputs.described
        if training:
            saving.save(path, self.network, self._optimizer, described)
            return
        if not described:
            raise ValueError(
                "An export needs the shapes of the inputs. Run a batch first, or make the model "
                "as Model(network, inputs=[tf.TensorSpec(...)])."
            )
        call = Caller(self.network)
        saving.export(path, self.network, lambda *inputs: call(inputs, False), specs_of(described))

    def load(
        self, path: StrPath, skip_mismatch: bool = False, reset_optimizer: bool = False
    ) -> None:
        """Restores what `save` wrote, or else raises and changes no weight.

        Args:
            path: The prefix, or a directory for its newest whole checkpoint.
            skip_mismatch: Whether to leave out, with a warning, what does not fit.
            reset_optimizer: Whether to leave the optimizer as it is. Otherwise its state comes
                back too, provided that `prepare` has been called.

        Raises:
            tf.errors.DataLossError: A file is damaged. The message names it.
            ValueError: The checkpoint is of another network or optimizer.
        """
        stored = saving.Stored(path)
        if not is_built(self.network) and (described := stored.notes["inputs"]):
            self._build(zeros_of(described))
            self._inputs.described = self._inputs.described or described
        stored.load(self.network, None if reset_optimizer else self._optimizer, skip_mismatch)

    def _build(self, inputs: Sequence[Nest | None]) -> None:
        with tf.init_scope():
            Caller(self.network)(inputs, False)

    def _at_exit(self, release: Callable[[], Any]) -> None:
        """Has `release` called when the current call ends, even if that is by an exception."""
        self._cleanup.callback(release)

    def _on_termination(self, save: Callable[[], None]) -> None:
        """Has `save` called on SIGTERM, between steps, where the loop is ours."""
