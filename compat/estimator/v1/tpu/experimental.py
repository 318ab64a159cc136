"""`tf.compat.v1.estimator.tpu.experimental`."""

from typing import Any, NamedTuple

from compat.runtime.internals import canned

__all__ = ["EmbeddingConfigSpec"]


class EmbeddingConfigSpec(NamedTuple):
    """Settings for embeddings held on a TPU. They can be built, but `TPUEstimator` refuses them."""

    feature_columns: Any = None
    optimization_parameters: Any = None
    clipping_limit: float | None = None
    pipeline_execution_with_tensor_core: bool = False
    experimental_gradient_multiplier_fn: Any = None
    feature_to_config_dict: Any = None
    table_to_config_dict: Any = None
    partition_strategy: str = "div"
    profile_data_directory: str | None = None

    @property
    def tensor_core_feature_columns(self) -> list[Any]:
        """The columns that ask to be looked up on the TPU's tensor cores."""
        return list(filter(canned.looks_up_on_tensor_cores, self.feature_columns or ()))
