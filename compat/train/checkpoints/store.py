"""Writes a directory's checkpoints."""

from __future__ import annotations

import itertools
import os
import time
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from compat.runtime.logs import logger
from compat.train.checkpoints import files, locks, staging, state_file, verification
from compat.train.checkpoints.reading import newest_whole


class CheckpointStore:
    """The right to write checkpoints to a directory, held until `close`.

    Raises:
        DirectoryInUseError: Another process holds it.
    """

    def __init__(self, directory: str | os.PathLike[str]) -> None:
        self.directory = files.as_path(directory) or os.curdir
        files.gfile.makedirs(self.directory)
        self._lock, first = locks.acquire(self.directory)
        self._last_kept_for_good = time.time()
        self.kept: list[str] = []
        if first:
            staging.finish_interrupted(self.directory)
            staging.clear_partial(self.directory)

    def close(self) -> None:
        self._lock = None

    def __enter__(self) -> CheckpointStore:
        return self

    def __exit__(self, *exception: Any) -> None:
        self.close()

    def save(
        self,
        name: str,
        write: Callable[[str], Any],
        *,
        max_to_keep: int | None = None,
        keep_every_n_hours: float | None = None,
        is_weight: Callable[[str], bool] = lambda key: True,
    ) -> str | None:
        """Adds a checkpoint and makes it the current one, or else changes nothing.

        Args:
            name: Such as `model.ckpt-100`.
            write: Writes the checkpoint's files, given the prefix that they are to have.
            max_to_keep: How many to keep of those that differ from `name` in the step alone.
                None or 0 keeps all, and lists only the newest.
            keep_every_n_hours: Of those that would be deleted, one this often is kept for good.
            is_weight: Whether NaN or infinity under a key means that the model has diverged.

        Returns:
            The checkpoint's prefix. None if weights have turned non-finite since the current
            checkpoint, which then stays current; they are written as `BASE.non-finite`.
        """
        target = os.path.join(self.directory, name)
        folder = staging.begin(self.directory)
        try:
            staged = os.path.join(folder, name)
            write(staged)
            verdict = verification.verify(staged)
            if verdict.damage:
                message = f"Checkpoint {target} did not read back as written: {verdict.damage}."
                raise tf.errors.DataLossError(None, None, message)
            listed = state_file.listed(self.directory)
            current, damaged = newest_whole(self.directory, listed)
            known = verification.verify(current).non_finite if current else verdict.non_finite
            diverged = sorted(filter(is_weight, verdict.non_finite - known))
            if diverged:
                self._keep_diverged(staged, diverged, current)
                return None
            if files.parts(target) and (damage := verification.verify(target).damage):
                damaged[target] = damage
            for prefix in damaged:
                self._set_aside(prefix)
            older = [p for p in listed if p != target and p not in damaged]
            family = [
                p for p in older if state_file.split_step(p)[0] == state_file.split_step(name)[0]
            ]
            dropped = family[: max(0, len(family) + 1 - (max_to_keep or 1))]
            kept = [*(prefix for prefix in older if prefix not in dropped), target]
            files.write(
                os.path.join(folder, state_file.NAME), state_file.render(kept, self.directory)
            )
            staging.commit(folder)
        finally:
            files.remove(folder)
        self.kept = kept
        verification.vouch_for(target, verdict)
        for prefix in dropped if max_to_keep else ():
            self._prune(prefix, keep_every_n_hours)
        return target

    def _keep_diverged(self, staged: str, keys: list[str], current: str | None) -> None:
        name = f"{state_file.split_step(staged)[0]}.non-finite"
        _rename(staged, os.path.join(self.directory, name))
        logger.warning(
            "%s has NaN or infinity in %s, so %s stays the current checkpoint. The diverged "
            "weights are in %s.",
            os.path.basename(staged),
            ", ".join(keys[:5]) + (f" and {len(keys) - 5} more" if keys[5:] else ""),
            current,
            name,
        )

    def _set_aside(self, prefix: str) -> None:
        """Moves a damaged checkpoint to where it is neither overwritten nor pruned."""
        if state_file.is_inside(prefix, self.directory) and files.parts(prefix):
            names = (f"{prefix}.damaged{n or ''}" for n in itertools.count())
            aside = next(name for name in names if not files.parts(name))
            _rename(prefix, aside)
            logger.warning("The files of the damaged checkpoint %s are kept as %s.", prefix, aside)

    def _prune(self, prefix: str, keep_every_n_hours: float | None) -> None:
        parts = files.parts(prefix) if state_file.is_inside(prefix, self.directory) else []
        if parts and keep_every_n_hours:
            due = self._last_kept_for_good + 3600 * keep_every_n_hours
            if files.gfile.stat(parts[-1]).mtime_nsec / 1e9 > due:
                self._last_kept_for_good = due
                return
        for path in reversed(parts):
            files.remove(path)


def _rename(prefix: str, target: str) -> None:
    for path in files.parts(prefix):
        files.move(path, target + path[len(prefix) :])
