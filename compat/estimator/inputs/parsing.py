"""Parsing specs for `tf.io.parse_example` that include the label and the weight."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import tensorflow as tf

from compat._types import FeatureColumn
from compat.estimator.heads.checks import WeightColumn
from compat.runtime.internals.canned import NUMERIC_COLUMNS, is_feature_column_v2

__all__ = ["classifier_parse_example_spec", "regressor_parse_example_spec"]


def classifier_parse_example_spec(
    feature_columns: Iterable[FeatureColumn],
    label_key: str,
    label_dtype: tf.DType = tf.int64,
    label_default: float | str | Sequence[float | str] | None = None,
    weight_column: WeightColumn | None = None,
) -> dict[str, Any]:
    """Returns the spec of `feature_columns`, one label and the weight.

    `label_key`, `label_dtype`, `label_default`, `weight_column` and the errors are as for
    `regressor_parse_example_spec`.
    """
    return regressor_parse_example_spec(
        feature_columns, label_key, label_dtype, label_default, 1, weight_column
    )


def regressor_parse_example_spec(
    feature_columns: Iterable[FeatureColumn],
    label_key: str,
    label_dtype: tf.DType = tf.float32,
    label_default: float | str | Sequence[float | str] | None = None,
    label_dimension: int = 1,
    weight_column: WeightColumn | None = None,
) -> dict[str, Any]:
    """Returns the spec of `feature_columns`, `label_dimension` labels and the weight.

    Args:
        label_key, label_dtype: How the examples store the label.
        label_default: Stands in for a missing label, which otherwise fails the parsing.
        weight_column: The weight's key, or a `numeric_column`.

    Raises:
        ValueError: Two of the features, the label and the weight share a key.
    """
    extra = [(label_key, tf.io.FixedLenFeature((label_dimension,), label_dtype, label_default))]
    if isinstance(weight_column, str):
        extra.append((weight_column, tf.io.FixedLenFeature((1,), tf.float32)))
    elif isinstance(weight_column, NUMERIC_COLUMNS):
        extra.extend(_spec([weight_column]).items())
    elif weight_column is not None:
        raise ValueError(
            f"weight_column must be a string or a numeric_column, given: {weight_column!r}."
        )
    spec = _spec(list(feature_columns))
    for key, entry in extra:
        if key in spec:
            raise ValueError(
                f"{key!r} serves twice among the features, the label and the weight. Each needs "
                "a key of its own."
            )
        spec[key] = entry
    return spec


def _spec(columns: list[FeatureColumn]) -> dict[str, Any]:
    version = tf if is_feature_column_v2(columns) else tf.compat.v1
    return version.feature_column.make_parse_example_spec(columns)
