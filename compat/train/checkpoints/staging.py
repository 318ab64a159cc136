"""Makes several files appear as one change.

They are written to a hidden folder, which an empty file beside it then marks as complete. Moving
them out of a complete folder can be repeated by anyone at any time, so a crash loses nothing that
was complete. A folder that is not complete is its writer's alone, until that is known to be gone.
"""

from __future__ import annotations

import contextlib
import os
import re
import socket
import time
import uuid
import zlib
from collections.abc import Iterator

import tensorflow as tf

from compat.train.checkpoints import files, locks, state_file

_COMPLETE = ".compat-complete-"
_OWNED = re.compile(rf"{re.escape(files.PARTIAL)}(?P<host>\w{{8}})\.(?P<time>\d+)\.\w+")
_HOST = f"{zlib.crc32(socket.gethostname().encode()):08x}"
_LONGEST_SAVE_SECS = 24 * 60 * 60


class Stage:
    """A hidden `folder` in a directory. What is in it is lost unless `publish` is called."""

    def __init__(self, directory: str) -> None:
        self._directory = directory
        self._name = f"{_HOST}.{int(time.time())}.{uuid.uuid4().hex[:12]}"
        self._complete = False
        self.folder = os.path.join(directory, files.PARTIAL + self._name)

    def __enter__(self) -> Stage:
        files.gfile.makedirs(self.folder)
        self._lock = locks.try_acquire(self.folder)
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            if not self._complete:
                files.remove(self.folder)
        finally:
            self._lock = None

    def publish(self, names: list[str] | None = None) -> None:
        """Moves the files into the directory. `names` spares a listing of them."""
        names = files.names_under(self.folder) if names is None else names
        _sync(self.folder, names)
        mark = os.path.join(self._directory, _COMPLETE + self._name)
        try:
            files.write(mark, b"")
            files.sync(self._directory)
        except BaseException:
            files.remove(mark)
            raise
        self._complete = True
        _publish(self.folder, names, mark)


@contextlib.contextmanager
def staged_folder(target: str, staging: str | None = None) -> Iterator[str]:
    """Lends an empty folder, whose files are in `target` once the block has succeeded.

    A new `target` appears by one rename of that folder, which is `staging` if that is given.
    """
    exists = files.exists(target)
    directory = target if exists else os.path.dirname(target.rstrip("/")) or os.curdir
    tidy(directory)
    with Stage(directory) as stage:
        folder = staging if staging and not exists else stage.folder
        try:
            yield folder
            if exists:
                stage.publish()
            else:
                _sync(folder, files.names_under(folder))
                files.gfile.rename(folder, target)
                files.sync(directory)
        finally:
            if folder != stage.folder:
                files.remove(folder)


def is_staged(path: str) -> bool:
    return os.path.basename(os.path.dirname(path)).startswith(files.PARTIAL)


def finish_interrupted(directory: str) -> list[str]:
    """Publishes what a writer had completed, if the directory can be written to, and lists it."""
    names = files.names_in(directory)
    marks = [name for name in names if name.startswith(_COMPLETE)]
    for name in marks:
        # In format version 1, the mark is the folder itself, renamed.
        partial = name.replace(_COMPLETE, files.PARTIAL)
        folder = os.path.join(directory, partial if _OWNED.fullmatch(partial) else name)
        with contextlib.suppress(tf.errors.PermissionDeniedError):
            _publish(folder, files.names_under(folder), os.path.join(directory, name))
    return files.names_in(directory) if marks else names


def settled(prefix: str) -> str:
    """Returns `prefix`, once no save over it is left half published."""
    if is_staged(prefix):
        return prefix
    with contextlib.suppress(tf.errors.PermissionDeniedError):  # Reading needs no listing.
        finish_interrupted(os.path.dirname(prefix))
    return prefix


def tidy(directory: str, *, locked: bool = False) -> None:
    """Finishes or clears what dead writers left. `locked` is for the directory's one writer."""
    for name in finish_interrupted(directory):
        path = os.path.join(directory, name)
        if owned := _OWNED.fullmatch(name):
            # A lock on a folder says nothing about another machine's processes.
            died = owned["host"] == _HOST and locks.try_acquire(path) is not None
            gone = died or time.time() > int(owned["time"]) + _LONGEST_SAVE_SECS
            mark = os.path.join(directory, name.replace(files.PARTIAL, _COMPLETE))
            if gone and not files.exists(mark):
                files.remove(path)
        elif locked and name.startswith(files.PARTIAL):
            files.remove(path)


def _sync(folder: str, names: list[str]) -> None:
    paths = [os.path.join(folder, name) for name in names]
    for path in [*paths, *dict.fromkeys(map(os.path.dirname, paths))]:
        files.sync(path)


def _publish(folder: str, names: list[str], mark: str) -> None:
    directory = os.path.dirname(folder)
    for inner in filter(None, set(map(os.path.dirname, names))):
        files.gfile.makedirs(os.path.join(directory, inner))
    # The index makes a checkpoint visible, and the list, or an export's graph, makes it current.
    last = (state_file.NAME, "saved_model.pb")
    for name in sorted(names, key=lambda n: (n in last, n.endswith(".index"))):
        with contextlib.suppress(tf.errors.NotFoundError):  # another process moved it first
            files.move(os.path.join(folder, name), os.path.join(directory, name))
    files.sync(directory or os.curdir)
    files.remove(folder, folder=True)
    files.remove(mark, folder=mark == folder)
