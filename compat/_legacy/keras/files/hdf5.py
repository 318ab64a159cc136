"""Weights and models in standalone Keras's HDF5 layout, whatever the file is called."""

import contextlib
import io
import json
import os
import pickle
import uuid
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import IO, TypeAlias

import h5py
import numpy as np

from compat._legacy.keras import backend
from compat.runtime.internals.keras2.parts import hdf5_format, io_utils, json_utils, v1

VERSION = "2.2.4"
Place: TypeAlias = str | os.PathLike[str] | IO[bytes] | h5py.Group


@contextlib.contextmanager
def reading(place: Place) -> Iterator[h5py.Group]:
    if isinstance(place, h5py.Group):
        yield place
    else:
        with h5py.File(place, "r") as file:
            yield file


@contextlib.contextmanager
def writing(place: Place) -> Iterator[h5py.Group]:
    """Opens `place`. A file that is already there is replaced only by a complete one."""
    if isinstance(place, h5py.Group):
        yield place
    elif not isinstance(place, str | os.PathLike):
        with h5py.File(place, "w") as file:
            yield file
    else:
        path = Path(place).resolve()
        partial = path.with_name(f".{uuid.uuid4().hex}.partial")
        if not path.parent.is_dir():
            raise FileNotFoundError(f"Cannot save {place}: the folder {path.parent} is missing.")
        try:
            with h5py.File(partial, "w") as file:
                yield file
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def may_write(place: Place, overwrite: bool) -> bool:
    exists = isinstance(place, str | os.PathLike) and os.path.isfile(place)
    return overwrite or not exists or io_utils.ask_to_proceed_with_overwrite(place)


def _as_model(layers: Sequence[v1.layers.Layer]) -> SimpleNamespace:
    """Keras 2's functions take a model, where the old ones took its layers."""
    return SimpleNamespace(
        layers=list(layers), _trainable_weights=[], _non_trainable_weights=[], _flatten_layers=list
    )


def _write_values(group: h5py.Group, weights: Sequence[object]) -> None:
    names: list[str] = []
    for weight, value in zip(weights, backend.batch_get_value(weights)):
        name = getattr(weight, "name", "param")
        names.append(f"{name}_{len(names)}" if name in names else name)
        group[names[-1]] = value
    hdf5_format.save_attributes_to_hdf5_group(group, "weight_names", [x.encode() for x in names])


def save_weights_to_hdf5_group(f: h5py.Group, layers: Sequence[v1.layers.Layer]) -> None:
    hdf5_format.save_attributes_to_hdf5_group(f, "layer_names", [x.name.encode() for x in layers])
    f.attrs.update(backend=np.bytes_("tensorflow"), keras_version=np.bytes_(VERSION))
    for layer in sorted(layers, key=lambda layer: layer.name):  # `a` before `a/b`.
        _write_values(
            f.create_group(layer.name), layer.trainable_weights + layer.non_trainable_weights
        )


def load_weights_from_hdf5_group(
    f: h5py.Group, layers: Sequence[v1.layers.Layer], reshape: bool = False
) -> None:
    _refuse_reshaping(reshape)
    hdf5_format.load_weights_from_hdf5_group(f, _as_model(layers))


def load_weights_from_hdf5_group_by_name(
    f: h5py.Group,
    layers: Sequence[v1.layers.Layer],
    skip_mismatch: bool = False,
    reshape: bool = False,
) -> None:
    _refuse_reshaping(reshape)
    hdf5_format.load_weights_from_hdf5_group_by_name(f, _as_model(layers), skip_mismatch)


def _refuse_reshaping(reshape: bool) -> None:
    if reshape:
        raise NotImplementedError(
            "tf-compat does not provide reshape=True. Reshape the arrays, and call set_weights."
        )


def save_model(
    model: v1.Model, filepath: Place, overwrite: bool = True, include_optimizer: bool = True
) -> None:
    """Saves the architecture and weights, and how the model is compiled."""
    if not may_write(filepath, overwrite):
        return
    description = {"class_name": type(model).__name__, "config": model.get_config()}
    with writing(filepath) as file:
        file.attrs.update(backend=np.bytes_("tensorflow"), keras_version=np.bytes_(VERSION))
        file.attrs["model_config"] = to_json(description)
        save_weights_to_hdf5_group(file.create_group("model_weights"), model.layers)
        optimizer = getattr(model, "optimizer", None)
        if include_optimizer and optimizer is not None:
            _save_training(file, model, optimizer)


def _save_training(file: h5py.Group, model: v1.Model, optimizer: v1.optimizers.Optimizer) -> None:
    try:
        config = {"class_name": type(optimizer).__name__, "config": optimizer.get_config()}
    except NotImplementedError:
        warnings.warn("tf.train's optimizers are not saved. Compile after loading.", stacklevel=4)
        return
    keys = ("loss", "metrics", "weighted_metrics", "sample_weight_mode", "loss_weights")
    settings = {key: getattr(model, key, None) for key in keys}
    file.attrs["training_config"] = to_json({"optimizer_config": config, **settings})
    if optimizer.weights:
        _write_values(file.create_group("optimizer_weights"), optimizer.weights)


def to_json(value: object, **options: object) -> str:
    return json.dumps(value, default=json_utils.get_json_type, **options)  # type: ignore[arg-type]


def of_pickled(state: Mapping[str, object]) -> io.BytesIO:
    """Returns the file that a pickled model's nested dictionaries stand for."""

    def fill(group: h5py.Group, members: Mapping[str, object]) -> None:
        for key, value in members.items():
            if isinstance(value, bytes) and f"_{key}_pickled" in members:  # An array.
                value = pickle.loads(value)
            if isinstance(value, Mapping):
                fill(group.create_group(key), value)
            elif isinstance(value, np.ndarray | np.number):
                group[key] = value
            elif isinstance(value, list):
                hdf5_format.save_attributes_to_hdf5_group(group, key, value)
            elif not key.endswith("_pickled"):
                group.attrs[key] = value

    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        fill(file, state)
    return content
