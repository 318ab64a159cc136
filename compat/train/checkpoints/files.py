"""File operations that take paths literally, on every file system that `tf.io.gfile` reaches."""

from __future__ import annotations

import atexit
import contextlib
import errno
import functools
import os
import re
import shutil
import sys
import tempfile
import uuid
from collections.abc import Collection
from typing import Protocol

import tensorflow as tf

from compat._types import PathLike

gfile = tf.io.gfile

PARTIAL = ".compat-partial-"

_PART = re.compile(r"(?P<name>.*)\.(index|meta|data-\d{5}-of-\d{5})")
_GLOB_CHARACTERS = re.compile(r"[*?\[]" if os.name == "nt" else r"[*?\[\\]")


class Status(Protocol):
    length: int
    mtime_nsec: int
    is_directory: bool


def as_path(path: PathLike) -> str:
    return os.fsdecode(path)


def is_local(path: str) -> bool:
    return "://" not in path


def status(path: str) -> Status | None:
    """None only if there is no such file. `gfile.exists` and `isdir` say that of any failure."""
    try:
        return gfile.stat(path)
    except (tf.errors.NotFoundError, tf.errors.FailedPreconditionError):  # under a plain file
        return None
    except tf.errors.OpError as error:
        raise unreadable(path, error) from error


def unreadable(path: str, error: tf.errors.OpError) -> tf.errors.OpError:
    """Never an `UnavailableError`, which a monitored session would retry in silence for ever."""
    denied = isinstance(error, tf.errors.PermissionDeniedError)
    return (tf.errors.PermissionDeniedError if denied else tf.errors.UnknownError)(
        None,
        None,
        f"{path} cannot be read just now ({error.message}). It may well be whole, so no older "
        "checkpoint was used and nothing has been changed. Make it readable, and try again.",
    )


def exists(path: str) -> bool:
    return status(path) is not None


def is_folder(path: str) -> bool:
    found = status(path)
    return found is not None and found.is_directory


def stamp(path: str) -> tuple[int, ...] | None:
    """Changes whenever the file does."""
    if not is_local(path):
        remote = status(path)
        return None if remote is None else (remote.length, remote.mtime_nsec)
    try:
        local = os.stat(path)
    except FileNotFoundError:
        return None
    return local.st_ino, local.st_size, local.st_mtime_ns, local.st_ctime_ns


def names_in(directory: str) -> list[str]:
    """Empty if there is no such directory. One that cannot be reached is an error."""
    directory = directory or os.curdir
    try:
        names = gfile.listdir(directory)
    except tf.errors.NotFoundError:  # whatever the failure was
        names = gfile.listdir(directory) if is_folder(directory) else []
    except tf.errors.OpError as error:
        raise unreadable(directory, error) from error
    return sorted(name.rstrip("/") for name in names)


def names_under(folder: str) -> list[str]:
    """The files at any depth, relative to the folder."""
    found = []
    for name in names_in(folder):
        path = os.path.join(folder, name)
        inner = is_folder(path)
        found += [os.path.join(name, n) for n in names_under(path)] if inner else [name]
    return found


def checkpoint_of(file_name: str) -> str | None:
    """The name of the checkpoint that a file belongs to."""
    match = _PART.fullmatch(file_name)
    return match["name"] if match else None


def parts(prefix: str, listing: Collection[str] | None = None) -> list[str]:
    """The files of a checkpoint, with the index, which makes it visible, last.

    Here and elsewhere, a caller that has the directory's `listing` spares an object store a call.
    """
    directory, name = os.path.split(prefix)
    listing = names_in(directory) if listing is None else listing
    own = [os.path.join(directory, file) for file in listing if checkpoint_of(file) == name]
    if name in listing and not is_folder(prefix):  # the single file of TensorFlow 0.x
        own.append(prefix)
    return sorted(own, key=lambda path: path.endswith(".index"))


def read(path: str) -> bytes:
    try:
        with gfile.GFile(path, "rb") as file:
            return file.read()
    except tf.errors.NotFoundError:
        raise
    except tf.errors.OpError as error:
        raise unreadable(path, error) from error


def write(path: str, content: bytes) -> None:
    with gfile.GFile(path, "wb") as file:
        file.write(content)


def write_atomically(path: str, content: bytes) -> None:
    directory, name = os.path.split(path)
    temporary = os.path.join(directory, f"{PARTIAL}{uuid.uuid4().hex}-{name}")
    try:
        write(temporary, content)
        move(temporary, path)
    except BaseException:
        remove(temporary)
        raise


def move(source: str, target: str) -> None:
    gfile.rename(source, target, overwrite=True)


def remove(path: str, *, folder: bool | None = None) -> None:
    """Removes a file or a folder, if it is there. Saying which spares an object store a call."""
    with contextlib.suppress(tf.errors.NotFoundError):
        folder = gfile.isdir(path) if folder is None else folder
        (gfile.rmtree if folder else gfile.remove)(path)


def sync(path: str) -> None:
    """Waits until a local file's content, or a directory's listing, would survive a power cut."""
    if not is_local(path) or (os.name == "nt" and os.path.isdir(path)):
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        _flush(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # the file system has no such thing
            raise
    finally:
        os.close(descriptor)


def _flush(descriptor: int) -> None:
    if sys.platform == "darwin":  # There, `fsync` leaves the data in the drive's own cache.
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOTTY):  # a network share
                raise
    os.fsync(descriptor)


def literal_path(prefix: PathLike) -> str:
    """A path by which TensorFlow's readers, which take paths as patterns, find this checkpoint."""
    prefix = as_path(prefix)
    directory, name = os.path.split(prefix)
    if not is_local(prefix) or not _GLOB_CHARACTERS.search(directory):
        return prefix
    return os.path.join(_plain_link(os.path.abspath(directory)), name)


@functools.cache
def _plain_link(directory: str) -> str:
    folder, owner = tempfile.mkdtemp(prefix="compat-link-"), os.getpid()

    @atexit.register
    def remove_link() -> None:
        if os.getpid() == owner:
            shutil.rmtree(folder, ignore_errors=True)

    link = os.path.join(folder, "model")
    if sys.platform == "win32":  # A symbolic link would need an administrator's rights.
        import _winapi

        _winapi.CreateJunction(directory, link)
    else:
        os.symlink(directory, link)
    return link
