"""TensorFlow's loaders, made to open graphs that hold ops of `tf.contrib` or TensorFlow Addons."""

from compat._legacy.tables.schema import Patch

_HOME = "compat._legacy.stored_ops.importing"

PATCHES = [
    Patch(
        "tensorflow.python.framework.importer",
        wrap={"import_graph_def": f"{_HOME}:importing_graph"},
    ),
    Patch(
        "tensorflow.python.saved_model.function_deserialization",
        wrap={"load_function_def_library": f"{_HOME}:loading_functions"},
    ),
]
