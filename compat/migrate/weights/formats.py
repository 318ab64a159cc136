"""The files in which old weights come, each as arrays under the names of their variables."""

from __future__ import annotations

import collections
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import h5py
import numpy as np
import tensorflow as tf
from google.protobuf import message, text_format

from compat._types import PathLike
from compat.runtime.internals.stored_graphs import TrackableObjectGraph
from compat.train.checkpoints import files
from compat.train.checkpoints.locating import NoCheckpointError, locate
from compat.train.checkpoints.reader import Reader

OBJECT_SUFFIX = "/.ATTRIBUTES/VARIABLE_VALUE"

_OBJECT_GRAPH = "_CHECKPOINTABLE_OBJECT_GRAPH"
_BY_POSITION = re.compile(r"(.*/)?(layer_with_weights-\d+/.*|(\w*_)?variables/\d+)")


@dataclass
class Stored:
    """`twins` gives the name of each variable that Keras 2 stored under its position."""

    path: str
    shapes: dict[str, tuple[int, ...]]
    read: Callable[[str], np.ndarray]
    twins: dict[str, str] = field(default_factory=dict)


def open_weights(given: PathLike) -> Stored:
    """Raises what `locate` does, and `ValueError` for a file without named weights."""
    path = files.as_path(given)
    try:
        if h5py.is_hdf5(path):
            return _keras_2(path)
        if path.endswith((".pb", ".pbtxt")) and files.exists(path):
            folder, found, _ = path.rpartition("saved_model.pb")
            return _checkpoint(locate(folder or ".")) if found else _frozen(path)
        return _checkpoint(locate(path))
    except NoCheckpointError as error:
        raise NoCheckpointError(f"{error} A frozen .pb or a Keras 2 .h5 will do too.") from None


def _checkpoint(prefix: str) -> Stored:
    reader = Reader(prefix)
    keys = {
        key.removesuffix(OBJECT_SUFFIX): key
        for key, dtype in sorted(reader.dtypes.items())
        if dtype.is_numeric or dtype.is_bool
    }
    twins = {}
    if _OBJECT_GRAPH in reader:
        objects = TrackableObjectGraph.FromString(np.asarray(reader[_OBJECT_GRAPH], object).item())
        attributes = [each for node in objects.nodes for each in node.attributes]
        counts = collections.Counter([*keys, *(each.full_name for each in attributes)])
        for each in attributes:
            place = each.checkpoint_key.removesuffix(OBJECT_SUFFIX)
            is_plain = place in keys and ".OPTIMIZER_SLOT" not in place and "/" in each.full_name
            if is_plain and _BY_POSITION.fullmatch(place) and counts[each.full_name] == 1:
                twins[place], keys[each.full_name] = each.full_name, each.checkpoint_key
    shapes = {name: tuple(reader.shapes[key]) for name, key in keys.items()}
    return Stored(prefix, shapes, lambda name: np.asarray(reader[keys[name]]), twins)


def _frozen(path: str) -> Stored:
    graph = tf.compat.v1.GraphDef()
    try:
        if path.endswith("txt"):
            text_format.Parse(files.read(path).decode(), graph)
        else:
            graph.ParseFromString(files.read(path))
    except (message.DecodeError, text_format.ParseError, UnicodeError):
        raise ValueError(f"{path} is damaged, or is not a frozen graph.") from None
    if any(node.op in ("Variable", "VariableV2", "VarHandleOp") for node in graph.node):
        raise ValueError(f"{path} is not frozen, so it holds no weights. Give the checkpoint.")
    tensors = {node.name: node.attr["value"].tensor for node in graph.node if node.op == "Const"}
    tensors = {name: t for name, t in tensors.items() if tf.as_dtype(t.dtype).is_floating}
    # What was a variable is still behind the op that read it, unless an optimizer took that out.
    read = {node.input[0] for node in graph.node if node.op == "Identity"}
    shapes = {
        name: tuple(dim.size for dim in tensor.tensor_shape.dim)
        for name, tensor in sorted(tensors.items())
        if name in read or tensor.tensor_content
    }
    return _of_file(path, shapes, lambda name: tf.make_ndarray(tensors[name]))


def _keras_2(path: str) -> Stored:
    places: dict[str, str] = {}
    with h5py.File(path, "r") as file:
        root = file.get("model_weights", file)
        if not any(key.startswith("layer_names") for key in root.attrs):
            raise ValueError(
                f"{path} does not name its layers, as a Keras 2 .h5 file does. For one that "
                "Keras 3 wrote, use model.load_weights."
            )
        listed: list[str] = []
        root.visit(listed.append)
        for place in (each for each in listed if isinstance(root[each], h5py.Dataset)):
            name = _variable_name(*place.removesuffix(":0").split("/"))
            places[place if name in places else name] = root[place].name
        shapes = {name: file[place].shape for name, place in sorted(places.items())}

    def read(name: str) -> np.ndarray:
        with h5py.File(path, "r") as file:
            return np.asarray(file[places[name]])

    return _of_file(path, shapes, read)


def _variable_name(*parts: str) -> str:
    """Drops the variable's own scope, which repeats the layer's name, perhaps with a number."""
    for cut in range(1, len(parts) - 1):  # A layer's name could hold slashes.
        layer, own = "/".join(parts[:cut]), "/".join(parts[cut:])
        if found := re.search(rf"(^|/){re.escape(layer)}(_\d+)?/", own):
            return f"{layer}/{own[found.end() :]}"
    return "/".join([*parts[:-1], parts[-1].removeprefix(f"{parts[0]}_")])


def _of_file(
    path: str, shapes: Mapping[str, tuple[int, ...]], read: Callable[[str], np.ndarray]
) -> Stored:
    if not shapes:
        raise ValueError(f"{path} holds no weights.")
    return Stored(path, dict(shapes), read)
