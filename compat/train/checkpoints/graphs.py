"""Saving and restoring a graph's variables, through its `Saver`."""

from __future__ import annotations

import functools
import os
import time
from typing import Any

import tensorflow as tf

from compat.runtime.internals import training
from compat.train.checkpoints import files, graph_text, state_file
from compat.train.checkpoints.store import CheckpointStore

_Saver = tf.compat.v1.train.Saver


def restore(saver: Any, session: Any, prefix: Any) -> None:
    """Like `saver.restore`, but takes the path literally and refuses tensors of other shapes."""
    path = files.literal_path(prefix)
    if isinstance(saver, _Saver) and files.gfile.exists(f"{path}.index"):
        shapes = tf.compat.v1.train.NewCheckpointReader(path).get_variable_to_shape_map()
        wrong = [
            f"{key} has shape {shapes[key]} there and {variable.shape} here"
            for key, variable in training.saved_variables(saver).items()
            if key in shapes and not variable.shape.is_compatible_with(shapes[key])
        ]
        if wrong:
            raise tf.errors.InvalidArgumentError(
                None,
                None,
                f"Restoring from checkpoint failed: {prefix} is of another model. "
                f"{'; '.join(wrong[:5])}. Build the model as it was, or use another directory.",
            )
    saver.restore(session, path)


def adopt_checkpoints(saver: Any, directory: Any, current: str) -> None:
    """Lets the saver's own later saves prune the directory, but not damaged or outside files."""
    directory = files.as_path(directory)
    listed = state_file.listed(directory)
    whole = listed[: listed.index(current) + 1] if current in listed else []
    if hasattr(saver, "set_last_checkpoints_with_time"):
        inside = (prefix for prefix in whole if state_file.is_inside(prefix, directory))
        saver.set_last_checkpoints_with_time([(prefix, time.time()) for prefix in inside])


class GraphWriter:
    """Saves one finalised graph's checkpoints into a store."""

    def __init__(self, saver: Any, graph: tf.Graph, *, with_meta_graph: bool = True) -> None:
        self._with_meta_graph = with_meta_graph
        self.saver = saver
        self.graph = graph

    def save(self, store: CheckpointStore, session: Any, basename: str, step: int) -> bool:
        """Returns False if the store declined the weights as non-finite."""
        saver = self.saver
        definition = getattr(saver, "saver_def", None)
        stock = getattr(saver.save, "__func__", None) is _Saver.save
        if not stock or definition is None or definition.version != definition.V2:
            # A saver with a way of its own decides for itself which files there are.
            saver.save(session, os.path.join(store.directory, basename), global_step=step)
            return True

        def write(prefix: str) -> None:
            saver.save(session, prefix, write_meta_graph=False, write_state=False)
            if self._with_meta_graph:
                files.write(f"{prefix}.meta", self._meta_graph)

        saved = store.save(
            f"{basename}-{step:08d}" if training.pads_step_number(saver) else f"{basename}-{step}",
            write,
            max_to_keep=definition.max_to_keep,
            keep_every_n_hours=definition.keep_checkpoint_every_n_hours,
            is_weight=self._is_weight,
        )
        if saved:
            saver.set_last_checkpoints_with_time(
                [(p, time.time()) for p in store.kept if state_file.is_inside(p, store.directory)]
            )
        return bool(saved)

    def write_graph_text(self, path: str) -> None:
        graph_text.write(self.graph.as_graph_def(add_shapes=True), path)

    @functools.cached_property
    def _meta_graph(self) -> bytes:
        with self.graph.as_default():
            return self.saver.export_meta_graph().SerializeToString()

    def _is_weight(self, key: str) -> bool:
        """True for trainable variables and their optimizer slots. Others may be NaN by design."""
        for variable in self.graph.get_collection(tf.compat.v1.GraphKeys.TRAINABLE_VARIABLES):
            name = variable.name.rpartition(":")[0]
            if f"{key}/".startswith(f"{name}/") or name.startswith(f"{key}/part_"):
                return True
        return key.endswith("/VARIABLE_VALUE")  # an object-based key, which names no variable
