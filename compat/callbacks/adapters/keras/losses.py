"""A Keras step reports its loss as a running mean. The batch's own is what goes into that."""

from __future__ import annotations

from typing import Any

import keras
import tensorflow as tf

from compat.callbacks.network.taps import Change, Taps


def spies_on_means(model: keras.Model, taps: Taps) -> list[Change]:
    means = [metric for metric in model.metrics if type(metric) is keras.metrics.Mean]
    return [change for mean in means for change in _spies_on(mean, taps)]


def _spies_on(mean: keras.metrics.Mean, taps: Taps) -> list[Change]:
    update_state, result = mean.update_state, mean.result

    def noted_update(values: tf.Tensor, sample_weight: tf.Tensor | None = None) -> object:
        taps.noted["mean", mean.name] = values, sample_weight
        return update_state(values, sample_weight)

    def noted_result() -> tf.Tensor:
        value = result()
        taps.noted["result", id(value)] = (mean.name, value)
        return value

    return [(mean, "update_state", noted_update), (mean, "result", noted_result)]


def own_loss(logs: object, noted: dict[Any, Any]) -> tuple[Any, Any]:
    """The batch's loss, or None, and the weight that it has in the mean, or None."""
    reported = logs.get("loss") if isinstance(logs, dict) else None
    name, _ = noted.get(("result", id(reported)), ("loss", None))
    own, weight = noted.get(("mean", name), (None, None))
    return (reported, None) if own is None else (keras.ops.mean(own), weight)
