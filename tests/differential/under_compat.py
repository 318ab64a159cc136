"""The worker, for `compat run`. With `--plain` its sessions are TensorFlow's own, unoptimised."""

import math
import sys
from unittest import mock

import tensorflow as tf
import worker

from compat.runtime.internals.execution import RemoteSession
from compat.runtime.speedups import tuner
from compat.runtime.speedups.cpu import (
    odd_convolutions,
    round_widths,
    shared_weights,
    sparse_updates,
    transposed_weights,
)


def plain_session():
    config = tf.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
    return RemoteSession(config=config)


def hurry():
    """Has a step tried in each way within 25 runs, which otherwise takes seconds of running."""
    return mock.patch.multiple(
        tuner, _HOT_SECS=0, _SETUP_SHARE=math.inf, _TRIAL_ROUNDS=1, _TRIAL_SECS=0
    )


def stack_small_products():
    return mock.patch.multiple(shared_weights, STEPS=2, MIN_TERMS=2, MIN_RATIO=0)


def transpose_small_weights():
    return mock.patch.multiple(transposed_weights, LARGE=24, SMALL=1, MIN_ROWS=0)


def find_small_windows_odd():
    return mock.patch.multiple(odd_convolutions, WIDE=3, MANY_FILTERS=3)


def find_small_widths_round():
    return mock.patch.multiple(round_widths, ROUND=2, MIN_WEIGHTS=1, MIN_ROWS=0)


if __name__ == "__main__":
    small_tables = mock.patch.object(sparse_updates, "MIN_WEIGHTS", 1)
    small_products, small_weights = stack_small_products(), transpose_small_weights()
    small_windows, small_widths = find_small_windows_odd(), find_small_widths_round()
    with hurry(), small_products, small_weights, small_tables, small_windows, small_widths:
        worker.serve(plain_session if "--plain" in sys.argv else tf.Session)
