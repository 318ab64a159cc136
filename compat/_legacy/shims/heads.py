"""The helpers that custom heads borrow from `head.base_head` and `canned.head`."""

from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import tensorflow as tf

from compat.estimator.config.arguments import call_by_name
from compat.estimator.export import ClassificationOutput
from compat.estimator.heads import base, checks
from compat.estimator.heads.keys import MetricKeys

Function = Callable[..., Any]
v1 = tf.compat.v1


def _for_each_example(row: Any, logits: Any) -> tf.Tensor:
    return tf.tile(tf.expand_dims(row, 0), [tf.shape(logits)[0], 1])


def all_class_ids(logits: Any, n_classes: int) -> tf.Tensor:
    return _for_each_example(tf.range(n_classes), logits)


def all_classes(logits: Any, n_classes: int, label_vocabulary: Any = None) -> tf.Tensor:
    return _for_each_example(label_vocabulary or tf.as_string(tf.range(n_classes)), logits)


def classification_output(scores: Any, n_classes: int, label_vocabulary: Any = None) -> Any:
    return ClassificationOutput(scores, all_classes(scores, n_classes, label_vocabulary))


def check_logits_final_dim(logits: Any, expected_logits_dimension: Any) -> tf.Tensor:
    return checks.logits_of_width(logits, expected_logits_dimension)


def check_dense_labels_match_logits_and_reshape(
    labels: Any, logits: Any, expected_labels_dimension: int
) -> tf.Tensor:
    return checks.dense_labels(labels, logits, expected_labels_dimension)


def check_label_range(labels: Any, n_classes: Any, message: str | None = None) -> tf.Tensor:
    if message is None:
        return checks.in_range(labels, n_classes)
    return checks.guarded(labels, (labels >= 0) & (labels <= n_classes - 1), message, labels)


def get_weights_and_check_match_logits(
    features: Any, weight_column: Any, logits: Any, allow_per_logit_weights: bool = False
) -> Any:
    return checks.example_weights(features, weight_column, logits, allow_per_logit_weights)


def call_loss_fn(
    loss_fn: Function, labels: Any, logits: Any, features: Any, expected_loss_dim: int = 1
) -> tf.Tensor:
    losses = call_by_name(loss_fn, labels=labels, logits=logits, features=features)
    return checks.one_row_each(losses, logits, expected_loss_dim, "loss_fn's result")


def create_eval_metrics_tuple(fn: Function, kwargs: Mapping[str, Any]) -> tuple[Function, Any]:
    """Returns `TPUEstimatorSpec.eval_metrics`: a function of the tensors alone, and those."""
    tensors = {key: value for key, value in kwargs.items() if tf.is_tensor(value)}
    return lambda **given: fn(**{**kwargs, **given}), tensors


def update_metric_with_broadcast_weights(eval_metric: Any, values: Any, weights: Any) -> None:
    values = tf.cast(values, tf.float32)
    if weights is not None:
        weights = tf.broadcast_to(weights, tf.shape(values))
    eval_metric.update_state(values=values, sample_weight=weights)


def append_update_ops(train_op: Any) -> Any:
    updates = v1.get_collection(v1.GraphKeys.UPDATE_OPS)
    return tf.group(train_op, *updates) if updates else train_op


def create_estimator_spec_train_op(
    head_name: str | None,
    optimizer: Any = None,
    trainable_variables: Any = None,
    train_op_fn: Function | None = None,
    update_ops: Any = None,
    regularized_training_loss: Any = None,
    loss_reduction: str = "sum_over_batch_size",
) -> Any:
    head: Any = SimpleNamespace(name=head_name, loss_reduction=loss_reduction)
    return base.training_step(
        head, regularized_training_loss, optimizer, trainable_variables, train_op_fn, update_ops
    )


def create_estimator_spec_summary(
    regularized_training_loss: Any,
    regularization_losses: Sequence[Any] | None = None,
    summary_key_fn: Callable[[str], str] | None = None,
) -> None:
    values = {
        MetricKeys.LOSS: regularized_training_loss,
        MetricKeys.LOSS_REGULARIZATION: base.penalty(regularization_losses),
    }
    with v1.name_scope(""):
        for key, value in values.items():
            if value is not None:
                v1.summary.scalar(summary_key_fn(key) if summary_key_fn else key, value)
