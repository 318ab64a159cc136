"""`tf.contrib.tpu`."""

from compat.v1._tables.contrib import ADVICE
from compat.v1._tables.schema import Legacy, Module

MODULES = {
    "tensorflow.contrib.tpu": Module(
        sources=(Legacy("tensorflow.compat.v1.estimator.tpu"),),
        names={"CrossShardOptimizer": "tensorflow:compat.v1.tpu.CrossShardOptimizer"},
        advice=ADVICE,
    ),
}
