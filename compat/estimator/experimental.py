"""`tf.estimator.experimental`."""

from compat.estimator.export.receivers import build_raw_supervised_input_receiver_fn

__all__ = ["build_raw_supervised_input_receiver_fn"]
