"""`tf.compat.v1.estimator.experimental`."""

from compat.estimator.experimental import build_raw_supervised_input_receiver_fn

__all__ = ["build_raw_supervised_input_receiver_fn"]
