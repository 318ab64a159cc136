"""What a Paddle-style callback is, and how the three styles are told apart."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypeAlias

import keras

from compat.train import SessionRunHook

Logs = dict[str, Any]
StrPath = str | os.PathLike[str]
Style = Literal["hook", "keras", "paddle"]


class Callback:
    """Extends `Model.fit`, `evaluate` and `predict`. Events reach callbacks in list order.

    A subclass need not call `super().__init__()`. After an exception no further event fires.

    Attributes:
        model: The `Model`. Setting `model.stop_training` ends `fit` after the current epoch.
        params: `batch_size`, `epochs`, `steps`, `verbose` and `metrics`, a list of names.

    Examples:
        >>> import keras
        >>> import numpy as np
        >>> from compat import callbacks
        >>> class Announce(callbacks.Callback):
        ...     def on_epoch_end(self, epoch, logs=None):
        ...         print("epoch", epoch, "ended at step", logs["step"])
        >>> model = callbacks.Model(keras.Sequential([keras.Input([1]), keras.layers.Dense(1)]))
        >>> model.prepare(keras.optimizers.SGD(), "mse")
        >>> x = np.ones((4, 1), "float32")
        >>> model.fit((x, x), batch_size=2, verbose=0, callbacks=[Announce()])
        epoch 0 ended at step 1
    """

    model: Any = None
    params: Any = None

    def __init__(self) -> None:
        self.model = None
        self.params = {}

    def set_params(self, params: dict[str, Any]) -> None:
        """Keeps `params`, before the first event of each call."""
        self.params = params

    def set_model(self, model: Any) -> None:
        """Keeps `model`, before `set_params`."""
        self.model = model

    def on_train_begin(self, logs: Logs | None = None) -> None:
        """Opens `fit`. `logs` is None."""

    def on_train_end(self, logs: Logs | None = None) -> None:
        """Closes `fit`, with the `logs` of the last batch, which may be one of evaluation."""

    def on_eval_begin(self, logs: Logs | None = None) -> None:
        """Opens an evaluation, in `fit` after `on_epoch_end`. `logs` has `steps` and `metrics`."""

    def on_eval_end(self, logs: Logs | None = None) -> None:
        """Closes an evaluation, with the `logs` of its last batch."""

    def on_predict_begin(self, logs: Logs | None = None) -> None:
        """Opens `predict`. `logs` has `steps`."""

    def on_predict_end(self, logs: Logs | None = None) -> None:
        """Closes `predict`, with the `logs` of its last batch."""

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        """Opens a pass over the training data. `epoch` counts from 0, and `logs` is None."""

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        """Closes the pass `epoch` over the training data, with the `logs` of its last batch."""

    def on_train_batch_begin(self, step: int, logs: Logs | None = None) -> None:
        """Precedes a training step. `step` counts from 0 in each epoch, and `logs` is None."""

    def on_train_batch_end(self, step: int, logs: Logs | None = None) -> None:
        """`logs` has this batch's `loss` as a list, the metrics so far, `step` and `batch_size`."""

    def on_eval_batch_begin(self, step: int, logs: Logs | None = None) -> None:
        """Precedes an evaluation step. `step` counts from 0, and `logs` is None."""

    def on_eval_batch_end(self, step: int, logs: Logs | None = None) -> None:
        """Follows the evaluation's `step`, with `logs` like those of `on_train_batch_end`."""

    def on_predict_batch_begin(self, step: int, logs: Logs | None = None) -> None:
        """Precedes the prediction's `step`, with the `logs` of the one before."""

    def on_predict_batch_end(self, step: int, logs: Logs | None = None) -> None:
        """Follows a prediction step. `logs` has `step` and `batch_size`."""


# One callback or hook, or lists of them. Paddle's own callbacks pass for a `Callback`.
Callbacks: TypeAlias = Callback | keras.callbacks.Callback | SessionRunHook | Sequence["Callbacks"]

EVENTS = tuple(name for name in vars(Callback) if name.startswith("on_"))


def fire(callbacks: list[Any], method: str, *arguments: Any) -> None:
    """Calls a method on each callback that has it."""
    for callback in callbacks:
        handler = getattr(callback, method, None)
        if handler is not None:
            handler(*arguments)


def flatten(items: object) -> Iterator[Any]:
    """The members of one callback, of None, or of lists of them."""
    if isinstance(items, (list, tuple, Iterator)):
        for item in items:
            yield from flatten(item)
    elif items is not None:
        yield items


def style_of(item: object) -> Style:
    if isinstance(item, type):
        raise TypeError(f"Got the class {item.__name__}. Pass an instance: {item.__name__}(...).")
    if isinstance(item, Callback):
        return "paddle"
    if hasattr(item, "before_run"):
        return "hook"
    if hasattr(item, "on_test_begin"):
        return "keras"
    if any(hasattr(item, event) for event in EVENTS):
        return "paddle"
    raise TypeError(
        f"Expected a SessionRunHook, a Keras callback or a Paddle-style callback, but got {item!r}."
    )
