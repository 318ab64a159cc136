"""The checkpoint keys of Keras variables."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable

import tensorflow as tf

from compat.train.checkpoints.reader import Reader

_COUNTER = re.compile(r"_(\d+)(?=[/_]|$)")


class Names:
    """Keys a variable by its Keras path.

    Keras numbers unnamed layers through the life of a process, so a model that is made outside
    `model_fn` may be `dense_2` today and `dense` in the checkpoint. Such a variable takes the
    saved key, provided that there is only one way to pair them up.
    """

    def __init__(self, find_checkpoint: Callable[[], str | None]) -> None:
        self._find_checkpoint = find_checkpoint
        self._paths: dict[str, str] = {}
        self._renumbered: list[list[str]] = []

    @functools.cached_property
    def saved(self) -> dict[str, list[int]]:
        checkpoint = self._find_checkpoint()
        if checkpoint is None:
            return {}
        return Reader(checkpoint).shapes

    def key_for(self, path: str, shape: tf.TensorShape, *, may_drift: bool) -> str:
        path = key = re.sub(r"[^\w./-]|^[_/-]", "x", path, flags=re.ASCII)
        if may_drift and path not in self.saved:
            stem = without_counters(path)
            alike = [k for k, s in self.saved.items() if shape == s and without_counters(k) == stem]
            alike.sort(key=_counters)
            key = next((k for k in alike if k not in self._paths), path)
            if key != path:
                self._renumbered.append(alike)
        self._paths[key] = path
        return key

    def check(self) -> None:
        for keys in self._renumbered:
            paths = [self._paths[key] for key in keys if key in self._paths]
            if len(paths) != len(keys) or paths != sorted(paths, key=_counters):
                raise ValueError(
                    f"Cannot tell which of the checkpoint's {keys} belong to the model's {paths}: "
                    "Keras has numbered the layers differently this time. Give the layers the "
                    "names that they have in the checkpoint, with name=."
                )


def without_counters(path: str) -> str:
    return _COUNTER.sub("", path)


def _counters(key: str) -> list[int]:
    return [int(number) for number in _COUNTER.findall(key)]
