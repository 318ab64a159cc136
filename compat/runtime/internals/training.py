"""The private API behind hooks, scaffolds and checkpoints."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import tensorflow as tf
from tensorflow.python.client.timeline import Timeline
from tensorflow.python.framework import ops
from tensorflow.python.ops import control_flow_util, resources
from tensorflow.python.training import saver as saver_module
from tensorflow.python.training.checkpoint_state_pb2 import CheckpointState

__all__ = ["CheckpointState", "Timeline"]

# Captured now, because `compat run` later points TensorFlow's name for it at our class.
StockHook = tf.compat.v1.train.SessionRunHook

shared_resources = resources.shared_resources
local_resources = resources.local_resources
initialize_resources = resources.initialize_resources


def saver_for_objects(checkpoint: tf.train.Checkpoint, max_to_keep: int | None) -> Any:
    """A graph `Saver` that writes what the object-based `checkpoint` would."""
    from tensorflow.python.checkpoint import graph_view, save_util_v1

    saveables, _ = save_util_v1.frozen_saveables_and_savers(graph_view.ObjectGraphView(checkpoint))
    return saver_module.Saver(saveables, sharded=True, max_to_keep=max_to_keep)


def saved_variables(saver: Any) -> dict[str, Any]:
    """The variables that a `Saver` restores whole and as they are shaped, by checkpoint key."""
    listed = () if saver._reshape else saver._var_list or ()
    if isinstance(listed, dict):
        pairs = listed.items()
    else:
        pairs = {v.name.rpartition(":")[0]: v for v in listed if isinstance(v, tf.Variable)}.items()
    return {k: v for k, v in pairs if isinstance(v, tf.Variable) and not v._save_slice_info}


def pads_step_number(saver: Any) -> bool:
    return saver._pad_step_number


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
