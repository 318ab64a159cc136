"""Linear models over feature columns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import tensorflow as tf

from compat.estimator.arguments import Path
from compat.estimator.canned.optimizers import get_optimizer_instance
from compat.estimator.estimator import Estimator
from compat.estimator.heads.classification import ClassificationHead
from compat.estimator.run_config import RunConfig
from compat.estimator.spec import EstimatorSpec

_MAX_LEARNING_RATE = 0.2
_MIN_PARTITION_BYTES = 64 << 20


class LinearClassifier(Estimator):
    """Logistic or softmax regression, with the variable names and summed loss of 1.15."""

    def __init__(
        self,
        feature_columns: Iterable[Any],
        model_dir: Path | None = None,
        n_classes: int = 2,
        weight_column: Any = None,
        label_vocabulary: Sequence[str] | None = None,
        optimizer: Any = "Ftrl",
        config: RunConfig | None = None,
        partitioner: Any = None,
        warm_start_from: Any = None,
        loss_reduction: str = tf.compat.v1.losses.Reduction.SUM,
        sparse_combiner: str = "sum",
    ) -> None:
        head = ClassificationHead(n_classes, weight_column, label_vocabulary, loss_reduction)
        columns = list(feature_columns or ())

        def model_fn(features: Any, labels: Any, mode: str, config: RunConfig) -> EstimatorSpec:
            if not isinstance(features, dict):
                raise ValueError(f"features should be a dict of tensors, given: {features!r}.")
            split = partitioner or tf.compat.v1.min_max_variable_partitioner(
                config.num_ps_replicas, min_slice_size=_MIN_PARTITION_BYTES
            )
            with tf.compat.v1.variable_scope("linear", partitioner=split):
                logits = linear_logits(features, columns, head.logits_dimension, sparse_combiner)
                rate = min(_MAX_LEARNING_RATE, len(columns) ** -0.5)
                return head.create_estimator_spec(
                    features, mode, logits, labels, get_optimizer_instance(optimizer, rate)
                )

        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


def linear_logits(features: dict[str, Any], columns: list[Any], units: int, combiner: str) -> Any:
    """Returns the weighted sum of the columns, and adds summaries of its bias and sparsity."""
    variables: dict[Any, list[Any]] = {}
    logits = tf.compat.v1.feature_column.linear_model(
        features, columns, units, combiner, cols_to_vars=variables
    )
    bias = tf.concat(variables.pop("bias"), 0)
    if units == 1:
        tf.compat.v1.summary.scalar("bias", bias[0])
    else:
        tf.compat.v1.summary.histogram("bias", bias)
    weights = [part for parts in variables.values() for part in parts]
    nonzero = tf.add_n([tf.math.count_nonzero(part) for part in weights])
    size = sum(part.shape.num_elements() for part in weights)
    tf.compat.v1.summary.scalar("fraction_of_zero_weights", 1 - nonzero / size)
    return logits
