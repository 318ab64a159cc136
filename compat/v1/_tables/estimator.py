"""`tf.estimator` in both versions, and the package that it used to come from."""

from compat.v1._tables.schema import Legacy, Module

_V1 = "tensorflow.compat.v1.estimator"
_V2 = "tensorflow.compat.v2.estimator"

MODULES = {
    _V1: Module(("compat.estimator.v1",)),
    _V2: Module(("compat.estimator",)),
    "tensorflow_estimator": Module(names={"estimator": Legacy(_V1)}),
}
