"""Finds the checkpoint to resume from."""

from __future__ import annotations

import os
from typing import Any

import tensorflow as tf

from compat.runtime.logs import warn_once
from compat.train.checkpoints import files, staging, state_file
from compat.train.checkpoints.verification import verify

OBJECT_KEY = "{}/.ATTRIBUTES/VARIABLE_VALUE"


def latest_checkpoint(directory: str | os.PathLike[str]) -> str | None:
    """The newest checkpoint that is whole, with a warning for each newer one that is not.

    Returns None for a directory that has never had one.

    Raises:
        tf.errors.DataLossError: There were checkpoints, and none is whole.
    """
    directory = files.as_path(directory)
    while True:
        staging.finish_interrupted(directory)
        listed = state_file.listed(directory)
        prefix, damaged = newest_whole(directory, listed)
        if not damaged or listed == state_file.listed(directory):
            break  # or else a trainer pruned them while we read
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


def newest_whole(directory: str, listed: list[str]) -> tuple[str | None, dict[str, str]]:
    """Returns that checkpoint, and what is wrong with each one that was tried before it."""
    damaged: dict[str, str] = {}
    for prefix in _candidates(directory, listed):
        damage = verify(prefix).damage
        if damage is None:
            return prefix, damaged
        damaged[prefix] = damage
    return None, damaged


def _candidates(directory: str, listed: list[str]) -> Any:
    if not listed:
        return
    yield listed[-1]
    base, current = state_file.split_step(listed[-1])
    others = dict.fromkeys([*listed[:-1], *state_file.numbered(directory, base)])
    others.pop(listed[-1], None)
    # Those past the current step were rolled back by hand, so they are the last resort.
    steps = {prefix: state_file.split_step(prefix)[1] for prefix in others}
    yield from sorted(others, key=lambda p: (steps[p] <= current, steps[p]))[::-1]


def latest_step(directory: str | os.PathLike[str]) -> int:
    """The global step in the newest whole checkpoint, or 0."""
    prefix = latest_checkpoint(directory)
    if prefix is None:
        return 0
    reader = tf.compat.v1.train.NewCheckpointReader(files.literal_path(prefix))
    keys = filter(reader.has_tensor, ["global_step", OBJECT_KEY.format("global_step")])
    return next((int(reader.get_tensor(key)) for key in keys), 0)
