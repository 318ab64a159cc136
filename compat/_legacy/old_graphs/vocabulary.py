"""What TensorFlow 1.15 knew, and which of the later attributes a node can do without.

`ops_1_15.txt` has a line for each op registered in 1.15.5, with the names of its attributes.
"""

import functools
from collections.abc import Mapping
from importlib import resources

import tensorflow as tf

from compat.runtime.internals import op_defs

# The highest `DataType` of 1.15, and what is added to a type's number for a reference to it.
_LAST_DTYPE = tf.uint64.as_datatype_enum
_REFERENCE = 100

# Later attributes that have no bearing on the values that an op computes.
HINTS = frozenset(
    {
        "buffer_size_min",
        "debug_name",
        "force_synchronous",
        "grad_a",
        "grad_b",
        "grad_x",
        "grad_y",
        "is_files",
        "log_warning",
        "metadata",
        "ram_budget",
        "replicate_on_split",
        "sparse_gradient",
        "use_default_device",
        "validate_shape",
    }
)

# Attributes that gained a default later, so that `strip_default_attrs` takes what 1.15 requires.
REQUIRED = {"RaggedTensorFromVariant": "Tsplits", "RaggedTensorToVariant": "Tsplits"}


@functools.cache
def ops() -> Mapping[str, frozenset[str]]:
    """Returns the names of the attributes of each op of 1.15."""
    text = resources.files(__package__).joinpath("ops_1_15.txt").read_text(encoding="ascii")
    return {op: frozenset(names) for op, *names in map(str.split, text.splitlines())}


@functools.cache
def later_attributes(op: str) -> Mapping[str, tf.compat.v1.AttrValue]:
    """Returns the default of each attribute that an op of 1.15 has gained."""
    today = op_defs.find(op)
    if today is None or op not in ops():
        return {}
    return {attr.name: attr.default_value for attr in today.attr if attr.name not in ops()[op]}


def has_dtype(number: int) -> bool:
    return number % _REFERENCE <= _LAST_DTYPE
