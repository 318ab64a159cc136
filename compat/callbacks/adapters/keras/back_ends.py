"""Steps of Keras's JAX and PyTorch back ends that also return their batch's own loss."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import keras

from compat.callbacks.adapters.keras.losses import own_loss, spies_on_means
from compat.callbacks.network.taps import Patch, Taps

_KEY = "compat_batch_loss"


class LossStep:
    """Called like `model.train_function`, it returns that result and the values by name."""

    def __init__(self, model: keras.Model, kind: str) -> None:
        self._step = getattr(model, f"{kind}_step")
        self._taps = Taps(model, ())
        tapped = (model, f"{kind}_step", self._tapped)
        self._patch = Patch([tapped, *spies_on_means(model, self._taps)])
        with self._patch, Patch([(model, f"{kind}_function", None)]):
            getattr(model, f"make_{kind}_function")(force=True)
            self._function = getattr(model, f"{kind}_function")

    @classmethod
    def of(cls, model: keras.Model, kind: str, own: Callable[..., Any]) -> LossStep:
        """It is kept on the model's own function, which `compile` drops."""
        if _KEY not in vars(own):
            vars(own)[_KEY] = cls(model, kind)
        return vars(own)[_KEY]

    def __call__(self, *arguments: Any) -> tuple[Any, dict[str, Any]]:
        with self._patch:
            result = self._function(*arguments)
        loss = _logs_in(result).pop(_KEY, None)
        return result, {} if loss is None else {"loss": keras.ops.convert_to_numpy(loss)[()]}

    def _tapped(self, *arguments: Any) -> Any:
        self._taps.take()
        result = self._step(*arguments)
        logs = _logs_in(result)
        loss, _ = own_loss(logs, self._taps.take())
        if loss is not None:
            logs[_KEY] = loss
        return result


def _logs_in(result: Any) -> dict[str, Any]:
    """With JAX, a step returns its logs and then the state."""
    return result[0] if isinstance(result, tuple) else result
