"""`tf.keras.estimator`."""

from compat._legacy.tables.schema import Module

_SOURCE = "compat.estimator.keras_models"

MODULES = {
    f"tensorflow.compat.{version}.keras.estimator": Module(
        names={"model_to_estimator": f"{_SOURCE}:model_to_estimator{suffix}"}
    )
    for version, suffix in (("v1", ""), ("v2", "_v2"))
}
