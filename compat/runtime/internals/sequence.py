"""The private parts of TensorFlow and Keras 2 on which recurrent cells and decoders stand."""

from typing import Any

import tensorflow as tf
from tensorflow.python.autograph.core import config
from tensorflow.python.ops import rnn, rnn_cell_impl
from tensorflow.python.training.saving import saveable_object_util
from tf_keras.src.layers.rnn import legacy_cells
from tf_keras.src.legacy_tf_layers import base, core

Layer: Any = base.Layer
Dense: Any = core.Dense
RNNCell: Any = legacy_cells.RNNCell
LayerRNNCell: Any = legacy_cells.LayerRNNCell
MultiRNNCell: Any = legacy_cells.MultiRNNCell
BasicRNNCell: Any = legacy_cells.BasicRNNCell
GRUCell: Any = legacy_cells.GRUCell
LSTMStateTuple: Any = legacy_cells.LSTMStateTuple

assert_like_rnncell = rnn_cell_impl.assert_like_rnncell
zero_state_tensors = rnn_cell_impl._zero_state_tensors
transpose_batch_time = rnn._transpose_batch_time
can_cache_variables = rnn._should_cache

# AutoGraph rewrites the `call` of every layer outside TensorFlow, and whatever that calls. It
# passed over tf.contrib, which has no control flow for it to convert.
config.CONVERSION_RULES = (config.DoNotConvert("compat._legacy.contrib"), *config.CONVERSION_RULES)


def own_scope(layer: base.Layer) -> tf.compat.v1.VariableScope:
    """Returns a layer's variable scope, settling it as its first call would."""
    layer._set_scope(None)
    return layer._scope


def place_layer(layer: base.Layer, scope: tf.compat.v1.VariableScope, dtype: str) -> None:
    """Gives a layer a variable scope and a type, so that it can be built without a call."""
    layer._set_scope(scope)
    layer._set_dtype_policy(dtype)


def by_checkpoint_name(variables: Any) -> dict[str, Any]:
    """Returns each variable, or the list of its partitions, by the name that a Saver gives it."""
    return saveable_object_util.op_list_to_dict(variables, convert_variable_to_tensor=False)
