"""TensorFlow's loaders, made to open graphs that hold ops of `tf.contrib` or TensorFlow Addons."""

from compat.v1._tables.schema import Patch

_HOME = "compat.v1._stored_ops.importing"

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
