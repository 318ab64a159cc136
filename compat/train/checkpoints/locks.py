"""One writing process per directory.

The lock is on the directory itself, so it adds no file, and the system drops it when the process
dies. Where there are no such locks, as on Windows and object stores, writers are not kept apart.
"""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import time
import weakref

from compat.runtime.logs import warn_once
from compat.train.checkpoints import files

if sys.platform != "win32":
    import fcntl

# A restarted job may find its predecessor still exiting.
_PATIENCE_SECS = 2.0


class DirectoryInUseError(RuntimeError):
    """Another process is writing checkpoints to the directory."""


class DirectoryLock:
    """Held until the last reference to it is dropped."""

    def __init__(self, descriptor: int) -> None:
        self.drop = weakref.finalize(self, os.close, descriptor)


_held: weakref.WeakValueDictionary[tuple[int, int], DirectoryLock] = weakref.WeakValueDictionary()
_mutex = threading.Lock()


def acquire(directory: str) -> tuple[DirectoryLock | None, bool]:
    """Returns the lock, and whether this is its first holder in the process."""
    if sys.platform == "win32" or not files.is_local(directory):
        return None, True
    with _mutex, contextlib.ExitStack() as on_failure:
        descriptor = os.open(directory, os.O_RDONLY)
        on_failure.callback(os.close, descriptor)
        status = os.fstat(descriptor)
        key = (status.st_dev, status.st_ino)
        if (lock := _held.get(key)) is not None:
            return lock, False
        if not _lock(descriptor, directory):
            return None, True
        on_failure.pop_all()
        lock = _held[key] = DirectoryLock(descriptor)
        return lock, True


def try_acquire(folder: str) -> DirectoryLock | None:
    """Returns the lock if there are locks and nobody holds it, this process included."""
    if sys.platform == "win32" or not files.is_local(folder):
        return None
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        lock = DirectoryLock(descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return lock
    return None


def _lock(descriptor: int, directory: str) -> bool:
    deadline = time.monotonic() + _PATIENCE_SECS
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise DirectoryInUseError(
                    f"Another process is writing checkpoints to {directory}. Stop that process, "
                    "or train into another directory. Evaluating from it is always allowed."
                ) from None
            time.sleep(0.05)
        except OSError as error:
            warn_once(
                f"{directory} cannot be locked ({error.strerror}), so nothing stops a second "
                "process from training into it."
            )
            return False


def _drop_in_child() -> None:
    """A forked child, such as a data loader, must not keep the lock alive after its parent."""
    global _mutex
    _mutex = threading.Lock()
    for lock in list(_held.values()):
        lock.drop()
    _held.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_drop_in_child)
