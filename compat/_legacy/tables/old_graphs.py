"""The functions through which a graph leaves the process, made to write what 1.15 can load."""

from compat._legacy.tables.schema import Patch

_WRAPS = {
    # Savers, SavedModel builders and Estimators all get their meta graphs here.
    "training.saver": {"export_meta_graph": "exporting"},
    # `tf.saved_model.save`, and so Keras's `save_format="tf"`.
    "saved_model.save": {"_build_meta_graph": "building"},
    "framework.graph_io": {"write_graph": "writing"},
    "framework.convert_to_constants": {"convert_variables_to_constants": "returning"},
}

PATCHES = [
    Patch(
        f"tensorflow.python.{owner}",
        wrap={name: f"compat._legacy.old_graphs.exits:{fix}" for name, fix in fixes.items()},
        api=1,
    )
    for owner, fixes in _WRAPS.items()
]
