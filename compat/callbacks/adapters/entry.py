"""`as_keras_callback`, `as_paddle_callback` and `as_hook`."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping
from typing import Any

import keras
import tensorflow as tf

from compat._types import Fetch
from compat.callbacks.adapters.groups import GuestGroup, HookGroup, KerasGroup, PaddleGroup
from compat.callbacks.adapters.guest import Guest
from compat.callbacks.adapters.hooks.guest import HookGuest
from compat.callbacks.adapters.hooks.host import FIND, HookHost, HookSettings
from compat.callbacks.adapters.keras.guest import KerasGuest
from compat.callbacks.adapters.keras.host import KerasHost
from compat.callbacks.adapters.paddle.guest import PaddleGuest
from compat.callbacks.adapters.paddle.host import ModelHost
from compat.callbacks.callback import Callback, Callbacks, Style, flatten, style_of
from compat.callbacks.checks import one_of, whole_number
from compat.callbacks.network.members import Network
from compat.train import SessionRunHook

_GUESTS = {"hook": HookGuest, "keras": KerasGuest, "paddle": PaddleGuest}


def as_keras_callback(callbacks: Callbacks) -> keras.callbacks.Callback:
    """Makes one Keras callback of `callbacks`: hooks and Paddle-style ones, one or a list.

    Hooks may fetch `loss`, which is that batch's own, the global step, variables, metrics, the
    batch, a layer's output by the layer's name, `gradients/LAYER/WEIGHT`, and what `expose` has
    named. All come from the step's one forward pass. They may feed `learning_rate`, a dropout
    layer's `NAME/rate`, and what `feedable` has declared. They do not see `fit`'s validation. A
    `CheckpointSaverHook` resumes from its directory. Paddle-style callbacks get Paddle's logs and
    order of events, and a `self.model` that can `save`.

    A feed of any other name, and `steps_per_execution > 1` with anything that watches each step,
    raise `ValueError` before the step.

    Returns:
        The callback, for `fit`, `evaluate` or `predict`.

    Examples:
        >>> import keras
        >>> import numpy as np
        >>> from compat import callbacks, train
        >>> model = keras.Sequential([keras.Input([1]), keras.layers.Dense(1)])
        >>> model.compile("sgd", "mse")
        >>> stop = callbacks.as_keras_callback(train.StopAtStepHook(last_step=3))
        >>> x = np.ones((320, 1))
        >>> history = model.fit(x, x, callbacks=[stop], verbose=0)
        >>> int(model.optimizer.iterations)
        3
    """
    return _join(_parts(callbacks, "keras", KerasHost), KerasGroup)


def as_paddle_callback(callbacks: Callbacks) -> Callback:
    """Makes one callback for `Model` of `callbacks`: hooks and Keras ones, one or a list.

    Hooks may fetch what they may under `as_keras_callback`, and their `request_stop` takes effect
    after the step. Keras callbacks get running means, and `on_epoch_end` after the evaluation, with
    `val_*` in its logs.

    Returns:
        The callback, for `Model.fit`, `evaluate` or `predict`.
    """
    return _join(_parts(callbacks, "paddle", ModelHost), PaddleGroup)


def as_hook(
    callbacks: Callbacks,
    *,
    steps_per_epoch: int | None = None,
    epochs: int | None = None,
    model: Network | None = None,
    optimizer: keras.Optimizer | None = None,
    learning_rate: tf.Variable | str | None = None,
    loss: Fetch | None = FIND,
    metrics: Mapping[str, Any] | None = None,
    validate: Callable[[], Mapping[str, Any]] | None = None,
    batch_size: int | None = None,
    mode: str = "train",
) -> SessionRunHook:
    """Makes one hook of Keras callbacks and Paddle-style callbacks, one or a list.

    Args:
        callbacks: What to adapt. Each run of the session is a batch to them.
        steps_per_epoch: Without it, the whole loop is one epoch. Epochs are counted from the
            global step, so they carry on when training is resumed.
        epochs: Stops the loop after this many.
        model: What callbacks save and restore. By default, the one layer or module in the
            session's `checkpoint`, or the graph's variables. Under an Estimator it may be the Keras
            3 model that `model_fn` uses.
        optimizer: The Keras optimizer. By default, the one in the session's `checkpoint`. Under an
            Estimator it may be the one that `model_fn` uses.
        learning_rate: In a graph, the variable that holds the rate, or its name.
        loss: A fetch, or None. By default it is the one named `loss`, or in a graph without one,
            the last of `tf.GraphKeys.LOSSES`.
        metrics: Further fetches, by their keys in the logs.
        validate: Called after each epoch, it returns the evaluation's loss and metrics by name.
            In a graph, a checkpoint is saved first, for `estimator.evaluate` to read.
        batch_size: For the logs, where the feeds do not show it.
        mode: `train`, `eval` or `predict`: which events the callbacks get.

    Returns:
        The hook, for a monitored session or an Estimator.

    Raises:
        ValueError: `epochs` or `validate` comes without `steps_per_epoch`, or outside training.
    """
    sizes = {"steps_per_epoch": steps_per_epoch, "epochs": epochs, "batch_size": batch_size}
    for name, size in sizes.items():
        if size is not None:
            whole_number(name, size)
    one_of("mode", mode, ("train", "eval", "predict"))
    if (epochs or validate) and (steps_per_epoch is None or mode != "train"):
        raise ValueError('epochs and validate need steps_per_epoch, and mode="train".')
    if metrics is not None and not isinstance(metrics, Mapping):
        metrics = {name: name for name in flatten(metrics)}
    settings = HookSettings(
        mode,
        steps_per_epoch,
        epochs,
        batch_size,
        model,
        optimizer,
        learning_rate,
        loss,
        dict(metrics or {}),
        validate,
    )
    parts: list[Any] = []
    for are_hooks, adjacent in itertools.groupby(_originals(callbacks), _is_hook):
        members = list(adjacent)
        if are_hooks:
            parts += members
        else:  # one host for both styles, so that `validate` is called once
            parts.append(HookHost(_join(_guests(members), GuestGroup), settings))
    return _join(parts, HookGroup)


def _guests(members: list[Any]) -> list[Guest]:
    runs = itertools.groupby(members, style_of)
    return [_GUESTS[style](list(run)) for style, run in runs]


def _is_hook(member: object) -> bool:
    return style_of(member) == "hook"


def _originals(callbacks: Callbacks) -> list[Any]:
    """Adapters are taken apart, so that nothing is translated twice and a round trip is exact."""
    return [each for item in flatten(callbacks) for each in getattr(item, "_adapted", [item])]


def _parts(callbacks: Callbacks, own: Style, host: Callable[[Guest], Any]) -> list[Any]:
    parts: list[Any] = []
    for style, group in itertools.groupby(_originals(callbacks), style_of):
        members = list(group)
        parts += members if style == own else [host(_GUESTS[style](members))]
    return parts


def _join(parts: list[Any], group: type) -> Any:
    return parts[0] if len(parts) == 1 else group(parts)
