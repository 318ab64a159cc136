"""The dictionary of results that callbacks see."""

from typing import Any

_OLDER = {
    "accuracy": "acc",
    "crossentropy": "ce",
    "mae": "mean_absolute_error",
    "mape": "mean_absolute_percentage_error",
    "mse": "mean_squared_error",
    "msle": "mean_squared_logarithmic_error",
}


class Logs(dict[str, Any]):
    """Holds Keras 2.2's keys, such as `val_acc`, and also answers to 2.3's, `val_accuracy`."""

    def __missing__(self, key: str) -> object:
        head, gap, tail = str(key).rpartition("_")
        if tail in _OLDER and (older := head + gap + _OLDER[tail]) in self:
            return self[older]
        raise KeyError(key)

    def get(self, key: str, default: object = None) -> Any:
        try:
            return self[key]
        except KeyError:
            return default

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return dict, (dict(self),)
