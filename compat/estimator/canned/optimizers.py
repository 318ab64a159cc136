"""Reads the `optimizer` argument of a canned Estimator."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

_BY_NAME = {
    "Adagrad": tf.compat.v1.train.AdagradOptimizer,
    "Adam": tf.compat.v1.train.AdamOptimizer,
    "Ftrl": tf.compat.v1.train.FtrlOptimizer,
    "RMSProp": tf.compat.v1.train.RMSPropOptimizer,
    "SGD": tf.compat.v1.train.GradientDescentOptimizer,
}


def get_optimizer_instance(opt: Any, learning_rate: float | None = None) -> Any:
    """Returns the `tf.compat.v1.train.Optimizer` that `opt` names, returns when called, or is."""
    if isinstance(opt, str):
        if opt not in _BY_NAME:
            raise ValueError(f"Unsupported optimizer name: {opt}. Choose from {list(_BY_NAME)}.")
        if not learning_rate:
            raise ValueError(f"The optimizer name {opt!r} needs a learning_rate.")
        return _BY_NAME[opt](learning_rate=learning_rate)
    optimizer = opt() if callable(opt) else opt
    if not isinstance(optimizer, tf.compat.v1.train.Optimizer):
        raise ValueError(f"optimizer must be a tf.compat.v1.train.Optimizer, given: {optimizer!r}.")
    return optimizer
