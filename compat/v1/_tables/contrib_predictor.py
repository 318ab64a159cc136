"""`tf.contrib.predictor`."""

from compat.v1._tables.contrib import ADVICE
from compat.v1._tables.schema import Module

MODULES = {
    "tensorflow.contrib.predictor": Module(
        sources=("compat.v1._contrib.predictor",), advice=ADVICE
    ),
}
