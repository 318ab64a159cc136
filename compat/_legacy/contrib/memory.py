"""`tf.contrib.memory_stats`: a device's use of memory, as a tensor."""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

from compat.runtime.logs import warn_once


def _resident_bytes(key: str) -> int:
    """Measures the whole process. Only Linux tells its present size; elsewhere that is the peak."""
    import resource

    sizes = Path("/proc/self/statm")
    if key == "current" and sizes.exists():
        return int(sizes.read_text().split()[1]) * resource.getpagesize()
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def _statistic(key: str) -> tf.Tensor:
    asked = tf.DeviceSpec.from_string(tf.no_op().device if not tf.executing_eagerly() else "")

    def read() -> np.int64:
        kind = asked.device_type or ("GPU" if tf.config.list_physical_devices("GPU") else "CPU")
        try:
            info = tf.config.experimental.get_memory_info(f"{kind}:{asked.device_index or 0}")
        except ValueError:
            if kind != "CPU" or sys.platform == "win32":
                raise
            warn_once(
                "TensorFlow counts a CPU's memory only with TF_ENABLE_ONEDNN_OPTS=1, so "
                "tf.contrib.memory_stats reports the resident memory of the whole process."
            )
            return np.int64(_resident_bytes(key))
        return np.int64(info[key])

    with tf.device("/device:CPU:0"):
        return tf.ensure_shape(tf.compat.v1.py_func(read, [], tf.int64), [])


def BytesInUse() -> tf.Tensor:
    return _statistic("current")


def MaxBytesInUse() -> tf.Tensor:
    return _statistic("peak")
