"""The private API behind `Saver` and object-based checkpoints."""

from __future__ import annotations

import traceback
from collections.abc import Iterator
from typing import Any

import tensorflow as tf
from tensorflow.python.checkpoint import checkpoint_management, graph_view, save_util_v1, util
from tensorflow.python.checkpoint.checkpoint import (
    CheckpointLoadStatus,
    _CheckpointRestoreCoordinator,
)
from tensorflow.python.ops.variables import PartitionedVariable
from tensorflow.python.trackable import trackable_utils
from tensorflow.python.training.checkpoint_state_pb2 import CheckpointState
from tensorflow.python.training.saver import Saver

__all__ = ["CheckpointState"]


class ObjectSaver(Saver):
    """A graph `Saver` that writes what the object-based `checkpoint` would."""

    def __init__(self, checkpoint: tf.train.Checkpoint, max_to_keep: int | None) -> None:
        view = graph_view.ObjectGraphView(checkpoint)
        saveables, _ = save_util_v1.frozen_saveables_and_savers(view)
        super().__init__(saveables, sharded=True, max_to_keep=max_to_keep)
        self.checkpoint = checkpoint


def variables_of_objects(checkpoint: tf.train.Checkpoint) -> Iterator[tuple[str, tf.Variable]]:
    """Each variable that the checkpoint reaches, of TensorFlow or Keras 3, with its key."""
    paths = util.objects_ids_and_slot_variables_and_paths(graph_view.ObjectGraphView(checkpoint))[4]
    for item, path in paths.items():
        if hasattr(type(item), "assign") and hasattr(item, "trainable"):
            yield trackable_utils.checkpoint_key(path, "VARIABLE_VALUE"), item


def variables_of(saver: Saver, graph: tf.Graph | None = None) -> Iterator[tuple[str, tf.Variable]]:
    """Each variable or part of one that a saver holds, with its key.

    A saver that was imported with a meta graph does not say, and is taken to hold all of `graph`.
    """
    if isinstance(saver, ObjectSaver):
        yield from variables_of_objects(saver.checkpoint)
        return
    listed = saver._var_list
    if listed is None:
        listed = graph.get_collection(tf.compat.v1.GraphKeys.GLOBAL_VARIABLES) if graph else ()
    for key, held in listed.items() if isinstance(listed, dict) else ((None, v) for v in listed):
        for part in held if isinstance(held, list | tuple | PartitionedVariable) else [held]:
            if isinstance(part, tf.Variable):
                whole = getattr(part, "_save_slice_info", None)
                yield key or (whole.full_name if whole else part.name.rpartition(":")[0]), part


def expected_shapes(saver: Saver) -> Iterator[tuple[str, tf.TensorShape]]:
    """The shape that each key must have, unless the saver reshapes what it restores."""
    for key, variable in () if saver._reshape else variables_of(saver):
        whole = getattr(variable, "_save_slice_info", None)
        yield key, tf.TensorShape(whole.full_shape if whole else variable.shape)


def op_of(variable: tf.Variable) -> tf.Operation | None:
    """The op that holds a variable of a graph. None for an eager one."""
    if not isinstance(variable, tf.Variable) or not getattr(variable, "_in_graph_mode", False):
        return None
    return getattr(variable, "_primary", variable).op


def pads_step_number(saver: Saver) -> bool:
    return saver._pad_step_number


def record_checkpoint(saver: Saver, directory: str, prefix: str, listing: str) -> None:
    """Adds a checkpoint to the saver's own, and writes those into the file named `listing`."""
    saver._RecordLastCheckpoint(prefix)
    checkpoint_management.update_checkpoint_state_internal(
        directory, prefix, saver.last_checkpoints, listing, saver._save_relative_paths
    )


def delete_surplus(saver: Saver, meta_graph_suffix: str) -> None:
    """Deletes what `record_checkpoint` has pushed past `max_to_keep`."""
    saver._MaybeDeleteOldCheckpoints(meta_graph_suffix)


def read_quietly(checkpoint: tf.train.Checkpoint, path: str) -> CheckpointLoadStatus:
    """`checkpoint.read`, without TensorFlow's list of unread values at exit, even if it fails."""
    try:
        return checkpoint.read(path).expect_partial()
    except Exception as error:
        for frame, _ in traceback.walk_tb(error.__traceback__):
            if frame.f_globals.get("__name__") == _CheckpointRestoreCoordinator.__module__:
                values: Any = frame.f_locals.values()
                for value in values:
                    if isinstance(value, _CheckpointRestoreCoordinator):
                        value.expect_partial = True
        raise
