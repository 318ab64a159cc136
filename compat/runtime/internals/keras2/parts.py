"""Private modules of Keras 2 and TensorFlow that the standalone Keras is assembled from."""

from tensorflow.python.training.moving_averages import assign_moving_average
from tf_keras.api._v1 import keras as v1
from tf_keras.src import backend, callbacks_v1
from tf_keras.src.engine import training_utils_v1 as training_utils
from tf_keras.src.layers.rnn.base_conv_lstm import ConvLSTMCell
from tf_keras.src.optimizers import optimizer_v1
from tf_keras.src.saving.legacy import hdf5_format
from tf_keras.src.saving.legacy.saved_model import json_utils
from tf_keras.src.utils import conv_utils, generic_utils, io_utils
from tf_keras.src.utils.tf_utils import get_reachable_from_inputs

__all__ = [
    "ConvLSTMCell",
    "assign_moving_average",
    "backend",
    "callbacks_v1",
    "conv_utils",
    "generic_utils",
    "get_reachable_from_inputs",
    "hdf5_format",
    "io_utils",
    "json_utils",
    "optimizer_v1",
    "training_utils",
    "v1",
]
