"""The forms in which a trained graph comes."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import tensorflow as tf
from google.protobuf import message, text_format

from compat.migrate.findings import UsageError
from compat.migrate.porting.reading import variables
from compat.runtime.internals.stored_graphs import SavedModel, VariableDef
from compat.train.checkpoints import files
from compat.train.checkpoints.locating import NoCheckpointError, locate
from compat.train.checkpoints.reader import Reader

GraphDef: TypeAlias = tf.compat.v1.GraphDef
MetaGraphDef: TypeAlias = tf.compat.v1.MetaGraphDef

_SERVING = "serving_default"


@dataclass
class Source:
    """A whole old graph.

    Attributes:
        read: Gives a variable's value, by the name of its op.
        trainable: The variables that were trained, or None if the source does not say.
        inputs: The tensors that a signature takes, by their keys.
        outputs: The tensors that it returns, by their keys.
        texts: The keys of those that are strings, such as the names of classes.
    """

    graph_def: GraphDef
    read: Callable[[str], np.ndarray]
    trainable: set[str] | None = None
    inputs: Mapping[str, str] = field(default_factory=dict)
    outputs: Mapping[str, str] = field(default_factory=dict)
    texts: tuple[str, ...] = ()


def from_path(path: str) -> Source:
    """Reads a SavedModel, a frozen graph, or a checkpoint with its `.meta`."""
    if os.path.basename(path) in ("saved_model.pb", "saved_model.pbtxt"):
        path = os.path.dirname(path) or os.curdir
    for name in ("saved_model.pb", "saved_model.pbtxt"):
        if files.is_folder(path) and files.exists(file := os.path.join(path, name)):
            return _saved_model(path, _parsed(SavedModel(), file, "a SavedModel"))
    if files.exists(path) and not (files.is_folder(path) or files.checkpoint_of(path)):
        return Source(_parsed(GraphDef(), path, "a frozen graph"), _not_frozen)
    reader = _reader(path)
    if not files.exists(meta := f"{reader.prefix}.meta"):
        raise UsageError(
            f"There is no {meta}, and the checkpoint alone holds no graph. Build the graph with "
            "the old code, restore it, and call compat.migrate.port(session, ...)."
        )
    return _with_checkpoint(_parsed(MetaGraphDef(), meta, "a meta graph"), reader)


def from_session(session: tf.compat.v1.Session) -> Source:
    """Reads a live session, and adds nothing to its graph."""
    graph = session.graph
    known = graph.get_collection("variables") + graph.get_collection("local_variables")
    by_name = {variable.op.name: variable for variable in known}

    def read(name: str) -> np.ndarray:
        try:
            return np.asarray(session.run(by_name.get(name, f"{name}:0")))
        except (tf.errors.FailedPreconditionError, tf.errors.NotFoundError):
            raise UsageError(f"{name} has no value. Restore or train the session first.") from None

    trainable = {variable.op.name for variable in graph.get_collection("trainable_variables")}
    return Source(graph.as_graph_def(add_shapes=True), read, trainable or None)


def _saved_model(path: str, saved: SavedModel) -> Source:
    if not saved.meta_graphs:
        raise UsageError(f"The SavedModel in {path} holds no graph. Export it again.")
    meta = max(saved.meta_graphs, key=lambda each: list(each.meta_info_def.tags) == ["serve"])
    if meta.HasField("object_graph_def"):
        raise UsageError(
            f"{path} was written by TensorFlow 2, and `port` reads TensorFlow 1 graphs. Load it "
            "with keras.layers.TFSMLayer, or take its weights with compat.migrate.load_weights."
        )
    if files.parts(os.path.join(path, "variables", "variables")):
        source = _with_checkpoint(meta, _reader(path))
    else:
        source = Source(meta.graph_def, _not_frozen)
    keys = [key for key in meta.signature_def if not key.startswith("__")]
    keys = [key for key in ("predict", _SERVING) if key in keys][:1] or keys
    if len(keys) == 1:
        signature = meta.signature_def[keys[0]]
        source.inputs = {key: info.name for key, info in sorted(signature.inputs.items())}
        source.outputs = {key: info.name for key, info in sorted(signature.outputs.items())}
        source.texts = tuple(k for k in source.outputs if signature.outputs[k].dtype == tf.string)
    return source


def _with_checkpoint(meta: MetaGraphDef, reader: Reader) -> Source:
    listed = meta.collection_def["trainable_variables"].bytes_list.value
    trainable = {VariableDef.FromString(each).variable_name.partition(":")[0] for each in listed}
    return Source(meta.graph_def, variables.restorer(meta, reader), trainable or None)


def _reader(path: str) -> Reader:
    try:
        return Reader(locate(path))
    except NoCheckpointError as error:
        raise UsageError(f"{error} A frozen .pb file will do too.") from None
    except tf.errors.OpError as error:
        raise UsageError(error.message) from None


def _parsed(proto: message.Message, path: str, kind: str) -> message.Message:
    try:
        if path.endswith("txt"):
            text_format.Parse(files.read(path).decode(), proto)
        else:
            proto.ParseFromString(files.read(path))
    except tf.errors.OpError as error:
        raise UsageError(error.message) from None
    except (message.DecodeError, text_format.ParseError, UnicodeError):
        proto.Clear()
    if not proto.ListFields():
        raise UsageError(
            f"{path} is damaged, or is not {kind}. Give a checkpoint with its .meta, a model "
            "directory, a SavedModel or a frozen graph."
        )
    return proto


def _not_frozen(name: str) -> np.ndarray:
    raise UsageError(
        f"The graph is not frozen: the file has no value for its variable {name}. Give the "
        "checkpoint instead."
    )
