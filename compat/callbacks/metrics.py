"""Paddle's metric protocol."""

from __future__ import annotations

import abc
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from compat._types import Nest
from compat.callbacks.checks import whole_number


class Metric(abc.ABC):
    """A metric kept in Python. `Model` takes any object with these methods.

    For each batch it calls `update(*compute(*outputs, *labels))`. `compute` gets eager tensors,
    and `update` gets NumPy arrays.
    """

    def compute(self, *args: Any) -> Nest | np.ndarray:
        """Reduces a batch's outputs and labels to what `update` needs."""
        return args

    @abc.abstractmethod
    def update(self, *args: Any) -> object:
        """Takes in one batch. What it returns, `train_batch` and `eval_batch` return."""

    @abc.abstractmethod
    def accumulate(self) -> float | list[float]:
        """The value over all batches since `reset`: a number, or a list with one per name."""

    @abc.abstractmethod
    def reset(self) -> None:
        """Forgets all batches."""

    @abc.abstractmethod
    def name(self) -> str | list[str]:
        """The key or keys in the logs."""


class Accuracy(Metric):
    """How often the label is among the `k` highest scores, for each `k` in `topk`.

    The key in the logs is `name`, by default `acc`, or `acc_top1`, `acc_top5` and so on if any `k`
    is above 1.
    """

    def __init__(self, topk: Sequence[int] | int = (1,), name: str | None = None) -> None:
        self.topk = tuple(whole_number("topk", k) for k in np.atleast_1d(topk).tolist())
        self.maxk = max(self.topk)
        stem = name or "acc"
        self._name = [stem] if self.maxk == 1 else [f"{stem}_top{k}" for k in self.topk]
        self.reset()

    def compute(self, pred: npt.ArrayLike, label: npt.ArrayLike, *args: Any) -> np.ndarray:
        """For each example, `max(topk)` flags that mark the rank of its label.

        Args:
            pred: A row of class scores for each example.
            label: Class numbers, with or without a last axis of size 1, or one-hot rows.

        Raises:
            ValueError: There is not one row of scores for each label.
        """
        scores, label = np.asarray(pred), np.asarray(label)
        if label.shape == scores.shape and label.shape[-1] > 1:
            label = label.argmax(-1)
        if scores.ndim < 2 or label.size * scores.shape[-1] != scores.size:
            raise ValueError(
                f"Accuracy needs a row of class scores for each label, but the scores have shape "
                f"{scores.shape} and the labels {label.shape}."
            )
        ranking = np.argsort(-scores, axis=-1, kind="stable")[..., : self.maxk]
        return (ranking == label.reshape(*scores.shape[:-1], 1)).astype("float32")

    def update(self, correct: npt.ArrayLike, *args: Any) -> float | list[float]:
        """Takes `correct`, the result of `compute`, and returns that batch's own accuracy."""
        flags = np.asarray(correct, "float64")
        flags = flags.reshape(-1, flags.shape[-1])
        hits = np.array([flags[:, :k].sum() for k in self.topk])
        self._hits += hits
        self._seen += len(flags)
        return self._rates(hits, len(flags))

    def accumulate(self) -> float | list[float]:
        return self._rates(self._hits, self._seen)

    def reset(self) -> None:
        self._hits = np.zeros(len(self.topk))
        self._seen = 0

    def name(self) -> list[str]:
        return self._name

    @staticmethod
    def _rates(hits: np.ndarray, seen: int) -> float | list[float]:
        rates = list(hits / max(seen, 1))
        return rates if len(rates) > 1 else rates[0]
