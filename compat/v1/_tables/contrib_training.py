"""`tf.contrib.training`."""

from compat.v1._tables.contrib import ADVICE
from compat.v1._tables.schema import Module

MODULES = {
    "tensorflow.contrib.training": Module(
        names={"HParams": "compat.v1._contrib.hparams:HParams"}, advice=ADVICE
    ),
}
