"""k-means clustering, on the graph builder that TensorFlow still ships."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from compat import train
from compat._types import FeatureColumn, Features, InputFn, TensorLike
from compat.estimator import export
from compat.estimator.canned.model import column_list
from compat.estimator.config.arguments import Path
from compat.estimator.config.run_config import RunConfig
from compat.estimator.config.spec import EstimatorSpec
from compat.estimator.estimator import Estimator
from compat.runtime import Session
from compat.runtime.internals.canned import OrderedKMeans, clustering_ops

__all__ = ["KMeansClustering"]


class KMeansClustering(Estimator):
    """Groups points, given as a matrix or a dict of features, around `num_clusters` centres.

    A mini-batch step reads its centres and counts before it changes them, so a run is repeatable.

    Args:
        num_clusters: How many centres to find.
        initial_clusters: `RANDOM_INIT`, `KMEANS_PLUS_PLUS_INIT`, an array, or a function of the
            first batch and the number of centres wanted.
        distance_metric: `SQUARED_EUCLIDEAN_DISTANCE` or `COSINE_DISTANCE`.
        seed: For choosing the first centres.
        use_mini_batch: If false, every batch should hold all points.
        mini_batch_steps_per_iteration: Steps between updates of the centres that points are
            assigned by.
        kmeans_plus_plus_num_retries: Further candidates drawn for each first centre.
        relative_tolerance: Training also stops once the loss changes by less than this share.
        feature_columns: The features that make up a point. By default, all.
        model_dir, config: As for `Estimator`.

    Raises:
        ValueError: `initial_clusters` or `distance_metric` is an unknown name.
    """

    ALL_DISTANCES = "all_distances"
    CLUSTER_CENTERS_VAR_NAME = clustering_ops.CLUSTERS_VAR_NAME
    CLUSTER_INDEX = "cluster_index"
    COSINE_DISTANCE = clustering_ops.COSINE_DISTANCE
    KMEANS_PLUS_PLUS_INIT = clustering_ops.KMEANS_PLUS_PLUS_INIT
    RANDOM_INIT = clustering_ops.RANDOM_INIT
    SCORE = "score"
    SQUARED_EUCLIDEAN_DISTANCE = clustering_ops.SQUARED_EUCLIDEAN_DISTANCE

    def __init__(
        self,
        num_clusters: int,
        model_dir: Path | None = None,
        initial_clusters: str
        | TensorLike
        | Callable[[tf.Tensor, tf.Tensor], tf.Tensor] = RANDOM_INIT,
        distance_metric: str = SQUARED_EUCLIDEAN_DISTANCE,
        seed: int | None = None,
        use_mini_batch: bool = True,
        mini_batch_steps_per_iteration: int = 1,
        kmeans_plus_plus_num_retries: int = 2,
        relative_tolerance: float | None = None,
        config: RunConfig | None = None,
        feature_columns: Iterable[FeatureColumn] | None = None,
    ) -> None:
        if isinstance(initial_clusters, str):
            starts = self.RANDOM_INIT, self.KMEANS_PLUS_PLUS_INIT
            _require_one_of(starts, "initial_clusters", initial_clusters)
        metrics = self.SQUARED_EUCLIDEAN_DISTANCE, self.COSINE_DISTANCE
        _require_one_of(metrics, "distance_metric", distance_metric)
        self._distance_metric = distance_metric
        columns = column_list(feature_columns)

        def model_fn(features: Features, mode: str, config: RunConfig) -> EstimatorSpec:
            builder = OrderedKMeans(
                _points(features, columns),
                num_clusters,
                initial_clusters,
                distance_metric,
                use_mini_batch,
                mini_batch_steps_per_iteration,
                seed,
                kmeans_plus_plus_num_retries,
            )
            return self._spec(builder, mode, config.is_chief, relative_tolerance)

        super().__init__(model_fn, model_dir, config)

    def cluster_centers(self) -> np.ndarray:
        """Returns the centres, one in each row."""
        return self.get_variable_value(self.CLUSTER_CENTERS_VAR_NAME)

    def predict_cluster_index(self, input_fn: InputFn) -> Iterator[Any]:
        """Yields the index of the centre nearest to each point of `input_fn`."""
        return (row[self.CLUSTER_INDEX] for row in self.predict(input_fn, [self.CLUSTER_INDEX]))

    def score(self, input_fn: InputFn) -> float:
        """Returns the distance of `input_fn`'s first batch from its centres, summed.

        A Euclidean distance is squared.
        """
        return self.evaluate(input_fn, steps=1)[self.SCORE]

    def transform(self, input_fn: InputFn) -> Iterator[np.ndarray]:
        """Yields, for each point of `input_fn`, its distance from every centre, not squared."""
        squared = self._distance_metric == self.SQUARED_EUCLIDEAN_DISTANCE
        for row in self.predict(input_fn, [self.ALL_DISTANCES]):
            distances = row[self.ALL_DISTANCES]
            # Rounding can take the square for a point on its centre below zero.
            yield np.sqrt(np.maximum(distances, 0)) if squared else distances

    def _spec(
        self, builder: OrderedKMeans, mode: str, chief: bool, tolerance: float | None
    ) -> EstimatorSpec:
        (distances,), (nearest,), scores, ready, choose, move = builder.training_graph()
        loss = tf.reduce_sum(scores)
        tf.compat.v1.summary.scalar("loss/raw", loss)
        with tf.control_dependencies([move, loss]):
            step = tf.compat.v1.assign_add(tf.compat.v1.train.get_global_step(), 1).op
        predictions = {self.ALL_DISTANCES: distances, self.CLUSTER_INDEX: nearest}
        outputs = {key: export.PredictOutput(value) for key, value in predictions.items()}
        outputs[tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY] = outputs[self.CLUSTER_INDEX]
        hooks: list[Any] = [_FirstCentres(ready, choose if chief else None)]
        if tolerance is not None:
            hooks.append(_StopWhenSettled(loss, tolerance))
        metrics = {self.SCORE: tf.compat.v1.metrics.mean(loss)}
        return EstimatorSpec(mode, predictions, loss, step, metrics, outputs, training_hooks=hooks)


def _require_one_of(allowed: tuple[str, ...], name: str, value: str) -> None:
    if value not in allowed:
        raise ValueError(f"Unsupported {name}: {value!r}. Choose from {list(allowed)}.")


def _points(features: Features, columns: list[FeatureColumn]) -> tf.Tensor:
    if not isinstance(features, dict):
        return features
    if columns:
        return tf.compat.v1.feature_column.input_layer(features, columns)
    return tf.concat([features[key] for key in sorted(features)], 1)


class _FirstCentres(train.SessionRunHook):
    """Has the chief read batches until it has all centres, while other workers wait."""

    def __init__(self, ready: tf.Tensor, choose: tf.Operation | None) -> None:
        self._ready = ready
        self._choose = choose

    def after_create_session(self, session: Session, coord: tf.train.Coordinator) -> None:
        while not session.run(self._ready):
            if self._choose is None:
                time.sleep(1)
            else:
                session.run(self._choose)


class _StopWhenSettled(train.SessionRunHook):
    def __init__(self, loss: tf.Tensor, tolerance: float) -> None:
        self._loss = loss
        self._tolerance = tolerance
        self._last: float | None = None

    def before_run(self, run_context: train.SessionRunContext) -> train.SessionRunArgs:
        return train.SessionRunArgs(self._loss)

    def after_run(
        self, run_context: train.SessionRunContext, run_values: train.SessionRunValues
    ) -> None:
        last, self._last = self._last, run_values.results
        if last is not None and abs(self._last - last) < self._tolerance * (1 + abs(last)):
            run_context.request_stop()
