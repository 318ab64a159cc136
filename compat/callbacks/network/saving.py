"""Saves a network and its optimizer through the checkpoint store, and loads them again.

The keys are `network/ATTRIBUTE/PATH`, `optimizer/N` in the optimizer's own order, and `notes`,
a JSON object.
"""

from __future__ import annotations

import json
import os
import warnings
from typing import Any

import numpy as np
import tensorflow as tf

from compat._types import PathLike
from compat.callbacks.network.members import build_optimizer, named_weights, weights_of
from compat.callbacks.network.optimizer import OptimizerView, SteppedSchedule
from compat.runtime.internals import callbacks as internals
from compat.train.checkpoints import CheckpointStore, files, locating, staging
from compat.train.checkpoints.reader import Reader
from compat.train.checkpoints.weights import rule_for

_PADDLE_SUFFIXES = (".pdparams", ".pdopt", ".pdmodel")


def split_prefix(path: PathLike) -> tuple[str, str]:
    directory, name = os.path.split(_without_paddle_suffix(files.as_path(path)))
    if name in ("", os.curdir, os.pardir):
        raise ValueError(
            f"The path must end in a prefix for the files' names, but is {path!r}. Try "
            f"{os.path.join(files.as_path(path), 'model')!r}."
        )
    return directory, name


def save(path: PathLike, network: Any, optimizer: OptimizerView | None, inputs: Any) -> None:
    """`inputs` describes a batch, from which `load` can build a network that has no weights yet."""
    directory, name = split_prefix(path)
    weights = {f"network/{key}": weight for key, weight in named_weights(network).items()}
    if not weights:
        raise ValueError(
            "The network has no weights to save. If it makes them on its first call, call it "
            "once, or give Model its inputs."
        )
    notes: dict[str, Any] = {"inputs": inputs}
    variables = dict(weights)
    if optimizer is not None:
        notes["optimizer"] = _describe(optimizer)
        variables |= {f"optimizer/{n}": v for n, v in enumerate(_state(optimizer))}
    tensors = {key: tf.convert_to_tensor(variable) for key, variable in variables.items()}
    tensors["notes"] = tf.constant(json.dumps(notes))

    def write(prefix: str) -> None:
        with tf.device("CPU:0"):
            tf.raw_ops.SaveV2(
                prefix=prefix,
                tensor_names=list(tensors),
                shape_and_slices=[""] * len(tensors),
                tensors=list(tensors.values()),
            )

    optimizers = [] if optimizer is None else [optimizer.keras_optimizer]
    with CheckpointStore(directory) as store:
        store.save(name, write, is_weight=rule_for(variables.items, lambda: optimizers))


class Stored:
    """A checkpoint that has been found, verified and read."""

    def __init__(self, path: PathLike) -> None:
        self.prefix = _locate(files.as_path(path))
        self._reader = Reader(self.prefix)
        self._shapes = self._reader.shapes
        if "notes" not in self._shapes:
            raise ValueError(
                f"{self.prefix} was not written by Model.save. Restore it into model.network with "
                "what wrote it, such as tf.train.Checkpoint."
            )
        self.notes = json.loads(bytes(self._reader["notes"]))
        self.weight_count = sum(key.startswith("network/") for key in self._shapes)

    def load(self, network: Any, optimizer: OptimizerView | None, skip_mismatch: bool) -> None:
        """Changes nothing unless everything fits, or `skip_mismatch` excuses what does not."""
        targets = {f"network/{key}": weight for key, weight in named_weights(network).items()}
        if not targets:
            raise ValueError(
                f"The network has no weights to load {self.prefix} into. Call it once on a batch, "
                "or give Model its inputs."
            )
        faults = self._mismatches(targets, "network/")
        self._excuse(list(faults.values()), skip_mismatch, "skip_mismatch=True")
        described = self.notes.get("optimizer") if optimizer is not None else None
        if optimizer is not None and described:
            if described["built"]:
                build_optimizer(optimizer.keras_optimizer, network)
            state = {f"optimizer/{n}": v for n, v in enumerate(_state(optimizer))}
            if described["built"]:
                unfit = list(self._mismatches(state, "optimizer/").values())
            else:  # it had made no update, and has nothing to give but its count
                state, unfit = {k: v for k, v in state.items() if k in self._shapes}, []
            if described["class"] != (own := type(optimizer.keras_optimizer).__name__):
                unfit = [f"it holds the state of {described['class']}, not of {own}"]
            self._excuse(unfit[:1], skip_mismatch, "reset_optimizer=True")
            described = None if unfit else described
            targets |= {} if unfit else state
        values = {key: self._reader[key] for key in targets if key not in faults}
        for key, value in values.items():
            targets[key].assign(tf.cast(value, targets[key].dtype))
        if optimizer is not None and described:
            _restore_rate(optimizer, described)

    def _mismatches(self, targets: dict[str, Any], group: str) -> dict[str, str]:
        faults = {}
        for key, variable in targets.items():
            if key not in self._shapes:
                faults[key] = f"{key} is not in it"
            elif (stored := list(self._shapes[key])) != (own := list(variable.shape)):
                faults[key] = f"{key} has shape {stored} in it, and {own} here"
        spare = sorted(key for key in self._shapes if key.startswith(group) and key not in targets)
        return faults | {key: f"{key} has no counterpart here" for key in spare}

    def _excuse(self, faults: list[str], skip_mismatch: bool, way_out: str) -> None:
        if not faults:
            return
        more = f"; and {len(faults) - 5} more" if faults[5:] else ""
        message = (
            f"Checkpoint {self.prefix} does not fit this model: {'; '.join(faults[:5])}{more}."
        )
        if not skip_mismatch:
            raise ValueError(f"{message} Nothing was loaded. To load the rest, pass {way_out}.")
        warnings.warn(f"{message} These parts are skipped.", stacklevel=4)


