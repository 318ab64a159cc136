"""The tasks that choose among classes: one of two, one of many, or any number of many."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import tensorflow as tf

from compat._types import Labels, TensorLike
from compat.estimator import export
from compat.estimator.heads import checks, keys
from compat.estimator.heads.checks import WeightColumn
from compat.estimator.heads.keys import MetricKeys, PredictionKeys
from compat.estimator.heads.measures import LABELS, Measure, at_thresholds
from compat.estimator.heads.task import Function, Task

Vocabulary = Sequence[str] | None


class _Classification(Task):
    def __init__(
        self,
        n_classes: int,
        width: int,
        weight_column: WeightColumn | None,
        vocabulary: Vocabulary,
        loss_fn: Function | None,
    ) -> None:
        if vocabulary is not None and not isinstance(vocabulary, list | tuple):
            raise ValueError(f"label_vocabulary must be a list or a tuple, given: {vocabulary!r}.")
        super().__init__(width, weight_column, loss_fn)
        self.n_classes = n_classes
        self.vocabulary = list(vocabulary or ())

    def require_whole_vocabulary(self) -> None:
        """Raises `ValueError` if there is a vocabulary and it does not name each class once."""
        if self.vocabulary and len(self.vocabulary) != self.n_classes:
            raise ValueError(
                f"label_vocabulary has {len(self.vocabulary)} entries, but n_classes is "
                f"{self.n_classes}. Make them agree."
            )

    def _ids(self, labels: tf.Tensor) -> tf.Tensor:
        """Looks up string labels, and returns others as they are."""
        if (labels.dtype == tf.string) != bool(self.vocabulary):
            raise ValueError(
                "String labels need a label_vocabulary, and other labels must not have one. "
                f"Given: {labels.dtype.name} labels and {len(self.vocabulary)} entries."
            )
        if not self.vocabulary:
            return labels
        entries = tf.lookup.KeyValueTensorInitializer(
            self.vocabulary, list(range(len(self.vocabulary))), tf.string, tf.int64
        )
        return tf.lookup.StaticHashTable(entries, -1, name="class_id_lookup").lookup(labels)

    def _integer_ids(self, labels: tf.Tensor) -> tf.Tensor:
        ids = self._ids(labels)
        if not ids.dtype.is_integer:
            raise ValueError(f"Labels dtype should be integer, given: {ids.dtype.name}. Cast them.")
        return checks.in_range(ids, self.n_classes)

    def _all_classes(self, like: tf.Tensor) -> tf.Tensor:
        return _for_each_example(self.vocabulary or tf.as_string(tf.range(self.n_classes)), like)

    def _choice(self, logits: tf.Tensor, scores: tf.Tensor) -> dict[str, tf.Tensor]:
        """Returns the predictions of a softmax over `scores`."""
        ids = tf.expand_dims(tf.argmax(scores, -1, name=PredictionKeys.CLASS_IDS), -1)
        if self.vocabulary:
            names = [*self.vocabulary, "UNK"]
            classes = tf.gather(tf.constant(names), tf.minimum(ids, len(self.vocabulary)))
        else:
            classes = tf.as_string(ids, name="str_classes")
        return {
            PredictionKeys.LOGITS: logits,
            PredictionKeys.PROBABILITIES: tf.nn.softmax(scores, name=PredictionKeys.PROBABILITIES),
            PredictionKeys.CLASS_IDS: ids,
            PredictionKeys.CLASSES: classes,
            PredictionKeys.ALL_CLASS_IDS: _for_each_example(tf.range(self.n_classes), logits),
            PredictionKeys.ALL_CLASSES: self._all_classes(logits),
        }

    def _signatures(self, predictions: dict[str, tf.Tensor]) -> dict[str, export.ExportOutput]:
        scores = predictions[PredictionKeys.PROBABILITIES]
        output = export.ClassificationOutput(scores, self._all_classes(scores))
        return {keys.CLASSIFY_SERVING_KEY: output}


class Binary(_Classification):
    """Sigmoid cross-entropy on one logit. Labels may be probabilities."""

    def __init__(
        self,
        weight_column: WeightColumn | None,
        thresholds: Iterable[float] | None,
        vocabulary: Vocabulary,
        loss_fn: Function | None,
    ) -> None:
        super().__init__(2, 1, weight_column, vocabulary, loss_fn)
        chosen, score = PredictionKeys.CLASS_IDS, PredictionKeys.LOGISTIC
        self.measures |= {
            MetricKeys.ACCURACY: Measure("accuracy", chosen),
            MetricKeys.PRECISION: Measure("precision", chosen),
            MetricKeys.RECALL: Measure("recall", chosen),
            MetricKeys.PREDICTION_MEAN: Measure("mean", score),
            MetricKeys.LABEL_MEAN: Measure("mean", LABELS),
            MetricKeys.ACCURACY_BASELINE: Measure("majority", LABELS),
            MetricKeys.AUC: Measure("ROC", score),
            MetricKeys.AUC_PR: Measure("PR", score),
            **at_thresholds(thresholds, score),
        }

    def _predictions(self, logits: tf.Tensor) -> dict[str, tf.Tensor]:
        scores = tf.concat([tf.zeros_like(logits), logits], -1, name="two_class_logits")
        logistic = tf.sigmoid(logits, name=PredictionKeys.LOGISTIC)
        return {PredictionKeys.LOGISTIC: logistic, **self._choice(logits, scores)}

    def _labels(self, labels: Labels, logits: tf.Tensor) -> tf.Tensor:
        ids = self._ids(checks.dense_labels(labels, logits, 1))
        return checks.in_range(tf.cast(ids, tf.float32), 2)

    def _losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        return tf.nn.sigmoid_cross_entropy_with_logits(labels, logits)

    def _signatures(self, predictions: dict[str, tf.Tensor]) -> dict[str, export.ExportOutput]:
        regression = export.RegressionOutput(predictions[PredictionKeys.LOGISTIC])
        return {**super()._signatures(predictions), keys.REGRESS_SERVING_KEY: regression}


class MultiClass(_Classification):
    """Softmax cross-entropy on one logit for each of three or more classes."""

    def __init__(
        self,
        n_classes: int,
        weight_column: WeightColumn | None,
        vocabulary: Vocabulary,
        loss_fn: Function | None,
    ) -> None:
        if n_classes is None or (not tf.is_tensor(n_classes) and n_classes <= 2):
            raise ValueError(
                f"n_classes must be greater than 2, given: {n_classes}. Two classes take a binary "
                "head, and fewer leave nothing to learn."
            )
        super().__init__(n_classes, n_classes, weight_column, vocabulary, loss_fn)
        self.measures[MetricKeys.ACCURACY] = Measure("accuracy", PredictionKeys.CLASS_IDS)

    def _predictions(self, logits: tf.Tensor) -> dict[str, tf.Tensor]:
        return self._choice(logits, logits)

    def _labels(self, labels: Labels, logits: tf.Tensor) -> tf.Tensor:
        return self._integer_ids(checks.dense_labels(labels, logits, 1))

    def _losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        ids = tf.cast(tf.squeeze(labels, -1), tf.int64)
        return tf.expand_dims(tf.nn.sparse_softmax_cross_entropy_with_logits(ids, logits), -1)


class MultiLabel(_Classification):
    """Sigmoid cross-entropy averaged over classes. Labels are multi-hot, or sparse ids or names."""

    def __init__(
        self,
        n_classes: int,
        weight_column: WeightColumn | None,
        thresholds: Iterable[float] | None,
        vocabulary: Vocabulary,
        loss_fn: Function | None,
        singled_out: Iterable[int | str] | None,
        *,
        predicts_classes: bool,
    ) -> None:
        if n_classes is None or n_classes < 2:
            raise ValueError(f"n_classes must be 2 or more, given: {n_classes}.")
        super().__init__(n_classes, n_classes, weight_column, vocabulary, loss_fn)
        self.require_whole_vocabulary()
        self._predicts_classes = predicts_classes
        score = PredictionKeys.PROBABILITIES
        self.measures |= {
            MetricKeys.AUC: Measure("ROC", score),
            MetricKeys.AUC_PR: Measure("PR", score),
            **at_thresholds(thresholds, score),
        }
        for entry in () if singled_out is None else singled_out:
            index = self._index_of(entry)
            name = self.vocabulary[index] if self.vocabulary else f"class{index}"
            self.measures |= {
                MetricKeys.PROBABILITY_MEAN_AT_NAME % name: Measure("mean", score, None, index),
                MetricKeys.AUC_AT_NAME % name: Measure("ROC", score, None, index),
                MetricKeys.AUC_PR_AT_NAME % name: Measure("PR", score, None, index),
            }

    def _index_of(self, entry: int | str) -> int:
        known: Sequence[Any] = self.vocabulary if isinstance(entry, str) else range(self.n_classes)
        if entry not in known:
            raise ValueError(
                f"classes_for_class_based_metrics holds {entry!r}, which is neither in "
                f"label_vocabulary nor an id below n_classes={self.n_classes}."
            )
        return known.index(entry)

    def _predictions(self, logits: tf.Tensor) -> dict[str, tf.Tensor]:
        predictions = {
            PredictionKeys.LOGITS: logits,
            PredictionKeys.PROBABILITIES: tf.sigmoid(logits, name=PredictionKeys.PROBABILITIES),
        }
        if self._predicts_classes:
            predictions[PredictionKeys.CLASSES] = self._all_classes(logits)
        return predictions

    def _labels(self, labels: Labels, logits: tf.Tensor) -> tf.Tensor:
        if not isinstance(labels, tf.SparseTensor):
            return checks.in_range(checks.dense_labels(labels, logits, self.width), 2)
        if labels.dtype.is_integer:
            ids = checks.in_range(labels.values, self.n_classes)
        else:
            ids = self._integer_ids(labels.values)
        present = tf.sparse.to_indicator(labels.with_values(ids), self.n_classes)
        return checks.dense_labels(tf.cast(present, tf.int64), logits, self.width)

    def _losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        each = tf.nn.sigmoid_cross_entropy_with_logits(tf.cast(labels, tf.float32), logits)
        return tf.reduce_mean(each, -1, keepdims=True)


def _for_each_example(row: TensorLike, batch: tf.Tensor) -> tf.Tensor:
    return tf.tile(tf.expand_dims(row, 0), [tf.shape(batch)[0], 1])
