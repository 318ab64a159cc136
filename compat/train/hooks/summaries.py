"""Event files for TensorBoard."""

from __future__ import annotations

import hashlib
import itertools
import os
import time
import weakref
from typing import Any

import tensorflow as tf

from compat.runtime.internals import training

# Larger constants are left out of the graphs in event files: TensorBoard does not show them.
_SHOWN_CONSTANT_BYTES = 1024

_writer_numbers = itertools.count()
_graphs_written: weakref.WeakKeyDictionary[Any, set[bytes]] = weakref.WeakKeyDictionary()


def writer_for(directory: str | os.PathLike[str]) -> tf.compat.v1.summary.FileWriter:
    """The directory's writer in `tf.summary.FileWriterCache`, which programs may share."""
    directory = os.fspath(directory)
    with training.cached_writers() as writers:
        writer = writers.get(directory)
        # A directory that was deleted and made again has lost the file that the writer has open.
        if writer is None or not _has_event_file(directory):
            # Without a suffix, two writers opened in one second would share a file name.
            suffix = f".{os.getpid()}.{next(_writer_numbers):06d}"
            with tf.Graph().as_default():  # the writer refuses to be made in eager mode
                writer = writers[directory] = tf.compat.v1.summary.FileWriter(
                    directory, filename_suffix=suffix
                )
        return writer


def _has_event_file(directory: str) -> bool:
    names = tf.io.gfile.listdir(directory) if tf.io.gfile.isdir(directory) else ()
    return any("tfevents" in name for name in names)


class WritesSummaries:
    """Gives a hook a `_summary_writer`, whose file is made only when it is first used."""

    _output_dir: Any = None
    _writer: Any = None

    @property
    def _summary_writer(self) -> tf.compat.v1.summary.FileWriter:
        if self._writer is None and self._output_dir:
            self._writer = writer_for(self._output_dir)
        return self._writer

    @_summary_writer.setter
    def _summary_writer(self, writer: tf.compat.v1.summary.FileWriter) -> None:
        self._writer = writer


def add_graph_once(
    writer: tf.compat.v1.summary.FileWriter,
    graph: tf.Graph,
    saver_def: tf.compat.v1.train.SaverDef | None = None,
) -> None:
    """Writes a graph without its large constants, unless the writer has had the same ops."""
    names = "\n".join(op.name for op in graph.get_operations())
    fingerprint = hashlib.sha256(names.encode()).digest()
    written = _graphs_written.setdefault(writer, set())
    if fingerprint in written:
        return
    written.add(fingerprint)
    light = graph.as_graph_def(add_shapes=True)
    for nodes in [light.node, *(function.node_def for function in light.library.function)]:
        for node in nodes:
            if node.op == "Const" and node.ByteSize() > _SHOWN_CONSTANT_BYTES:
                tensor = node.attr["value"].tensor
                tensor.CopyFrom(type(tensor)(dtype=tensor.dtype, tensor_shape=tensor.tensor_shape))
    writer.add_event(tf.compat.v1.Event(wall_time=time.time(), graph_def=light.SerializeToString()))
    if saver_def is not None:
        # TensorBoard takes the graph from the event above, so this one need not repeat it.
        writer.add_meta_graph(tf.compat.v1.MetaGraphDef(saver_def=saver_def))
