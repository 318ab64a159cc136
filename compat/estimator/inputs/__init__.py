"""`tf.compat.v1.estimator.inputs`: input functions for data that is already in memory."""

from compat.estimator.inputs.arrays import numpy_input_fn
from compat.estimator.inputs.frames import pandas_input_fn

__all__ = ["numpy_input_fn", "pandas_input_fn"]