def export(path: PathLike, network: Any, call: Any, signature: list[Any]) -> None:
    """Writes a SavedModel whose `serve` function, and default signature, is `call`."""
    split_prefix(path)
    root = tf.Module()
    root.serve = tf.function(call, input_signature=signature)
    concrete = root.serve.get_concrete_function()
    own = [getattr(weight, "value", weight) for weight in weights_of(network)]
    root.weights = [v for v in own if isinstance(v, tf.Variable)] + list(concrete.variables)
    if isinstance(network, tf.Module):
        root.network = network  # for its tables and assets
    with staging.staged_folder(files.as_path(path)) as folder:
        tf.saved_model.save(root, folder, signatures=concrete)


def _without_paddle_suffix(path: str) -> str:
    stem, suffix = os.path.splitext(path)
    return stem if suffix in _PADDLE_SUFFIXES else path


def _locate(path: str) -> str:
    prefix = _without_paddle_suffix(path)
    if files.exists(f"{prefix}.pdparams") and not files.parts(prefix):
        raise ValueError(
            f"{prefix}.pdparams is in Paddle's format. Read it with paddle.load, and assign the "
            "arrays to model.parameters()."
        )
    return locating.locate(prefix)


def _state(optimizer: OptimizerView) -> list[Any]:
    rate = internals.rate_source(optimizer.keras_optimizer)
    return [variable for variable in optimizer.variables if variable is not rate]


def _describe(optimizer: OptimizerView) -> dict[str, Any]:
    notes = {"class": type(optimizer.keras_optimizer).__name__, "built": optimizer.built}
    scheduler = optimizer.scheduler
    if scheduler is None:
        notes |= {"first_rate": optimizer.first_rate, "rate": optimizer.get_lr()}
    elif isinstance(scheduler, SteppedSchedule):
        notes["position"] = scheduler.last_epoch
    elif hasattr(scheduler, "state_dict"):
        plain = json.dumps(scheduler.state_dict(), default=lambda v: np.asarray(v).tolist())
        notes["scheduler"] = json.loads(plain)
    return notes


def _restore_rate(optimizer: OptimizerView, notes: dict[str, Any]) -> None:
    scheduler = optimizer.scheduler
    if scheduler is None:
        # An optimizer that starts from another rate than the saved one did is meant to use it.
        if "rate" in notes and notes["first_rate"] == optimizer.first_rate:
            optimizer.set_lr(notes["rate"])
    elif isinstance(scheduler, SteppedSchedule):
        scheduler.last_epoch = notes.get("position", int(optimizer.iterations.numpy()))
    elif "scheduler" in notes and hasattr(scheduler, "set_state_dict"):
        scheduler.set_state_dict(notes["scheduler"])
