"""Several named heads on one model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import tensorflow as tf

from compat._types import Features, Labels, Optimizer
from compat.estimator import export
from compat.estimator.config.mode_keys import ModeKeys
from compat.estimator.config.spec import EstimatorSpec
from compat.estimator.heads import base, checks, v1
from compat.estimator.heads.keys import (
    DEFAULT_SERVING_KEY,
    PREDICT_SERVING_KEY,
    MetricKeys,
    with_head_name,
)
from compat.estimator.heads.task import Function

# All heads' columns side by side, or each head's own by its name.
Logits: TypeAlias = tf.Tensor | Mapping[str, tf.Tensor]


class _Several:
    """What both flavours do: deal out logits and labels, and gather the results."""

    def __init__(self, heads: Sequence[Any], head_weights: Sequence[float] | None = None) -> None:
        self._heads = tuple(heads or ())
        self._names = [head.name for head in self._heads]
        if not self._names or not all(self._names) or len(set(self._names)) < len(self._names):
            raise ValueError(
                f"heads must be one or more heads with distinct names, given: {self._names}. "
                "Pass name= to each."
            )
        given = () if head_weights is None else tuple(head_weights)
        self._head_weights = given or (1.0,) * len(self._heads)
        if len(self._head_weights) != len(self._heads):
            raise ValueError(
                f"There are {len(self._heads)} heads but {len(given)} head_weights. Give one each."
            )

    @property
    def name(self) -> str:
        return "_".join(self._names)

    @property
    def logits_dimension(self) -> int:
        return sum(head.logits_dimension for head in self._heads)

    def _deal(self, logits: Logits, labels: Labels = None) -> Iterator[tuple[Any, Any, Any]]:
        """Returns each head with its logits and labels."""
        if isinstance(logits, Mapping):
            parts = self._in_order(logits, "logits")
        else:
            widths = [head.logits_dimension for head in self._heads]
            parts = tf.split(checks.logits_of_width(logits, sum(widths)), widths, -1)
        targets = [None] * len(parts) if labels is None else self._in_order(labels, "labels")
        return zip(self._heads, parts, targets)

    def _in_order(self, by_name: object, what: str) -> list[Any]:
        if not isinstance(by_name, Mapping) or any(name not in by_name for name in self._names):
            raise ValueError(f"{what} must be a dict with keys {self._names}, given: {by_name!r}.")
        return [by_name[name] for name in self._names]

    def _total(
        self, losses: Iterable[Any], regularization_losses: Sequence[tf.Tensor] | None = None
    ) -> tf.Tensor:
        terms = [loss * weight for loss, weight in zip(losses, self._head_weights)]
        penalty = base.penalty(regularization_losses)
        return tf.add_n(terms if penalty is None else [*terms, penalty])

    def _merged(self, predictions: Iterable[dict[str, tf.Tensor]]) -> dict[Any, Any]:
        pairs = zip(self._names, predictions)
        return {(name, key): value for name, own in pairs for key, value in own.items()}

    def _specs(
        self, features: Features, mode: str, logits: Logits, labels: Labels
    ) -> list[EstimatorSpec]:
        return [
            head.create_estimator_spec(
                features=features,
                mode=mode,
                logits=own_logits,
                labels=own_labels,
                train_op_fn=lambda loss: tf.no_op(),
            )
            for head, own_logits, own_labels in self._deal(logits, labels)
        ]

    def _serving_spec(self, specs: list[EstimatorSpec]) -> EstimatorSpec:
        outputs = {DEFAULT_SERVING_KEY: specs[0].export_outputs[DEFAULT_SERVING_KEY]}
        tensors = {}
        for name, spec in zip(self._names, specs):
            for key, output in spec.export_outputs.items():
                outputs[name if key == DEFAULT_SERVING_KEY else f"{name}/{key}"] = output
            own = getattr(spec.export_outputs.get(PREDICT_SERVING_KEY), "outputs", {})
            tensors.update({f"{name}/{key}": value for key, value in own.items()})
        outputs[PREDICT_SERVING_KEY] = export.PredictOutput(tensors)
        predictions = self._merged(spec.predictions for spec in specs)
        return EstimatorSpec(ModeKeys.PREDICT, predictions, export_outputs=outputs)


class MultiHead(_Several, base.Head):
    """Minimises the weighted sum of the losses of several named heads.

    Labels are a dict by head name. Logits are such a dict too, or one tensor that holds the heads'
    columns in order. Predictions have `(head name, key)` keys, and the first head is the default.

    Args:
        heads: Each with a name of its own.
        head_weights: The factor for each head's loss. By default all are 1.

    Raises:
        ValueError: A name is missing or repeated, or the two lists differ in length.
    """

    @property
    def loss_reduction(self) -> str:
        reductions = [head.loss_reduction for head in self._heads]
        if len(set(reductions)) > 1:
            raise ValueError(f"All heads must have the same loss_reduction, given: {reductions}.")
        return reductions[0]

    def loss(
        self,
        labels: Labels,
        logits: Logits,
        features: Features | None = None,
        mode: str | None = None,
        regularization_losses: Sequence[tf.Tensor] | None = None,
    ) -> tf.Tensor:
        losses = [
            head.loss(labels=own_labels, logits=own_logits, features=features, mode=mode)
            for head, own_logits, own_labels in self._deal(logits, labels)
        ]
        return self._total(losses, regularization_losses)

    def predictions(self, logits: Logits, keys: Sequence[Any] | None = None) -> dict[Any, Any]:
        """Returns the predictions of every head. As it always has, it does so for any `keys`."""
        return self._merged(head.predictions(own) for head, own, _ in self._deal(logits))

    def metrics(self, regularization_losses: Sequence[tf.Tensor] | None = None) -> dict[str, Any]:
        """Returns the metrics of the heads' losses; `update_metrics` adds the heads' own."""
        from compat.estimator.heads import keras_metrics

        keys = [with_head_name(name, MetricKeys.LOSS) for name in self._names]
        if base.penalty(regularization_losses) is not None:
            keys.append(self._summary_key(MetricKeys.LOSS_REGULARIZATION))
        return {key: keras_metrics.mean(key) for key in keys}

    def update_metrics(  # type: ignore[override]
        self,
        eval_metrics: dict[str, Any],
        features: Features,
        logits: Logits,
        labels: Labels,
        regularization_losses: Sequence[tf.Tensor] | None = None,
    ) -> dict[str, Any]:
        for head, own_logits, own_labels in self._deal(logits, labels):
            loss = head.loss(labels=own_labels, logits=own_logits, features=features)
            eval_metrics[with_head_name(head.name, MetricKeys.LOSS)].update_state(loss)
            own = {key: eval_metrics.get(key, new) for key, new in head.metrics().items()}
            eval_metrics.update(head.update_metrics(own, features, own_logits, own_labels) or {})
        if (penalty := base.penalty(regularization_losses)) is not None:
            eval_metrics[self._summary_key(MetricKeys.LOSS_REGULARIZATION)].update_state(penalty)
        return eval_metrics

    def create_estimator_spec(
        self,
        features: Features,
        mode: str,
        logits: Logits,
        labels: Labels = None,
        optimizer: Optimizer | None = None,
        trainable_variables: Sequence[tf.Variable] | None = None,
        train_op_fn: Function | None = None,
        update_ops: Sequence[tf.Operation] | None = None,
        regularization_losses: Sequence[tf.Tensor] | None = None,
    ) -> EstimatorSpec:
        with tf.compat.v1.name_scope(self.name):
            if mode == ModeKeys.PREDICT:
                return self._serving_spec(self._specs(features, mode, logits, None))
            predictions = self.predictions(logits)
            loss = self.loss(labels, logits, features, mode, regularization_losses)
            if mode == ModeKeys.EVAL:
                metrics = self.update_metrics(
                    self.metrics(regularization_losses),
                    features,
                    logits,
                    labels,
                    regularization_losses,
                )
                return EstimatorSpec(mode, predictions, loss, eval_metric_ops=metrics)
            self._specs(features, mode, logits, labels)  # For the summaries of each head.
        step = base.training_step(
            self, loss, optimizer, trainable_variables, train_op_fn, update_ops
        )
        base.summarize(None, loss, base.penalty(regularization_losses))
        return EstimatorSpec(mode, predictions, loss, step)


class MultiHeadV1(_Several, v1._Head):
    """`MultiHead` for the heads of 1.15."""

    def create_loss(
        self, features: Features, mode: str, logits: Logits, labels: Labels
    ) -> v1.LossSpec:
        """Returns the total loss, with its ingredients in dicts by head name."""
        parts = [
            head.create_loss(features, mode, own_logits, own_labels)
            for head, own_logits, own_labels in self._deal(logits, labels)
        ]
        rows = list(zip(self._names, parts, self._head_weights))
        return v1.LossSpec(
            self._total(part.training_loss for part in parts),
            {name: part.unreduced_loss * weight for name, part, weight in rows},
            {name: tf.multiply(part.weights, weight) for name, part, weight in rows},
            {name: part.processed_labels for name, part, _ in rows},
        )

    def create_estimator_spec(
        self,
        features: Features,
        mode: str,
        logits: Logits,
        labels: Labels = None,
        optimizer: tf.compat.v1.train.Optimizer | None = None,
        train_op_fn: Function | None = None,
        regularization_losses: Sequence[tf.Tensor] | None = None,
    ) -> EstimatorSpec:
        specs = self._specs(features, mode, logits, labels)
        if mode == ModeKeys.PREDICT:
            return self._serving_spec(specs)
        predictions = self._merged(spec.predictions for spec in specs)
        loss = self._total((spec.loss for spec in specs), regularization_losses)
        if mode == ModeKeys.TRAIN:
            base.summarize(None, loss, base.penalty(regularization_losses))
            step = v1.training_step(loss, optimizer, train_op_fn)
            return EstimatorSpec(mode, predictions, loss, step)
        metrics = {}
        for name, spec in zip(self._names, specs):
            metrics[with_head_name(name, MetricKeys.LOSS)] = tf.compat.v1.metrics.mean(spec.loss)
            metrics.update(spec.eval_metric_ops)
        return EstimatorSpec(mode, predictions, loss, eval_metric_ops=metrics)
