"""Makes a checkpoint's several files appear as one change.

They are written to a hidden folder, which one rename then marks as complete. Moving them out of
a complete folder can be repeated by anyone at any time, so a crash loses nothing that was complete.
"""

from __future__ import annotations

import contextlib
import os
import uuid

import tensorflow as tf

from compat.train.checkpoints import files, state_file

_PARTIAL = ".compat-partial-"
_COMPLETE = ".compat-complete-"


def begin(directory: str) -> str:
    folder = os.path.join(directory, _PARTIAL + uuid.uuid4().hex)
    files.gfile.makedirs(folder)
    return folder


def commit(folder: str) -> None:
    directory, name = os.path.split(folder)
    if files.is_local(folder):  # an object store renames a folder one copy at a time
        for file in files.names_in(folder):
            files.sync(os.path.join(folder, file))
        files.sync(folder)
        complete = os.path.join(directory, name.replace(_PARTIAL, _COMPLETE))
        files.move(folder, complete)
        folder = complete
    _publish(folder, directory)


def finish_interrupted(directory: str) -> None:
    """Publishes what a writer had completed when it died, if the directory can be written to."""
    for name in files.names_in(directory):
        if name.startswith(_COMPLETE):
            with contextlib.suppress(tf.errors.PermissionDeniedError):
                _publish(os.path.join(directory, name), directory)


def clear_partial(directory: str) -> None:
    """Only for the directory's one writer."""
    for name in files.names_in(directory):
        if name.startswith(_PARTIAL):
            files.remove(os.path.join(directory, name))


def _publish(folder: str, directory: str) -> None:
    # The index makes a checkpoint visible, and the list makes it current.
    for name in sorted(
        files.names_in(folder), key=lambda n: (n == state_file.NAME, n.endswith(".index"))
    ):
        with contextlib.suppress(tf.errors.NotFoundError):  # another process moved it first
            files.move(os.path.join(folder, name), os.path.join(directory, name))
    files.sync(directory)
    files.remove(folder)
