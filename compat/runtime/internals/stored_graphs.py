"""The messages of stored models that TensorFlow does not export."""

from tensorflow.core.framework.variable_pb2 import VariableDef
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow.core.protobuf.trackable_object_graph_pb2 import TrackableObjectGraph

__all__ = ["SavedModel", "TrackableObjectGraph", "VariableDef"]
