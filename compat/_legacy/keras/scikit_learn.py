"""Estimators for scikit-learn that train the Keras model which a function builds."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import tf_keras
    from sklearn.utils import Tags

__all__ = ["BaseWrapper", "KerasClassifier", "KerasRegressor"]

_RUN_OPTIONS = """
    batch_size callbacks class_weight epochs initial_epoch nb_epoch sample_weight shuffle steps
    steps_per_epoch validation_data validation_freq validation_split validation_steps verbose
"""


class BaseWrapper:
    """`sk_params` are arguments of `build_fn`, or of the model's `fit`, `predict` or `evaluate`.

    Without `build_fn`, a subclass builds the model in `__call__`.
    """

    def __init__(
        self, build_fn: Callable[..., "tf_keras.Model"] | None = None, **sk_params: Any
    ) -> None:
        self.build_fn, self.sk_params = build_fn, sk_params
        self.check_params(sk_params)

    def _builder(self) -> Any:
        return self if self.build_fn is None else self.build_fn

    def check_params(self, params: dict[str, Any]) -> None:
        known = {*inspect.signature(self._builder()).parameters, *_RUN_OPTIONS.split()}
        if unknown := sorted(params.keys() - known):
            raise ValueError(f"Neither build_fn nor fit takes {', '.join(unknown)}.")

    def get_params(self, **_: object) -> dict[str, Any]:
        return {**self.sk_params, "build_fn": self.build_fn}

    def set_params(self, **params: Any) -> "BaseWrapper":
        self.check_params(params)
        self.sk_params.update(params)
        return self

    def filter_sk_params(
        self, fn: Callable[..., object], override: dict[str, Any] | None = None
    ) -> dict[str, Any]:
        """Returns the parameters that `fn` takes, and `override`."""
        taken = inspect.signature(fn).parameters
        return {**{k: v for k, v in self.sk_params.items() if k in taken}, **(override or {})}

    def _run(self, method: Callable[..., Any], *data: np.ndarray, **kwargs: Any) -> Any:
        return method(*data, **self.filter_sk_params(method, kwargs))

    def _targets(self, y: np.ndarray) -> np.ndarray:
        loss = getattr(self.model.loss, "__name__", self.model.loss)
        is_labels = loss == "categorical_crossentropy" and np.ndim(y) != 2
        return np.eye(self.model.output_shape[-1])[y] if is_labels else y

    def fit(self, x: np.ndarray, y: np.ndarray, **kwargs: Any) -> "tf_keras.callbacks.History":
        """Builds a new model and trains it. `nb_epoch` has had no effect since Keras 2.0."""
        self.model = self._run(self._builder())
        return self._run(self.model.fit, x, self._targets(y), **kwargs)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model")

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import Tags, TargetTags

        # Without a type, as then: cross-validation is not stratified.
        return Tags(estimator_type=None, target_tags=TargetTags(required=True))


class KerasClassifier(BaseWrapper):
    """Takes and gives labels of any kind."""

    def _targets(self, y: np.ndarray) -> np.ndarray:
        y = np.asarray(y)
        is_one_hot = y.ndim == 2 and y.shape[1] > 1
        return y if is_one_hot else super()._targets(np.searchsorted(self.classes_, y))

    def fit(self, x: np.ndarray, y: np.ndarray, **kwargs: Any) -> "tf_keras.callbacks.History":
        y = np.asarray(y)
        self.classes_ = np.arange(y.shape[1]) if y.ndim == 2 and y.shape[1] > 1 else np.unique(y)
        self.n_classes_ = len(self.classes_)
        return super().fit(x, y, **kwargs)

    def predict(self, x: np.ndarray, **kwargs: Any) -> np.ndarray:
        scores = self._run(self.model.predict, x, **kwargs)
        return self.classes_[scores.argmax(-1) if scores.shape[-1] > 1 else (scores > 0.5) * 1]

    def predict_proba(self, x: np.ndarray, **kwargs: Any) -> np.ndarray:
        scores = self._run(self.model.predict, x, **kwargs)
        return np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores

    def score(self, x: np.ndarray, y: np.ndarray, **kwargs: Any) -> float:
        """Returns the accuracy."""
        results = np.atleast_1d(self._run(self.model.evaluate, x, self._targets(y), **kwargs))
        for name, value in zip(self.model.metrics_names, results):
            if name in ("acc", "accuracy"):
                return value
        raise ValueError("To be scored, the model must be compiled with metrics=['accuracy'].")


class KerasRegressor(BaseWrapper):
    """Predicts numbers."""

    def predict(self, x: np.ndarray, **kwargs: Any) -> np.ndarray:
        values = self._run(self.model.predict, x, **kwargs)
        return values[..., 0] if values.shape[-1] == 1 else values

    def score(self, x: np.ndarray, y: np.ndarray, **kwargs: Any) -> float:
        """Returns minus the loss, so that more is better."""
        return -np.atleast_1d(self._run(self.model.evaluate, x, y, **kwargs))[0]
