"""The boosted trees of 1.15, which cannot run: TensorFlow has removed their kernels."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NoReturn

from compat._types import FeatureColumn, InputFn
from compat.estimator.config.arguments import Path
from compat.estimator.config.run_config import RunConfig
from compat.estimator.estimator import Estimator
from compat.estimator.heads.checks import WeightColumn
from compat.estimator.heads.v1 import AnyHead
from compat.train import SessionRunHook

__all__ = ["BoostedTreesClassifier", "BoostedTreesEstimator", "BoostedTreesRegressor"]


class _BoostedTrees(Estimator):
    def _refuse(self) -> NoReturn:
        raise NotImplementedError(
            f"{type(self).__name__} is not available, as TensorFlow no longer has boosted trees. "
            "Use ydf.GradientBoostedTreesLearner (the successor of TensorFlow Decision Forests), "
            "XGBoost, or scikit-learn's HistGradientBoosting models."
        )

    def experimental_feature_importances(self, normalize: bool = False) -> NoReturn:
        self._refuse()

    def experimental_predict_with_explanations(
        self,
        input_fn: InputFn,
        predict_keys: Iterable[str] | None = None,
        hooks: Iterable[SessionRunHook] | None = None,
        checkpoint_path: Path | None = None,
    ) -> NoReturn:
        self._refuse()


class BoostedTreesClassifier(_BoostedTrees):
    """Raises `NotImplementedError`, naming what to use instead."""

    def __init__(
        self,
        feature_columns: Iterable[FeatureColumn],
        n_batches_per_layer: int,
        model_dir: Path | None = None,
        n_classes: int | None = None,
        weight_column: WeightColumn | None = None,
        label_vocabulary: Sequence[str] | None = None,
        n_trees: int = 100,
        max_depth: int = 6,
        learning_rate: float = 0.1,
        l1_regularization: float = 0.0,
        l2_regularization: float = 0.0,
        tree_complexity: float = 0.0,
        min_node_weight: float = 0.0,
        config: RunConfig | None = None,
        center_bias: bool = False,
        pruning_mode: str = "none",
        quantile_sketch_epsilon: float = 0.01,
        train_in_memory: bool = False,
    ) -> None:
        self._refuse()


class BoostedTreesRegressor(_BoostedTrees):
    """Raises `NotImplementedError`, naming what to use instead."""

    def __init__(
        self,
        feature_columns: Iterable[FeatureColumn],
        n_batches_per_layer: int,
        model_dir: Path | None = None,
        label_dimension: int | None = None,
        weight_column: WeightColumn | None = None,
        n_trees: int = 100,
        max_depth: int = 6,
        learning_rate: float = 0.1,
        l1_regularization: float = 0.0,
        l2_regularization: float = 0.0,
        tree_complexity: float = 0.0,
        min_node_weight: float = 0.0,
        config: RunConfig | None = None,
        center_bias: bool = False,
        pruning_mode: str = "none",
        quantile_sketch_epsilon: float = 0.01,
        train_in_memory: bool = False,
    ) -> None:
        self._refuse()


class BoostedTreesEstimator(_BoostedTrees):
    """Raises `NotImplementedError`, naming what to use instead."""

    def __init__(
        self,
        feature_columns: Iterable[FeatureColumn],
        n_batches_per_layer: int,
        head: AnyHead,
        model_dir: Path | None = None,
        weight_column: WeightColumn | None = None,
        n_trees: int = 100,
        max_depth: int = 6,
        learning_rate: float = 0.1,
        l1_regularization: float = 0.0,
        l2_regularization: float = 0.0,
        tree_complexity: float = 0.0,
        min_node_weight: float = 0.0,
        config: RunConfig | None = None,
        center_bias: bool = False,
        pruning_mode: str = "none",
        quantile_sketch_epsilon: float = 0.01,
    ) -> None:
        self._refuse()
