"""Saves a graph's variables, through its `Saver`."""

from __future__ import annotations

import functools
import os
import time
from collections.abc import Callable

import tensorflow as tf

from compat._types import PathLike, Saver, SessionLike
from compat.runtime.internals import savers
from compat.train.checkpoints import files, graph_text, state_file, weights
from compat.train.checkpoints.store import CheckpointStore


def adopt_checkpoints(saver: Saver, directory: PathLike, current: str) -> None:
    """Lets the saver's own later saves prune the directory, but not damaged or outside files."""
    directory = files.as_path(directory)
    listed = state_file.listed(directory)
    whole = listed[: listed.index(current) + 1] if current in listed else []
    if hasattr(saver, "set_last_checkpoints_with_time"):
        inside = (prefix for prefix in whole if state_file.is_inside(prefix, directory))
        saver.set_last_checkpoints_with_time([(prefix, time.time()) for prefix in inside])


class GraphWriter:
    """Saves one finalised graph's checkpoints into a store."""

    def __init__(self, saver: Saver, graph: tf.Graph, *, with_meta_graph: bool = True) -> None:
        self._with_meta_graph = with_meta_graph
        self.saver = saver
        self.graph = graph
        if isinstance(saver, savers.ObjectSaver):
            self._is_weight = weights.rule_for_objects(saver.checkpoint)
        else:
            self._is_weight = weights.rule_for(lambda: savers.variables_of(saver, graph))

    def save(self, store: CheckpointStore, session: SessionLike, basename: str, step: int) -> bool:
        """Returns False if the store declined the weights as non-finite."""
        return self.begin_save(store, session, basename, step)()

    def begin_save(
        self, store: CheckpointStore, session: SessionLike, basename: str, step: int
    ) -> Callable[[], bool]:
        """Writes the variables out. The result does the rest of `save`, without the session."""
        saver = self.saver
        definition = getattr(saver, "saver_def", None)
        stock = getattr(saver.save, "__func__", None) is Saver.save
        if not stock or definition is None or definition.version != definition.V2:
            # A saver with a way of its own decides for itself which files there are.
            saver.save(session, os.path.join(store.directory, basename), global_step=step)
            return lambda: True

        def write(prefix: str) -> None:
            saver.save(session, prefix, write_meta_graph=False, write_state=False)
            if self._with_meta_graph:
                files.write(f"{prefix}.meta", self._meta_graph)

        finish_in_store = store._begin_save(
            f"{basename}-{step:08d}" if savers.pads_step_number(saver) else f"{basename}-{step}",
            write,
            definition.max_to_keep,
            definition.keep_checkpoint_every_n_hours,
            self._is_weight,
        )

        def finish() -> bool:
            if not finish_in_store():
                return False
            inside = (p for p in store.kept if state_file.is_inside(p, store.directory))
            saver.set_last_checkpoints_with_time([(prefix, time.time()) for prefix in inside])
            return True

        return finish

    def write_graph_text(self, path: str) -> None:
        """Writes the graph of the `.meta` files, which under api 1 is in 1.15's terms."""
        if hasattr(self.saver, "export_meta_graph"):
            graph_def = tf.compat.v1.MetaGraphDef.FromString(self._meta_graph).graph_def
        else:
            graph_def = self.graph.as_graph_def(add_shapes=True)
        graph_text.write(graph_def, path)

    @functools.cached_property
    def _meta_graph(self) -> bytes:
        with self.graph.as_default():
            return self.saver.export_meta_graph().SerializeToString()
