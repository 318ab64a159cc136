"""The boosted trees of 1.15, which cannot run: TensorFlow has removed their kernels."""

from __future__ import annotations

from typing import Any, NoReturn

from compat.estimator.estimator import Estimator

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
        input_fn: Any,
        predict_keys: Any = None,
        hooks: Any = None,
        checkpoint_path: Any = None,
    ) -> NoReturn:
        self._refuse()


class BoostedTreesClassifier(_BoostedTrees):
    """Raises `NotImplementedError`, naming what to use instead."""

    def __init__(
        self,
        feature_columns: Any,
        n_batches_per_layer: int,
        model_dir: Any = None,
        n_classes: Any = None,
        weight_column: Any = None,
        label_vocabulary: Any = None,
        n_trees: int = 100,
        max_depth: int = 6,
        learning_rate: float = 0.1,
        l1_regularization: float = 0.0,
        l2_regularization: float = 0.0,
        tree_complexity: float = 0.0,
        min_node_weight: float = 0.0,
        config: Any = None,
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
        feature_columns: Any,
        n_batches_per_layer: int,
        model_dir: Any = None,
        label_dimension: Any = None,
        weight_column: Any = None,
        n_trees: int = 100,
        max_depth: int = 6,
        learning_rate: float = 0.1,
        l1_regularization: float = 0.0,
        l2_regularization: float = 0.0,
        tree_complexity: float = 0.0,
        min_node_weight: float = 0.0,
        config: Any = None,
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
        feature_columns: Any,
        n_batches_per_layer: int,
        head: Any,
        model_dir: Any = None,
        weight_column: Any = None,
        n_trees: int = 100,
        max_depth: int = 6,
        learning_rate: float = 0.1,
        l1_regularization: float = 0.0,
        l2_regularization: float = 0.0,
        tree_complexity: float = 0.0,
        min_node_weight: float = 0.0,
        config: Any = None,
        center_bias: bool = False,
        pruning_mode: str = "none",
        quantile_sketch_epsilon: float = 0.01,
    ) -> None:
        self._refuse()
