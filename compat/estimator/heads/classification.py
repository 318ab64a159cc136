"""The head of a classifier that picks one of two or more classes, in the 1.15 flavour."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from compat.estimator import export
from compat.estimator.mode_keys import ModeKeys
from compat.estimator.spec import EstimatorSpec

_Reduction = tf.compat.v1.losses.Reduction
_metrics = tf.compat.v1.metrics


class ClassificationHead:
    """Cross-entropy over `n_classes`, from one logit for two classes and one per class for more.

    Labels are class ids, or strings from `label_vocabulary`. With two classes they may also be
    probabilities.
    """

    def __init__(
        self,
        n_classes: int,
        weight_column: Any,
        label_vocabulary: Sequence[str] | None,
        loss_reduction: str,
    ) -> None:
        if n_classes is None or n_classes < 2:
            raise ValueError(f"n_classes must be 2 or more, given: {n_classes}.")
        if label_vocabulary is not None and not isinstance(label_vocabulary, list | tuple):
            raise ValueError(f"label_vocabulary must be a list, given: {label_vocabulary!r}.")
        reductions = [name for name in _Reduction.all() if name != _Reduction.NONE]
        if loss_reduction not in reductions:
            raise ValueError(f"loss_reduction must be in {reductions}, given: {loss_reduction!r}.")
        self._n_classes = n_classes
        self._weight_column = weight_column
        self._vocabulary = label_vocabulary
        self._loss_reduction = loss_reduction
        self._binary = n_classes == 2
        self.logits_dimension = 1 if self._binary else n_classes

    def create_estimator_spec(
        self, features: dict[str, Any], mode: str, logits: Any, labels: Any, optimizer: Any
    ) -> EstimatorSpec:
        """Completes the model for `mode`; `optimizer` is used only in training."""
        with tf.compat.v1.name_scope("head"):
            predictions = self._predictions(logits)
            if mode == ModeKeys.PREDICT:
                return EstimatorSpec(mode, predictions, export_outputs=self._exports(predictions))
            labels = self._label_ids(labels, logits)
            weights = self._weights(features)
            losses = self._losses(labels, logits)
            loss = tf.compat.v1.losses.compute_weighted_loss(
                losses, weights, reduction=self._loss_reduction
            )
            if mode == ModeKeys.EVAL:
                metrics = self._metrics(labels, predictions, losses, weights)
                return EstimatorSpec(mode, predictions, loss, eval_metric_ops=metrics)
            step = optimizer.minimize(loss, global_step=tf.compat.v1.train.get_global_step())
            updates = tf.compat.v1.get_collection(tf.compat.v1.GraphKeys.UPDATE_OPS)
        with tf.compat.v1.name_scope(""):
            tf.compat.v1.summary.scalar("loss", loss)
            if self._loss_reduction == _Reduction.SUM:
                total_weight = tf.reduce_sum(weights * tf.ones_like(losses))
                tf.compat.v1.summary.scalar("average_loss", loss / total_weight)
        return EstimatorSpec(mode, predictions, loss, tf.group(step, *updates))

    def _predictions(self, logits: Any) -> dict[str, Any]:
        with tf.compat.v1.name_scope("predictions"):
            scores = tf.concat([tf.zeros_like(logits), logits], -1) if self._binary else logits
            class_ids = tf.expand_dims(tf.argmax(scores, -1), -1)
            names = self._vocabulary or [str(index) for index in range(self._n_classes)]
            per_example = [tf.shape(logits)[0], 1]
            predictions = {
                "logits": logits,
                "probabilities": tf.nn.softmax(scores, name="probabilities"),
                "class_ids": class_ids,
                "classes": tf.gather(tf.constant(names), class_ids),
                "all_class_ids": tf.tile(tf.range(self._n_classes)[None], per_example),
                "all_classes": tf.tile(tf.constant([list(names)]), per_example),
            }
            if self._binary:
                predictions["logistic"] = tf.sigmoid(logits, name="logistic")
        return predictions

    def _exports(self, predictions: dict[str, Any]) -> dict[str, Any]:
        classify = export.ClassificationOutput(
            predictions["probabilities"], predictions["all_classes"]
        )
        outputs = {
            tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY: classify,
            "classification": classify,
            "predict": export.PredictOutput(predictions),
        }
        if self._binary:
            outputs["regression"] = export.RegressionOutput(predictions["logistic"])
        return outputs

    def _label_ids(self, labels: Any, logits: Any) -> Any:
        """Returns labels of shape `[batch, 1]`, checked to be in range when the step runs."""
        if labels is None or isinstance(labels, tf.SparseTensor):
            raise ValueError(f"A classifier needs a dense tensor of labels, given: {labels!r}.")
        labels = _as_column(tf.convert_to_tensor(labels), "labels")
        labels.shape.assert_is_compatible_with([logits.shape[0], 1])
        if (labels.dtype == tf.string) != (self._vocabulary is not None):
            raise ValueError(
                "String labels need a label_vocabulary, and others must not have one; given "
                f"{labels.dtype.name} labels and label_vocabulary={self._vocabulary!r}."
            )
        if self._vocabulary is not None:
            ids = tf.range(len(self._vocabulary), dtype=tf.int64)
            entries = tf.lookup.KeyValueTensorInitializer(list(self._vocabulary), ids)
            labels = tf.lookup.StaticHashTable(entries, -1).lookup(labels)
        if self._binary:
            labels = tf.cast(labels, tf.float32)
        elif not labels.dtype.is_integer:
            raise ValueError(f"Labels must be integers, given: {labels.dtype.name}.")
        top = self._n_classes - 1
        in_range = tf.reduce_all((labels >= 0) & (labels <= top))
        check = tf.raw_ops.Assert(
            condition=in_range,
            data=[f"Labels must be in label_vocabulary or between 0 and {top}, given:", labels],
        )
        with tf.control_dependencies([check]):
            return tf.identity(labels)

    def _weights(self, features: dict[str, Any]) -> Any:
        if self._weight_column is None:
            return 1.0
        key = getattr(self._weight_column, "key", self._weight_column)
        if key not in features:
            raise ValueError(f"weight_column {key!r} is not among the features {list(features)}.")
        normalize = getattr(self._weight_column, "normalizer_fn", None) or tf.convert_to_tensor
        return _as_column(tf.cast(normalize(features[key]), tf.float32), "weights")

    def _losses(self, labels: Any, logits: Any) -> Any:
        if self._binary:
            return tf.nn.sigmoid_cross_entropy_with_logits(labels, logits)
        ids = tf.cast(labels[:, 0], tf.int64)
        return tf.nn.sparse_softmax_cross_entropy_with_logits(ids, logits)[:, None]

    def _metrics(
        self, labels: Any, predictions: dict[str, Any], losses: Any, weights: Any
    ) -> dict[str, Any]:
        class_ids = predictions["class_ids"]
        metrics = {
            "average_loss": _metrics.mean(losses, weights),
            "accuracy": _metrics.accuracy(labels, class_ids, weights),
        }
        if not self._binary:
            return metrics
        logistic = predictions["logistic"]
        positives = _metrics.mean(labels, weights)
        return metrics | {
            "precision": _metrics.precision(labels, class_ids, weights),
            "recall": _metrics.recall(labels, class_ids, weights),
            "prediction/mean": _metrics.mean(logistic, weights),
            "label/mean": positives,
            "accuracy_baseline": tuple(tf.maximum(mean, 1 - mean) for mean in positives),
            "auc": _metrics.auc(labels, logistic, weights),
            "auc_precision_recall": _metrics.auc(labels, logistic, weights, curve="PR"),
        }


def _as_column(values: Any, name: str) -> Any:
    if not any(values.shape.is_compatible_with(shape) for shape in ([None], [None, 1])):
        raise ValueError(
            f"{name} must have one value per example, but their shape is {values.shape}. "
            "Give class ids rather than one-hot rows."
        )
    return tf.reshape(values, [-1, 1])
