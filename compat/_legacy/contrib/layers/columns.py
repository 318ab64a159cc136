"""The feature columns of `tf.contrib.layers`, as `tf.feature_column`'s with the old names.

A sparse column's `combiner` applied only in `contrib.learn`'s linear models.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import tensorflow as tf

from compat._types import FeatureColumn, Initializer, Scope
from compat.runtime.internals.patches import legacy

v1 = tf.compat.v1
_columns = v1.feature_column
# The order in which `input_from_feature_columns` joined the kinds of column.
_KINDS = (
    "BucketizedColumn",
    "EmbeddingColumn",
    "IndicatorColumn",
    "NumericColumn",
    "HashedCategoricalColumn",
    "_WrappingColumn",
    "VocabularyListCategoricalColumn",
    "VocabularyFileCategoricalColumn",
    "WeightedCategoricalColumn",
)

bucketized_column = _columns.bucketized_column


def _require_sum(combiner: str | None) -> None:
    if combiner not in (None, "sum"):
        raise ValueError(
            f"A sparse column's combiner={combiner!r} is not supported. Pass it to "
            "embedding_column, or as the linear model's sparse_combiner."
        )


def real_valued_column(
    column_name: str,
    dimension: int = 1,
    default_value: float | Sequence[float] | None = None,
    dtype: tf.DType = tf.float32,
    normalizer: Callable[[tf.Tensor], tf.Tensor] | None = None,
) -> FeatureColumn:
    return _columns.numeric_column(column_name, (dimension,), default_value, dtype, normalizer)


def sparse_column_with_hash_bucket(
    column_name: str,
    hash_bucket_size: int,
    combiner: str = "sum",
    dtype: tf.DType = tf.string,
    hash_keys: Sequence[int] | None = None,
) -> FeatureColumn:
    _require_sum(combiner)
    if hash_keys is not None:
        raise ValueError("hash_keys is not supported. Use tf.strings.to_hash_bucket_strong.")
    return _columns.categorical_column_with_hash_bucket(column_name, hash_bucket_size, dtype)


class _WrappingColumn(type(_columns.categorical_column_with_identity("_", 1))):  # type: ignore[misc]
    """Takes each id modulo the number of buckets."""

    def _transform_input_tensor(self, input_tensor: tf.SparseTensor) -> tf.SparseTensor:
        return input_tensor.with_values(tf.cast(input_tensor.values, tf.int64) % self.num_buckets)


def sparse_column_with_integerized_feature(
    column_name: str, bucket_size: int, combiner: str = "sum", dtype: tf.DType = tf.int64
) -> FeatureColumn:
    _require_sum(combiner)
    if not dtype.is_integer:
        raise ValueError(f"dtype must be an integer type, but is {dtype} for {column_name}.")
    return _WrappingColumn(*_columns.categorical_column_with_identity(column_name, bucket_size))


def sparse_column_with_keys(
    column_name: str,
    keys: Iterable[Any],
    default_value: int = -1,
    combiner: str = "sum",
    dtype: tf.DType = tf.string,
) -> FeatureColumn:
    _require_sum(combiner)
    return _columns.categorical_column_with_vocabulary_list(column_name, keys, dtype, default_value)


def sparse_column_with_vocabulary_file(
    column_name: str,
    vocabulary_file: str,
    num_oov_buckets: int = 0,
    vocab_size: int | None = None,
    default_value: int = -1,
    combiner: str = "sum",
    dtype: tf.DType = tf.string,
) -> FeatureColumn:
    _require_sum(combiner)
    default = None if num_oov_buckets else default_value
    return _columns.categorical_column_with_vocabulary_file(
        column_name, vocabulary_file, vocab_size, num_oov_buckets, default, dtype
    )


def weighted_sparse_column(
    sparse_id_column: FeatureColumn, weight_column_name: str, dtype: tf.DType = tf.float32
) -> FeatureColumn:
    return _columns.weighted_categorical_column(sparse_id_column, weight_column_name, dtype)


def one_hot_column(sparse_id_column: FeatureColumn) -> FeatureColumn:
    return _columns.indicator_column(sparse_id_column)


def _as_weights(
    getter: Callable[..., tf.Variable], name: str, *args: Any, **kwargs: Any
) -> tf.Variable:
    return getter(name.removesuffix("embedding_weights") + "weights", *args, **kwargs)


_Embedding: Any = type(_columns.embedding_column(_WrappingColumn("_", 1, None), 1))


class EmbeddingColumn(_Embedding):
    """Calls its table `weights`, as old checkpoints do."""

    def _get_dense_tensor(self, *args: Any, **kwargs: Any) -> tf.Tensor:
        scope = v1.get_variable_scope()
        with v1.variable_scope(scope, custom_getter=_as_weights, auxiliary_name_scope=False):
            return super()._get_dense_tensor(*args, **kwargs)


def embedding_column(
    sparse_id_column: FeatureColumn,
    dimension: int,
    combiner: str | None = "mean",
    initializer: Initializer | None = None,
    ckpt_to_load_from: str | None = None,
    tensor_name_in_ckpt: str | None = None,
    max_norm: float | None = None,
    trainable: bool = True,
) -> FeatureColumn:
    if initializer is None:
        spread = 1 / math.sqrt(sparse_id_column.num_buckets)
        initializer = v1.truncated_normal_initializer(stddev=spread)
    options = (initializer, ckpt_to_load_from, tensor_name_in_ckpt, max_norm, trainable)
    column = _columns.embedding_column(sparse_id_column, dimension, combiner or "mean", *options)
    return EmbeddingColumn(*column)


def create_feature_spec_for_parsing(
    feature_columns: Iterable[FeatureColumn] | Mapping[str, FeatureColumn],
) -> dict[str, Any]:
    if isinstance(feature_columns, Mapping):
        feature_columns = feature_columns.values()
    return _columns.make_parse_example_spec(list(feature_columns))


def _place(column: Any) -> tuple[int, Any]:
    """Orders by kind, and then by the column that it is made from or else by name."""
    kind = type(column).__name__
    if kind not in _KINDS:
        return len(_KINDS), column.name
    source = column[0]
    return _KINDS.index(kind), source if isinstance(source, str) else _place(source)


def input_from_feature_columns(
    columns_to_tensors: Mapping[str, Any],
    feature_columns: Iterable[FeatureColumn],
    weight_collections: list[str] | None = None,
    trainable: bool = True,
    scope: Scope | None = None,
    cols_to_outs: dict[Any, tf.Tensor] | None = None,
) -> tf.Tensor:
    """Joins the columns' dense values into `[batch, width]`, ordered by kind and then by name."""
    outputs = {} if cols_to_outs is None else cols_to_outs
    ordered = sorted(feature_columns, key=_place)

    def unnested(
        getter: Callable[..., tf.Variable], name: str, *args: Any, **kwargs: Any
    ) -> tf.Variable:
        return getter(re.sub(r"(.*)input_layer(_\d+)?/", r"\1", name), *args, **kwargs)

    with v1.variable_scope(scope, "input_from_feature_columns", custom_getter=unnested):
        for column in ordered:
            features = dict(columns_to_tensors)
            outputs[column] = _columns.input_layer(
                features, [column], weight_collections, trainable
            )
        return tf.concat([outputs[column] for column in ordered], 1)


def sequence_input_layer(
    features: Mapping[str, Any],
    feature_columns: Iterable[FeatureColumn],
    weight_collections: list[str] | None = None,
    trainable: bool = True,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns `[batch, time, width]` values, ordered by column name, and the lengths."""
    source = legacy.feature_cache(features)
    parts, lengths = [], []
    with v1.variable_scope(None, "sequence_input_layer"):
        for column in sorted(feature_columns, key=lambda column: column.name):
            with v1.variable_scope(None, column.name):
                values, length = legacy.sequence_values(
                    column, source, weight_collections, trainable
                )
            width = column.variable_shape.num_elements()
            parts.append(tf.reshape(values, [tf.shape(values)[0], tf.shape(values)[1], width]))
            lengths.append(length)
        with tf.control_dependencies([v1.assert_equal(lengths[0], other) for other in lengths[1:]]):
            return tf.concat(parts, -1), tf.identity(lengths[0])
