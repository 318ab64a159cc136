"""Loads TensorFlow 1 and Estimator checkpoints into Keras 3 models."""

from compat._environment import required as _required  # noqa: F401
from compat.migrate.weights.loading import load_weights
from compat.migrate.weights.report import WeightReport

__all__ = ["WeightReport", "load_weights"]
