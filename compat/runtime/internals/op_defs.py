"""The definitions of today's ops, for code that edits serialised graphs."""

from tensorflow.core.framework.function_pb2 import FunctionDef
from tensorflow.core.framework.op_def_pb2 import OpDef
from tensorflow.core.protobuf.control_flow_pb2 import CondContextDef, WhileContextDef
from tensorflow.python.framework import op_def_registry

__all__ = ["CondContextDef", "FunctionDef", "OpDef", "WhileContextDef", "find"]


def find(op: str) -> OpDef | None:
    """Returns None for a name that is not registered, such as a function's."""
    return op_def_registry.get(op)
