"""The private API behind hooks and scaffolds."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import tensorflow as tf
from tensorflow.python.client.timeline import Timeline
from tensorflow.python.framework import ops
from tensorflow.python.ops import control_flow_util, resources

__all__ = ["Timeline"]

# Captured now, because `compat run` later points TensorFlow's name for it at our class.
StockHook = tf.compat.v1.train.SessionRunHook

shared_resources = resources.shared_resources
local_resources = resources.local_resources
initialize_resources = resources.initialize_resources


@contextlib.contextmanager
def cached_writers() -> Iterator[dict[str, Any]]:
    """`FileWriterCache`'s table. Its own `get` writes the default graph, constants and all."""
    cache = tf.compat.v1.summary.FileWriterCache
    with cache._lock:
        yield cache._cache


def is_compiled_by_xla(graph: tf.Graph) -> bool:
    return control_flow_util.GraphOrParentsInXlaContext(graph)


def default_graphs() -> list[tf.Graph]:
    """This thread's stack of default graphs. Unlike `as_default`, pushing keeps eager mode on."""
    return ops._default_graph_stack.stack
