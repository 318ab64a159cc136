"""The ops of an evaluation."""

from __future__ import annotations

import tensorflow as tf

from compat.estimator.config.spec import EstimatorSpec, is_metric_object


def metric_ops(spec: EstimatorSpec) -> tuple[tf.Operation, dict[str, tf.Tensor]]:
    """Returns one op that updates every metric, and the metrics' values by name.

    The values include `loss`, averaged over batches, and `global_step`.
    """
    for reserved in ("loss", "global_step"):
        if reserved in spec.eval_metric_ops:
            raise ValueError(
                f"Metric with name {reserved!r} is not allowed, because Estimator reports its own "
                "under that name. Rename the entry in eval_metric_ops."
            )
    metrics = {**spec.eval_metric_ops, "loss": tf.compat.v1.metrics.mean(spec.loss)}
    updates, values = [], {}
    for name, metric in sorted(metrics.items()):
        if is_metric_object(metric):
            metric = (metric.result(), metric.updates)
        values[name] = metric[0]
        updates.append(metric[1])
    values["global_step"] = tf.compat.v1.train.get_global_step()
    return tf.group(*updates), values
