"""`LinearSDCA`: trains a linear model by stochastic dual coordinate ascent."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from compat._types import FeatureColumn, Features
from compat.estimator.canned.columns import ColumnState, shards
from compat.estimator.heads import checks
from compat.estimator.heads.checks import WeightColumn
from compat.runtime.internals import canned as tfc

_NO_STATE = [0.0] * 4  # An example's dual value, primal loss, dual loss and weight.


@dataclasses.dataclass(eq=False)
class LinearSDCA:
    """The `optimizer` of a binary `LinearClassifier` or a one-dimensional `LinearRegressor`.

    It needs no learning rate, but keeps state for each example, found by the unique string
    feature `example_id_column`. `num_loss_partitions` is the number of workers that train at once.
    """

    example_id_column: str
    num_loss_partitions: int = 1
    num_table_shards: int | None = None
    symmetric_l1_regularization: float = 0.0
    symmetric_l2_regularization: float = 1.0
    adaptive: bool = False

    def get_train_step(
        self,
        state_manager: ColumnState,
        weight_column_name: WeightColumn | None,
        loss_type: str,
        feature_columns: Iterable[FeatureColumn],
        features: Features,
        targets: tf.Tensor,
        bias_var: tf.Variable,
        global_step: tf.Variable | None,
    ) -> tuple[Solver, tf.Operation]:
        """Returns the solver and its step. `solver.update_weights(step)` updates the model.

        The linear Estimators call this.

        Args:
            state_manager: Holds the weights of `feature_columns`.
            weight_column_name: The key of the examples' weights, or None.
            loss_type: The solver's name for the loss, such as `"logistic_loss"`.
            features, targets: The batch.
            bias_var, global_step: The model's bias, and the counter to advance.

        Raises:
            ValueError: A regularization is out of range, or the features do not suit the solver.
        """
        if self.symmetric_l2_regularization <= 0 or self.symmetric_l1_regularization < 0:
            raise ValueError(f"SDCA needs L2 regularization > 0 and L1 >= 0, given: {self}.")
        if self.example_id_column not in features:
            raise ValueError(f"example_id_column {self.example_id_column!r} is not a feature.")
        cache = tfc.FeatureTransformationCache(features)
        labels = tf.cast(tf.reshape(targets, [-1]), tf.float32)
        ones = tf.ones_like(labels)[:, None]
        sparse, dense = [], []
        for column in tfc.sorted_columns(list(feature_columns)):
            weights = _Weights(state_manager.get_variable(column, "weights"))
            if isinstance(column, tfc.CategoricalColumn):
                ids, values = column.get_sparse_tensors(cache, state_manager)
                sparse.append((weights, _entries(ids, values, column.num_buckets)))
            elif column.variable_shape.rank == 1:
                dense.append((weights, column.get_dense_tensor(cache, state_manager)))
            else:
                raise ValueError(f"LinearSDCA takes only dense columns of rank 1, given: {column}.")
        dense.append((_Weights(bias_var), ones))
        solver = Solver(self, [weights for weights, _ in sparse + dense])
        example_weights = checks.example_weights(features, weight_column_name, ones, False) * ones
        ids = tf.raw_ops.SdcaFprint(input=tf.reshape(features[self.example_id_column], [-1]))
        touched = [tf.unique(entries[1]).y for _, entries in sparse]
        state, sparse_changes, dense_changes = tf.raw_ops.SdcaOptimizerV2(
            sparse_example_indices=[entries[0] for _, entries in sparse],
            sparse_feature_indices=[entries[1] for _, entries in sparse],
            sparse_feature_values=[entries[2] for _, entries in sparse],
            sparse_indices=touched,
            sparse_weights=[tf.gather(w.read(), rows) for (w, _), rows in zip(sparse, touched)],
            dense_features=[values for _, values in dense],
            dense_weights=[weights.read() for weights, _ in dense],
            example_weights=example_weights[:, 0],
            example_labels=labels,
            example_state_data=solver.recall(ids),
            loss_type=loss_type,
            l1=self.symmetric_l1_regularization,
            l2=self.symmetric_l2_regularization,
            num_loss_partitions=self.num_loss_partitions,
            num_inner_iterations=1,
            adaptive=self.adaptive,
        )
        updates = solver.remember(ids, state)
        for (weights, _), rows, change in zip(sparse, touched, sparse_changes):
            updates += weights.add(tf.math.unsorted_segment_sum(change, rows, weights.rows))
        for (weights, _), change in zip(dense, dense_changes):
            updates += weights.add(change)
        with tf.control_dependencies(updates):
            done = tf.no_op() if global_step is None else tf.compat.v1.assign_add(global_step, 1).op
        return solver, done


class _Weights:
    """A variable of the model, with the copy of it that L1 regularisation has not shrunk."""

    def __init__(self, variable: tf.Variable) -> None:
        self.parts = shards(variable)
        self.unshrunk = []
        for part in self.parts:
            with tf.compat.v1.device(part.device):
                name = f"{part.op.name}_unshrunk"
                copy = tf.compat.v1.Variable(tf.zeros(part.shape), name=name, use_resource=True)
                self.unshrunk.append(copy)
        self._sizes = [int(part.shape[0]) for part in self.parts]
        self.rows = sum(self._sizes)

    def read(self) -> tf.Tensor:
        return tf.concat(self.unshrunk, 0)

    def add(self, change: tf.Tensor) -> list[Any]:
        pieces = zip(self.unshrunk, tf.split(change, self._sizes))
        return [part.assign_add(piece, read_value=False) for part, piece in pieces]


class Solver:
    """The state of SDCA in one graph: the unshrunk weights, and tables by example id."""

    def __init__(self, settings: LinearSDCA, weights: list[_Weights]) -> None:
        self._l1 = settings.symmetric_l1_regularization
        self._l2 = settings.symmetric_l2_regularization
        self._weights = weights
        count = settings.num_table_shards or 1
        self._tables = [
            tf.lookup.experimental.DenseHashTable(
                tf.int64,
                tf.float32,
                _NO_STATE,
                empty_key=[0, 0],
                deleted_key=[1, 1],
                name=f"ShardedMutableHashTable-{index + 1}-of-{count}",
            )
            for index in range(count)
        ]
        tf.compat.v1.summary.scalar("approximate_duality_gap", self.approximate_duality_gap())
        tf.compat.v1.summary.scalar("examples_seen", tf.add_n([t.size() for t in self._tables]))

    def recall(self, ids: tf.Tensor) -> tf.Tensor:
        """Returns the state of each example."""
        found = [table.lookup(own) for table, own in zip(self._tables, self._deal(ids, ids))]
        return tf.dynamic_stitch(self._deal(ids, tf.range(tf.shape(ids)[0])), found)

    def remember(self, ids: tf.Tensor, state: tf.Tensor) -> list[Any]:
        """Returns the ops that store the state of each example."""
        dealt = zip(self._tables, self._deal(ids, ids), self._deal(ids, state))
        return [table.insert(keys, values) for table, keys, values in dealt]

    def update_weights(self, train_op: tf.Operation) -> tf.Operation:
        """Returns an op that runs `train_op`, then shrinks its result into the model."""
        with tf.control_dependencies([train_op]):
            updates = []
            for weights in self._weights:
                for part, unshrunk in zip(weights.parts, weights.unshrunk):
                    value, margin = unshrunk.read_value(), self._l1 / self._l2
                    updates.append(part.assign(value - tf.clip_by_value(value, -margin, margin)))
            return tf.group(updates)

    def approximate_duality_gap(self) -> tf.Tensor:
        """Returns a bound on the distance from the best loss, which tends to zero."""
        states = tf.concat([table.export()[1] for table in self._tables], 0)
        _, primal, dual, weight = tf.unstack(tf.reduce_sum(tf.cast(states, tf.float64), 0), 4)
        parts = [tf.reshape(part, [-1]) for weights in self._weights for part in weights.parts]
        flat = tf.cast(tf.concat(parts, 0), tf.float64)
        penalty = tf.reduce_sum(self._l1 * tf.abs(flat) + self._l2 * tf.square(flat))
        return (primal + dual + penalty) / weight

    def _deal(self, ids: tf.Tensor, values: tf.Tensor) -> list[Any]:
        count = len(self._tables)
        return tf.dynamic_partition(values, tf.cast(tf.abs(ids[:, 0]) % count, tf.int32), count)


def _entries(
    ids: tf.SparseTensor, weights: tf.SparseTensor | None, buckets: int
) -> tuple[Any, Any, Any]:
    """Returns the example, id and value of each valid entry, with repeats added together."""
    numbers = tf.cast(ids.values, tf.int64)
    values = tf.ones_like(numbers, tf.float32) if weights is None else weights.values
    valid = numbers >= 0
    cells, group = tf.unique(tf.boolean_mask(ids.indices[:, 0] * buckets + numbers, valid))
    sums = tf.math.unsorted_segment_sum(tf.boolean_mask(values, valid), group, tf.size(cells))
    return cells // buckets, cells % buckets, sums
