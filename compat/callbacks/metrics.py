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
        """Returns the accuracy since `reset`, or a list with one for each of `topk`."""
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


class _Binary(Metric):
    """A metric of two classes, in which the label 1 is the positive one."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.reset()

    def name(self) -> str:
        return self._name

    def _columns(
        self, scores: npt.ArrayLike, labels: npt.ArrayLike
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each example's probability, and whether it is a positive one."""
        scores, labels, kind = np.asarray(scores), np.asarray(labels), type(self).__name__
        if scores.size != labels.size:
            raise ValueError(
                f"{kind} needs one probability for each label, but the predictions have shape "
                f"{scores.shape} and the labels {labels.shape}."
            )
        if (scores < 0).any() or (scores > 1).any():
            raise ValueError(
                f"{kind} needs probabilities, but the predictions range from {scores.min():g} to "
                f"{scores.max():g}. Apply a sigmoid or softmax, in the network or in `compute`."
            )
        return scores.ravel(), labels.ravel() == 1


class Precision(_Binary):
    """The share of positive examples among those predicted as positive, or 0 if there are none.

    Args:
        name: The key in the logs.
    """

    def __init__(self, name: str = "precision") -> None:
        super().__init__(name)

    def update(self, preds: npt.ArrayLike, labels: npt.ArrayLike, *args: Any) -> None:
        """Takes in one batch.

        Args:
            preds: A probability for each example. From 0.5 up, it predicts a positive.
            labels: 1 or 0 for each.

        Raises:
            ValueError: There is not one probability for each label.
        """
        scores, positive = self._columns(preds, labels)
        self.tp += int((positive & (scores >= 0.5)).sum())
        self.fp += int((~positive & (scores >= 0.5)).sum())

    def accumulate(self) -> float:
        return self.tp / max(self.tp + self.fp, 1)

    def reset(self) -> None:
        self.tp = self.fp = 0


class Recall(_Binary):
    """The share of the positive examples that were predicted as such, or 0 if there are none.

    Args:
        name: The key in the logs.
    """

    def __init__(self, name: str = "recall") -> None:
        super().__init__(name)

    def update(self, preds: npt.ArrayLike, labels: npt.ArrayLike, *args: Any) -> None:
        """Takes in one batch.

        Args:
            preds: A probability for each example. As in Paddle, exactly 0.5 predicts a negative.
            labels: 1 or 0 for each.

        Raises:
            ValueError: There is not one probability for each label.
        """
        scores, positive = self._columns(preds, labels)
        self.tp += int((positive & (scores > 0.5)).sum())
        self.fn += int((positive & ~(scores > 0.5)).sum())

    def accumulate(self) -> float:
        return self.tp / max(self.tp + self.fn, 1)

    def reset(self) -> None:
        self.tp = self.fn = 0


class Auc(_Binary):
    """The area under the ROC curve, or 0 until both classes have been seen.

    Args:
        curve: Only "ROC". For the other curve there is `keras.metrics.AUC(curve="PR")`.
        num_thresholds: Probabilities are told apart in steps of 1 / `num_thresholds`.
        name: The key in the logs.

    Raises:
        ValueError: `curve` is another, or `num_thresholds` is no positive integer.
    """

    def __init__(self, curve: str = "ROC", num_thresholds: int = 4095, name: str = "auc") -> None:
        if curve != "ROC":
            raise ValueError(f'curve must be "ROC", but is {curve!r}. Use keras.metrics.AUC.')
        self._steps = whole_number("num_thresholds", num_thresholds)
        super().__init__(name)

    def update(self, preds: npt.ArrayLike, labels: npt.ArrayLike, *args: Any) -> None:
        """Takes in one batch.

        Args:
            preds: For each example the probabilities of both classes, or that of the positive one.
            labels: 1 or 0 for each.

        Raises:
            ValueError: There is not one row of probabilities for each label.
        """
        scores = np.asarray(preds)
        if scores.shape[-1:] == (2,) and scores.size == 2 * np.size(labels):
            scores = scores[..., 1]
        scores, positive = self._columns(scores, labels)
        bins = (np.nan_to_num(scores) * self._steps).astype(int)
        np.add.at(self._counts, (positive.astype(int), bins), 1)

    def accumulate(self) -> float:
        negative, positive = self._counts
        # How often a positive example outranks a negative one. A tie counts half.
        wins = positive @ (negative.cumsum() - negative / 2)
        return float(wins / max(positive.sum() * negative.sum(), 1))

    def reset(self) -> None:
        self._counts = np.zeros((2, self._steps + 1))
