"""A graph in protobuf's text format, for `graph.pbtxt`.

Protobuf's own printer is pure Python, and takes longer than a short training run. Most attributes
recur and most bytes are tensor contents, so this prints each attribute once and escapes in bulk.
"""

from __future__ import annotations

import functools
import hashlib

import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from google.protobuf.message import Message

from compat.train.checkpoints import files

_ESCAPES = np.array([b"\\%03o" % byte for byte in range(256)], "S4").view(np.uint32)
_SMALL_BYTES = 256

_last_written: dict[str, object] = {}


def write(graph_def: tf.compat.v1.GraphDef, path: str) -> None:
    """Leaves the file alone if it is still the one that this process wrote for an equal graph."""
    digest = hashlib.sha256(graph_def.SerializeToString(deterministic=True)).digest()
    if _last_written.get(path) != (digest, files.stamp(path)):
        files.write_atomically(path, render(graph_def))
        _last_written.clear()
        _last_written[path] = digest, files.stamp(path)


def render(graph_def: tf.compat.v1.GraphDef) -> bytes:
    """Empties `graph_def` of its nodes as it goes."""
    parts = [_node("node", node) for node in graph_def.node]
    parts.append(b"library {\n")
    for function in graph_def.library.function:
        nodes = [_node("node_def", node) for node in function.node_def]
        function.ClearField("node_def")
        parts += [b"function {\n", _text(function), *nodes, b"}\n"]
    graph_def.library.ClearField("function")
    parts += [_text(graph_def.library), b"}\n"]
    graph_def.ClearField("node")
    graph_def.ClearField("library")
    return b"".join([*parts, _text(graph_def)])


def _node(field: str, node: tf.compat.v1.NodeDef) -> bytes:
    serialized = node.SerializeToString(deterministic=True)
    small = len(serialized) <= 4 * _SMALL_BYTES
    return _small_node(field, serialized) if small else _node_text(field, node)


@functools.lru_cache(maxsize=4096)  # each call of `train` builds much the same graph
def _small_node(field: str, serialized: bytes) -> bytes:
    return _node_text(field, tf.compat.v1.NodeDef.FromString(serialized))


def _node_text(field: str, node: tf.compat.v1.NodeDef) -> bytes:
    attrs = [_attr(key, node.attr[key]) for key in sorted(node.attr)]
    node.ClearField("attr")
    return b"".join([field.encode(), b" {\n", _text(node, 2), *attrs, b"}\n"])


def _attr(key: str, value: tf.compat.v1.AttrValue) -> bytes:
    content = value.tensor.tensor_content if value.HasField("tensor") else b""
    if len(content) <= _SMALL_BYTES:
        serialized = value.SerializeToString()
        print_attr = _attr_text if len(serialized) <= 4 * _SMALL_BYTES else _attr_text.__wrapped__
        return print_attr(key, serialized)
    value.tensor.tensor_content = b"?"
    escaped = _ESCAPES.take(np.frombuffer(content, np.uint8)).tobytes()
    before, _, after = _attr_text(key, value.SerializeToString()).rpartition(b'"?"')
    return b"".join([before, b'"', escaped, b'"', after])


@functools.lru_cache(maxsize=4096)
def _attr_text(key: str, serialized: bytes) -> bytes:
    holder = tf.compat.v1.NodeDef()
    holder.attr[key].ParseFromString(serialized)
    return _text(holder, 2)


def _text(message: Message, indent: int = 0) -> bytes:
    return text_format.MessageToString(message, indent=indent).encode()
