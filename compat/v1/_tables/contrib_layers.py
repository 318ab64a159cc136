"""`tf.contrib.layers`."""

from compat.v1._tables.contrib import ADVICE
from compat.v1._tables.schema import Module

MODULES = {
    "tensorflow.contrib.layers": Module(sources=("tf_slim.layers",), advice=ADVICE),
}
