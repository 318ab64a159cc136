"""`tf.compat.v1.estimator.tpu`, for models that run with `use_tpu=False`."""

from compat.estimator.v1.tpu import experimental
from compat.estimator.v1.tpu.config import InputPipelineConfig, RunConfig, TPUConfig
from compat.estimator.v1.tpu.estimator import TPUEstimator
from compat.estimator.v1.tpu.spec import TPUEstimatorSpec

__all__ = [
    "InputPipelineConfig",
    "RunConfig",
    "TPUConfig",
    "TPUEstimator",
    "TPUEstimatorSpec",
    "experimental",
]
