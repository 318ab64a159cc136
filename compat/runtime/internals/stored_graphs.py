"""The messages of stored models that TensorFlow does not export, and its inliner."""

from collections.abc import Iterable

import tensorflow as tf
from tensorflow.core.framework.variable_pb2 import VariableDef
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow.core.protobuf.trackable_object_graph_pb2 import TrackableObjectGraph
from tensorflow.python.grappler import tf_optimizer

__all__ = ["SavedModel", "TrackableObjectGraph", "VariableDef", "inlined"]


def inlined(graph_def: tf.compat.v1.GraphDef, kept: Iterable[str]) -> tf.compat.v1.GraphDef:
    """Puts functions' bodies in the place of their calls. The ops in `kept` keep their names."""
    meta = tf.compat.v1.MetaGraphDef(graph_def=graph_def)
    meta.collection_def["train_op"].node_list.value.extend(kept)
    for function in meta.graph_def.library.function:
        function.attr.pop("_noinline", None)
    for node in meta.graph_def.node:
        node.attr.pop("_noinline", None)
        node.device = ""
    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.optimizers.append("function")
    config.graph_options.rewrite_options.min_graph_nodes = -1
    return tf_optimizer.OptimizeGraph(config, meta)
