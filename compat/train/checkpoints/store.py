"""Writes a directory's checkpoints."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import time
from collections.abc import Callable, Collection

import tensorflow as tf

from compat._types import PathLike
from compat.runtime.logs import logger
from compat.train.checkpoints import files, locks, staging, state_file, verification
from compat.train.checkpoints.locating import newest_whole


class CheckpointStore:
    """The right to write checkpoints to a directory, held until `close`.

    Raises:
        DirectoryInUseError: Another process holds it.
    """

    def __init__(self, directory: PathLike) -> None:
        self.directory = files.as_path(directory) or os.curdir
        files.gfile.makedirs(self.directory)
        self._lock, first = locks.acquire(self.directory)
        self._last_kept_for_good = time.time()
        self.kept: list[str] = []
        if first:
            staging.tidy(self.directory, locked=self._lock is not None)

    def close(self) -> None:
        self._lock = None

    def __enter__(self) -> CheckpointStore:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def save(
        self,
        name: str,
        write: Callable[[str], object],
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
            checkpoint or the one that it would replace. Those then stay, and
            the weights are written as `BASE.non-finite`.
        """
        return self._begin_save(name, write, max_to_keep, keep_every_n_hours, is_weight)()

    def _begin_save(
        self,
        name: str,
        write: Callable[[str], object],
        max_to_keep: int | None,
        keep_every_n_hours: float | None,
        is_weight: Callable[[str], bool],
    ) -> Callable[[], str | None]:
        """Writes the files. Any thread may then call the result, which does the rest of `save`."""
        with contextlib.ExitStack() as cleanup:
            stage = cleanup.enter_context(staging.Stage(self.directory))
            write(os.path.join(stage.folder, name))
            rest = (stage, cleanup.pop_all(), name, max_to_keep, keep_every_n_hours, is_weight)
        return functools.partial(self._finish_save, *rest)

    def _finish_save(
        self,
        stage: staging.Stage,
        cleanup: contextlib.ExitStack,
        name: str,
        max_to_keep: int | None,
        keep_every_n_hours: float | None,
        is_weight: Callable[[str], bool],
    ) -> str | None:
        target, staged = (os.path.join(folder, name) for folder in (self.directory, stage.folder))
        with cleanup:
            written = files.names_in(stage.folder)
            verdict = verification.examine(staged, files.parts(staged, written))
            if verdict.damage:
                message = f"Checkpoint {target} did not read back as written: {verdict.damage}."
                raise tf.errors.DataLossError(None, None, message)
            listing = staging.finish_interrupted(self.directory)
            listed = state_file.listed(self.directory, listing)
            current, damaged = newest_whole(self.directory, listed, listing)
            protected = [current] if current else []
            if files.parts(target, listing):
                if damage := verification.verify(target, listing).damage:
                    damaged[target] = damage
                else:
                    protected.append(target)
            for prefix in protected if verdict.non_finite else ():
                fresh = verdict.non_finite - verification.verify(prefix).non_finite
                if diverged := sorted(filter(is_weight, fresh)):
                    _keep_diverged(stage, staged, diverged, prefix)
                    return None
            for prefix in damaged:
                self._set_aside(prefix)
            older = [p for p in listed if p != target and p not in damaged]
            base = state_file.split_step(name)[0]
            family = [prefix for prefix in older if state_file.split_step(prefix)[0] == base]
            dropped = family[: max(0, len(family) + 1 - (max_to_keep or 1))]
            kept = [*(prefix for prefix in older if prefix not in dropped), target]
            state = state_file.render(kept, self.directory)
            files.write(os.path.join(stage.folder, state_file.NAME), state)
            stage.publish([*written, state_file.NAME])
        self.kept = kept
        verification.vouch_for(target, written, verdict)
        for prefix in dropped if max_to_keep else ():
            self._prune(prefix, listing, keep_every_n_hours)
        return target

    def _set_aside(self, prefix: str) -> None:
        """Moves a damaged checkpoint to where it is neither overwritten nor pruned."""
        if state_file.is_inside(prefix, self.directory) and files.parts(prefix):
            names = (f"{prefix}.damaged{n or ''}" for n in itertools.count())
            aside = next(name for name in names if not files.parts(name))
            _rename(prefix, aside)
            logger.warning("The files of the damaged checkpoint %s are kept as %s.", prefix, aside)

    def _prune(
        self, prefix: str, listing: Collection[str], keep_every_n_hours: float | None
    ) -> None:
        parts = files.parts(prefix, listing) if state_file.is_inside(prefix, self.directory) else []
        if parts and keep_every_n_hours:
            due = self._last_kept_for_good + 3600 * keep_every_n_hours
            if files.gfile.stat(parts[-1]).mtime_nsec / 1e9 > due:
                self._last_kept_for_good = due
                return
        for path in reversed(parts):
            files.remove(path, folder=False)


def _keep_diverged(stage: staging.Stage, staged: str, keys: list[str], finite: str) -> None:
    name = f"{state_file.split_step(staged)[0]}.non-finite"
    _rename(staged, os.path.join(stage.folder, name))
    stage.publish()
    logger.warning(
        "%s has NaN or infinity in %s, so %s stays as it is, and the current checkpoint does not "
        "change. The diverged weights are in %s.",
        os.path.basename(staged),
        ", ".join(keys[:5]) + (f" and {len(keys) - 5} more" if keys[5:] else ""),
        finite,
        name,
    )


def _rename(prefix: str, target: str) -> None:
    for path in files.parts(prefix):
        files.move(path, target + path[len(prefix) :])
