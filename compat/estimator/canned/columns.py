"""Turns feature columns into a dense input layer or a weighted sum.

Variables are made in the current variable scope, under the names that checkpoints hold. A
categorical feature with one value for each example skips sparse tensors, which are most of the
cost of a step, and gives the same values and updates.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any

import tensorflow as tf

from compat._types import FeatureColumn, Features, ShapeLike
from compat.runtime.internals import canned as tfc
from compat.runtime.internals.estimator import fn_args


class ColumnState:
    """Holds the variables and lookup tables of columns; TensorFlow calls it a state manager."""

    _trainable = True  # The columns of TensorFlow Hub ask.

    def __init__(self) -> None:
        self._variables: dict[tuple[Any, str], Any] = {}
        self._resources: dict[tuple[Any, str], Any] = {}

    def create_variable(
        self, feature_column: FeatureColumn | None, name: str, shape: ShapeLike, **options: Any
    ) -> tf.Variable:
        variable = tf.compat.v1.get_variable(name, shape, **{"use_resource": True, **options})
        self._variables[feature_column, name] = variable
        return variable

    def get_variable(self, feature_column: FeatureColumn, name: str) -> tf.Variable:
        return self._variables[feature_column, name]

    def add_resource(
        self, feature_column: FeatureColumn, resource_name: str, resource: tf.lookup.StaticHashTable
    ) -> None:
        self._resources[feature_column, resource_name] = resource

    def has_resource(self, feature_column: FeatureColumn, resource_name: str) -> bool:
        return (feature_column, resource_name) in self._resources

    def get_resource(
        self, feature_column: FeatureColumn, resource_name: str
    ) -> tf.lookup.StaticHashTable:
        return self._resources[feature_column, resource_name]


def shards(variable: tf.Variable) -> list[tf.Variable]:
    """Returns the parts of a partitioned variable, or a whole one in a list."""
    return [variable] if tf.is_tensor(variable) else list(variable)


def input_layer(
    features: Features, feature_columns: Iterable[FeatureColumn], training: bool
) -> tf.Tensor:
    """Returns the columns side by side, in the order of their names."""
    columns = list(feature_columns)
    if not tfc.is_feature_column_v2(columns):
        return tf.compat.v1.feature_column.input_layer(features, columns)
    columns = tfc.sorted_columns(columns)
    reader = Reader(features)
    with tf.compat.v1.variable_scope("input_layer"):
        for column in columns:
            if not isinstance(column, tfc.DenseColumn):
                raise ValueError(
                    f"Items of feature_columns must be a DenseColumn, given: {column}. Wrap a "
                    "categorical column in an embedding_column or an indicator_column."
                )
            with _scope_of(column):
                column.create_state(reader.state)
    return tf.concat([reader.dense(column, training) for column in columns], -1)


class LinearModel:
    """A weighted sum of columns.

    Attributes:
        logits: The sum, of shape `[batch, units]`.
        bias: The bias variable.
        weights: The parts of all other variables.
        state: The `"weights"` variable of each column; `None` for columns of the first kind.
    """

    def __init__(
        self,
        features: Features,
        feature_columns: Iterable[FeatureColumn],
        units: int,
        combiner: str,
        merge_repeats: bool,
    ) -> None:
        columns = list(feature_columns)
        if combiner not in ("sum", "mean", "sqrtn"):
            raise ValueError(f"sparse_combiner must be sum, mean or sqrtn, given: {combiner!r}.")
        before = len(tf.compat.v1.global_variables())
        self.state: ColumnState | None = None
        if tfc.is_feature_column_v2(columns):
            self._build(
                Reader(features, merge_repeats), tfc.sorted_columns(columns), units, combiner
            )
        else:
            by_column: dict[Any, Any] = {}
            self.logits = tf.compat.v1.feature_column.linear_model(
                features, columns, units, combiner, cols_to_vars=by_column
            )
            self.bias = by_column["bias"]
        bias = {id(part) for part in shards(self.bias)}
        self.weights = [v for v in tf.compat.v1.global_variables()[before:] if id(v) not in bias]

    def _build(
        self, reader: Reader, columns: list[FeatureColumn], units: int, combiner: str
    ) -> None:
        self.state = state = reader.state
        zeros = tf.compat.v1.zeros_initializer()
        with tf.compat.v1.variable_scope("linear_model"):
            for column in columns:
                if isinstance(column, tfc.CategoricalColumn):
                    rows = column.num_buckets
                elif isinstance(column, tfc.DenseColumn):
                    rows = column.variable_shape.num_elements()
                else:
                    raise ValueError(f"{column} is neither a dense nor a categorical column.")
                with _scope_of(column):
                    column.create_state(state)
                    state.create_variable(column, "weights", [rows, units], initializer=zeros)
            self.bias = state.create_variable(None, "bias_weights", [units], initializer=zeros)
        with tf.compat.v1.name_scope("linear_model"):
            terms = [reader.weighted(column, combiner) for column in columns]
            self.logits = tf.nn.bias_add(tf.add_n(terms), self.bias, name="weighted_sum")


class Reader:
    """Reads columns from one batch of features, transforming each only once.

    With `merge_repeats`, a gradient has one row for an id that a batch repeats. Optimizers merge
    such rows themselves, so it matters only to those that first clip the gradient.
    """

    def __init__(self, features: Features, merge_repeats: bool = True) -> None:
        if not isinstance(features, dict):
            raise ValueError(f"features should be a dictionary of `Tensor`s, given: {features!r}.")
        self.state = ColumnState()
        self._features = features
        self._merge_repeats = merge_repeats
        self._cache = tfc.FeatureTransformationCache(features)

    def dense(self, column: FeatureColumn, training: bool = False) -> tf.Tensor:
        """Returns a dense column as a matrix with a row for each example."""
        with tf.compat.v1.name_scope(tfc.scoped_column_name(column.name)):
            plain = type(column) is tfc.EmbeddingColumn and column.ckpt_to_load_from is None
            if plain and column.use_safe_embedding_lookup:
                table = self.state.get_variable(column, "embedding_weights")
                rows = self._single_rows(column.categorical_column, table, column.max_norm)
                if rows is not None:
                    return rows
            takes_mode = "training" in fn_args(column.get_dense_tensor)
            mode = {"training": training} if takes_mode else {}
            values = column.get_dense_tensor(self._cache, self.state, **mode)
            width = column.variable_shape.num_elements()
            if values.shape.rank == 2 and values.shape[1:].num_elements() == width:
                return values
            return tf.reshape(values, [tf.shape(values)[0], width])

    def weighted(self, column: FeatureColumn, combiner: str) -> tf.Tensor:
        """Returns a column's term of a linear model."""
        table = self.state.get_variable(column, "weights")
        if not isinstance(column, tfc.CategoricalColumn):
            return tf.matmul(self.dense(column), table)
        with tf.compat.v1.name_scope(tfc.scoped_column_name(column.name)):
            rows = self._single_rows(column, table)
            if rows is not None:
                return rows
            ids, weights = (
                part if part is None else tf.sparse.reshape(part, [part.dense_shape[0], -1])
                for part in column.get_sparse_tensors(self._cache, self.state)
            )
            return tf.compat.v1.nn.safe_embedding_lookup_sparse(table, ids, weights, combiner)

    def _single_rows(
        self, column: FeatureColumn, table: tf.Variable, max_norm: float | None = None
    ) -> tf.Tensor | None:
        """Returns each example's row of `table`, or `None` unless each has exactly one value."""
        if type(column) is tfc.BucketizedColumn and tuple(column.source_column.shape) == (1,):
            buckets = self._cache.get(column, self.state)
            if not _one_each(buckets):
                return None
            return self._lookup(table, tf.reshape(buckets, [-1]), max_norm)
        if type(column) not in tfc.ELEMENTWISE_COLUMNS:
            return None
        feature: Any = self._features.get(column.key)
        if not _one_each(feature) or not (feature.dtype.is_integer or feature.dtype == tf.string):
            return None
        values = feature if feature.shape.rank == 1 else tf.reshape(feature, [-1])
        # The column maps the values alone, so the indices of this stand-in are never computed.
        count = tf.shape(values, tf.int64)[0]
        stand_in = tf.SparseTensor(tf.zeros([count, 2], tf.int64), values, [count, 1])
        cache = tfc.FeatureTransformationCache({column.key: stand_in})
        ids = column.get_sparse_tensors(cache, self.state).id_tensor.values
        present = tf.not_equal(
            values, "" if values.dtype == tf.string else tf.cast(-1, values.dtype)
        )
        if type(column) is not tfc.HashedCategoricalColumn:  # Hashes are never negative.
            present &= ids >= 0
        # An example without an id reads row 0 and discards it, as the sparse lookup does.
        rows = self._lookup(table, ids * tf.cast(present, ids.dtype), max_norm)
        return tf.raw_ops.Select(condition=present, x=rows, y=tf.zeros_like(rows))

    def _lookup(self, table: tf.Variable, ids: tf.Tensor, max_norm: float | None) -> tf.Tensor:
        if self._merge_repeats:
            ids, places = tf.unique(ids)
        rows = tf.compat.v1.nn.embedding_lookup(shards(table), ids, "div", max_norm=max_norm)
        if not self._merge_repeats:
            return rows
        return tf.sparse.segment_sum(rows, places, tf.range(tf.size(places)))


def _one_each(values: tf.Tensor | tf.SparseTensor) -> bool:
    dense = isinstance(values, tf.Tensor) and values.shape.rank in (1, 2)
    return dense and values.shape[1:].num_elements() == 1


def _scope_of(column: FeatureColumn) -> AbstractContextManager[tf.compat.v1.VariableScope]:
    return tf.compat.v1.variable_scope(tfc.scoped_column_name(column.name))
