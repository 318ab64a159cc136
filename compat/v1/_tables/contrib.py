"""`tf.contrib` itself. Each namespace under it has a table of its own, `contrib_NAME.py`."""

from compat.v1._tables.schema import Missing, Module

ADVICE = "Look for its successor in tf.compat.v1, tf.keras or tf_slim."

MODULES = {
    "tensorflow.contrib": Module(
        names={"tensor_forest": Missing("Use the ydf package for random forests.")},
        advice=ADVICE,
    ),
}
