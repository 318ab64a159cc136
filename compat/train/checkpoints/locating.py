"""Finds the checkpoint that a path stands for."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator

import tensorflow as tf

from compat._types import PathLike
from compat.runtime.logs import warn_once
from compat.train.checkpoints import files, staging, state_file
from compat.train.checkpoints.reader import OBJECT_KEY, Reader
from compat.train.checkpoints.verification import verify


class NoCheckpointError(FileNotFoundError, ValueError):
    """A path stands for no checkpoint, or for no single one."""


def locate(path: PathLike) -> str:
    """The prefix of the whole checkpoint that a prefix, one of its files or a directory means.

    A directory is a SavedModel, or gives its newest whole checkpoint, or its only one.

    Raises:
        NoCheckpointError: There is none.
        tf.errors.DataLossError: It is damaged.
    """
    prefix = path = staging.settled(files.as_path(path))
    if not files.parts(path):
        prefix = _in_directory(path) if files.is_folder(path) else path
    elif not files.exists(f"{path}.index"):
        prefix = files.checkpoint_of(path) or path
    if not files.parts(prefix):
        present = _names_in(path if files.is_folder(path) else os.path.dirname(path))
        raise NoCheckpointError(
            f"There is no checkpoint at {path}. Give a model directory, a SavedModel's directory, "
            "or a prefix such as model/model.ckpt-1000."
            + (f" That directory has: {', '.join(present[:20])}." if present else "")
        )
    if damage := verify(prefix).damage:
        raise tf.errors.DataLossError(
            None,
            None,
            f"Checkpoint {prefix} is damaged, or is not a whole TensorFlow checkpoint: {damage}. "
            "Nothing was loaded. Give another, or the directory to get its newest whole one.",
        )
    return prefix


def _in_directory(directory: str) -> str:
    staging.finish_interrupted(directory)
    exported = os.path.join(directory, "variables", "variables")
    if found := exported if files.parts(exported) else latest_checkpoint(directory):
        return found
    names = _names_in(directory)  # Published models often come without a `checkpoint` file.
    if len(names) > 1:
        raise NoCheckpointError(
            f"{directory} has no `checkpoint` file to say which of {', '.join(names)} is the "
            f"newest. Give one's prefix, such as {os.path.join(directory, names[-1])}."
        )
    return os.path.join(directory, *names)


def _names_in(directory: str) -> list[str]:
    return [n.removesuffix(".index") for n in files.names_in(directory) if n.endswith(".index")]


def latest_checkpoint(directory: PathLike) -> str | None:
    """The newest checkpoint that is whole, with a warning for each newer one that is not.

    Returns None for a directory that has never had one.

    Raises:
        tf.errors.DataLossError: There were checkpoints, and none is whole.
        tf.errors.OpError: A file cannot be read just now.
    """
    directory = files.as_path(directory)
    while True:
        listing = staging.finish_interrupted(directory)
        listed = state_file.listed(directory, listing)
        prefix, damaged = newest_whole(directory, listed, listing)
        if not damaged or (listing, listed) == (
            files.names_in(directory),
            state_file.listed(directory),
        ):
            break  # or else a trainer replaced or pruned them while we read
    if prefix is None and damaged:
        raise tf.errors.DataLossError(
            None,
            None,
            f"No whole checkpoint is left in {directory}: {'; '.join(damaged.values())}. Nothing "
            "has been changed. Put a good copy back, or use an empty directory to start again.",
        )
    for name, damage in damaged.items():
        warn_once(f"Checkpoint {name} is damaged: {damage}. Using {prefix} instead.")
    return prefix


def newest_whole(
    directory: str, listed: list[str], listing: Collection[str]
) -> tuple[str | None, dict[str, str]]:
    """Returns that checkpoint, and what is wrong with each one that was tried before it."""
    damaged: dict[str, str] = {}
    for prefix in _candidates(directory, listed):
        damage = verify(prefix, listing if state_file.is_inside(prefix, directory) else None).damage
        if damage is None:
            return prefix, damaged
        damaged[prefix] = damage
    return None, damaged


def _candidates(directory: str, listed: list[str]) -> Iterator[str]:
    if not listed:
        return
    yield listed[-1]
    base, current = state_file.split_step(listed[-1])
    others = dict.fromkeys([*listed[:-1], *state_file.numbered(directory, base)])
    others.pop(listed[-1], None)
    # Those past the current step were rolled back by hand, so they are the last resort.
    steps = {prefix: state_file.split_step(prefix)[1] for prefix in others}
    yield from sorted(others, key=lambda p: (steps[p] <= current, steps[p]))[::-1]


def latest_step(directory: PathLike) -> int:
    """The global step in the newest whole checkpoint, or 0."""
    prefix = latest_checkpoint(directory)
    if prefix is None:
        return 0
    reader = Reader(prefix)
    keys = ["global_step", OBJECT_KEY.format("global_step")]
    return next((int(reader[key]) for key in keys if key in reader), 0)
