"""`tf.contrib.slim`."""

from compat.v1._tables.contrib import ADVICE
from compat.v1._tables.schema import Module

MODULES = {
    "tensorflow.contrib.slim": Module(sources=("tf_slim",), advice=ADVICE),
}
