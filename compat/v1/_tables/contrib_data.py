"""`tf.contrib.data`."""

from compat.v1._tables.contrib import ADVICE
from compat.v1._tables.schema import Module

MODULES = {
    "tensorflow.contrib.data": Module(
        names={
            name: f"tensorflow:compat.v1.data.experimental.{name}"
            for name in ("map_and_batch", "parallel_interleave")
        },
        advice=ADVICE,
    ),
}
