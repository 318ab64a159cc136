"""Names that moved within `tensorflow.python`, back in the modules that had them."""

from compat.v1._tables.schema import Patch, Row

_V1 = "tensorflow:compat.v1"


def _public(*names: str) -> dict[str, Row]:
    return {name: f"{_V1}.{name}" for name in names}


PATCHES = [
    Patch("tensorflow.python.framework.ops", _public("Tensor", "IndexedSlices")),
    Patch("tensorflow.python.ops.array_ops", _public("stack", "unstack")),
    Patch(
        "tensorflow.python.ops.control_flow_ops", _public("cond", "case", "while_loop", "Assert")
    ),
    Patch("tensorflow.python.ops.variable_scope", {"variable": f"{_V1}.Variable"}),
    Patch("tensorflow.python.util.nest", {"is_sequence": "tensorflow:nest.is_nested"}),
    Patch(
        "tensorflow.python.pywrap_tensorflow",
        {"NewCheckpointReader": f"{_V1}.train.NewCheckpointReader"},
    ),
]
