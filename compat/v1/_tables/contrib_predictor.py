"""`tf.contrib.predictor`."""

from compat.v1._tables.contrib import namespace
from compat.v1._tables.schema import refused, rows

MODULES = namespace(
    "predictor",
    {
        **rows("compat.v1._contrib.predictor", "from_estimator from_saved_model"),
        **refused("Use from_estimator with a tf.estimator.Estimator.", "from_contrib_estimator"),
    },
    "predictor_factories",
)
