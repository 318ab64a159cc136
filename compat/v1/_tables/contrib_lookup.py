"""`tf.contrib.lookup`."""

from compat.v1._tables.contrib import ADVICE
from compat.v1._tables.schema import Module

MODULES = {
    "tensorflow.contrib.lookup": Module(
        names={"index_table_from_file": "tensorflow.python.ops.lookup_ops:index_table_from_file"},
        advice=ADVICE,
    ),
}
