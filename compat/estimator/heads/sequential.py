"""A head for models that predict at every step of a sequence."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import tensorflow as tf

from compat._types import Features, Labels
from compat.estimator.config.mode_keys import ModeKeys
from compat.estimator.config.spec import EstimatorSpec
from compat.estimator.heads import checks
from compat.estimator.heads.base import Head
from compat.estimator.heads.multi import MultiHead


class SequentialHeadWrapper(Head):
    """Scores each unmasked step of `[batch, time, ...]` logits as an example of `static_head`.

    `sequence_length_mask` is the key of a boolean `[batch, time]` feature. `feature_columns` are
    the keys of the other per-step features that `static_head` reads, such as its weights.
    """

    def __init__(
        self,
        static_head: Head,
        sequence_length_mask: str = "sequence_length_mask",
        feature_columns: str | Iterable[str] | None = None,
    ) -> None:
        if isinstance(static_head, MultiHead):
            raise ValueError("A MultiHead cannot be wrapped. Wrap each of its heads instead.")
        single = isinstance(feature_columns, str)
        self._per_step: list[Any] = [feature_columns] if single else list(feature_columns or ())
        for key in (sequence_length_mask, *self._per_step):
            if not isinstance(key, str):
                raise TypeError(f"The mask and feature_columns are string keys, given: {key!r}.")
        self.static_head = static_head
        self.input_sequence_mask_key = sequence_length_mask

    @property
    def name(self) -> str | None:
        return self.static_head.name and f"{self.static_head.name}_sequential"

    @property
    def logits_dimension(self) -> int:
        return self.static_head.logits_dimension

    @property
    def loss_reduction(self) -> str:
        return self.static_head.loss_reduction

    def predictions(self, logits: tf.Tensor, keys: Sequence[str] | None = None) -> dict[Any, Any]:
        return self.static_head.predictions(logits, *[keys] if keys else [])

    def metrics(self, regularization_losses: Sequence[tf.Tensor] | None = None) -> dict[str, Any]:
        return self.static_head.metrics(regularization_losses)

    # The logits have always come first here.
    def loss(  # type: ignore[override]
        self,
        logits: tf.Tensor,
        labels: Labels,
        features: Features | None = None,
        mode: str | None = None,
        regularization_losses: Sequence[tf.Tensor] | None = None,
    ) -> tf.Tensor:
        steps = self._steps(features, logits, labels)
        return self.static_head.loss(
            mode=mode, regularization_losses=regularization_losses, **steps
        )

    def update_metrics(  # type: ignore[override]
        self,
        eval_metrics: dict[str, Any],
        features: Features,
        logits: tf.Tensor,
        labels: Labels,
        regularization_losses: Sequence[tf.Tensor] | None = None,
    ) -> dict[str, Any]:
        steps = self._steps(features, logits, labels)
        return self.static_head.update_metrics(
            eval_metrics, regularization_losses=regularization_losses, **steps
        )

    def create_estimator_spec(
        self,
        features: Features,
        mode: str,
        logits: tf.Tensor,
        labels: Labels = None,
        *args: Any,
        **kwargs: Any,
    ) -> EstimatorSpec:
        """Takes the arguments of `Head.create_estimator_spec`. Predictions include the mask."""
        if mode != ModeKeys.PREDICT:
            features, logits, labels = self._steps(features, logits, labels).values()
            return self.static_head.create_estimator_spec(
                features, mode, logits, labels, *args, **kwargs
            )
        spec = self.static_head.create_estimator_spec(features, mode, logits)
        key = self.input_sequence_mask_key
        return spec._replace(predictions={**spec.predictions, key: features[key]})

    def _steps(
        self, features: Features | None, logits: tf.Tensor, labels: Labels
    ) -> dict[str, Any]:
        needed = [self.input_sequence_mask_key, *self._per_step]
        features = features or {}
        if missing := [key for key in needed if key not in features]:
            raise ValueError(f"A sequential head needs the features {missing}.")
        mask = tf.cast(features[self.input_sequence_mask_key], tf.bool)
        if mask.shape.rank != 2:
            raise ValueError(f"The mask must have the shape [batch, time], given: {mask.shape}.")
        return {
            "features": {key: _unmasked(features[key], mask, key) for key in self._per_step},
            "logits": _unmasked(logits, mask, "logits"),
            "labels": _unmasked(labels, mask, "labels"),
        }


def _unmasked(values: tf.Tensor | tf.SparseTensor, mask: tf.Tensor, name: str) -> tf.Tensor:
    """Returns one row for each step that `mask` keeps."""
    if not tf.is_tensor(values) or (values.shape.rank or 0) < 2:
        raise ValueError(f"{name} must be a tensor of shape [batch, time, ...], given: {values!r}.")
    if isinstance(values, tf.SparseTensor):
        row_shape = tf.cast(values.dense_shape[2:], tf.int32)
        rows = tf.reshape(tf.sparse.reorder(values).values, tf.concat([[-1], row_shape], 0))
        kept = tf.math.count_nonzero(mask, dtype=tf.int32)
        message = f"{name} must have a value for each unmasked step. Their number is:"
        rows = checks.guarded(rows, tf.equal(tf.shape(rows)[0], kept), message, kept)
    else:
        rows = tf.boolean_mask(values, mask)
    return tf.expand_dims(rows, -1) if values.shape.rank == 2 else rows
