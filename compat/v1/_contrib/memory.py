"""`tf.contrib.memory_stats`: a device's use of memory, as a tensor."""

import numpy as np
import tensorflow as tf


def _statistic(key: str) -> tf.Tensor:
    asked = tf.DeviceSpec.from_string(tf.no_op().device if not tf.executing_eagerly() else "")

    def read() -> np.int64:
        kind = asked.device_type or ("GPU" if tf.config.list_physical_devices("GPU") else "CPU")
        info = tf.config.experimental.get_memory_info(f"{kind}:{asked.device_index or 0}")
        return np.int64(info[key])

    with tf.device("/device:CPU:0"):
        return tf.ensure_shape(tf.compat.v1.py_func(read, [], tf.int64), [])


def BytesInUse() -> tf.Tensor:
    return _statistic("current")


def MaxBytesInUse() -> tf.Tensor:
    return _statistic("peak")
