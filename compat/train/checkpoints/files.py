"""File operations that take paths literally, on every file system that `tf.io.gfile` reaches."""

from __future__ import annotations

import atexit
import contextlib
import errno
import functools
import os
import re
import shutil
import tempfile
import uuid
from typing import Any

import tensorflow as tf

gfile = tf.io.gfile

_PART = re.compile(r"(?P<name>.+)\.(index|meta|data-\d{5}-of-\d{5})")
_GLOB_CHARACTERS = re.compile(r"[*?\[]" if os.name == "nt" else r"[*?\[\\]")


def as_path(path: Any) -> str:
    return os.fsdecode(path)


def is_local(path: str) -> bool:
    return "://" not in path


def names_in(directory: str) -> list[str]:
    try:
        return sorted(name.rstrip("/") for name in gfile.listdir(directory or os.curdir))
    except tf.errors.NotFoundError:
        return []


def checkpoint_of(file_name: str) -> str | None:
    """The name of the checkpoint that a file belongs to."""
    match = _PART.fullmatch(file_name)
    return match["name"] if match else None


def parts(prefix: str) -> list[str]:
    """The files of a checkpoint, with the index, which makes it visible, last."""
    directory, name = os.path.split(prefix)
    own = [file for file in names_in(directory) if name in (checkpoint_of(file), file)]
    paths = (os.path.join(directory, file) for file in own)
    return sorted((p for p in paths if not gfile.isdir(p)), key=lambda p: p.endswith(".index"))


def read(path: str) -> bytes:
    with gfile.GFile(path, "rb") as file:
        return file.read()


def write(path: str, content: bytes) -> None:
    with gfile.GFile(path, "wb") as file:
        file.write(content)


def write_atomically(path: str, content: bytes) -> None:
    directory, name = os.path.split(path)
    temporary = os.path.join(directory, f".compat-partial-{uuid.uuid4().hex}-{name}")
    try:
        write(temporary, content)
        move(temporary, path)
    except BaseException:
        remove(temporary)
        raise


def move(source: str, target: str) -> None:
    gfile.rename(source, target, overwrite=True)


def remove(path: str) -> None:
    with contextlib.suppress(tf.errors.NotFoundError):
        (gfile.rmtree if gfile.isdir(path) else gfile.remove)(path)


def sync(path: str) -> None:
    """Waits until a local file's content, or a directory's listing, would survive a power cut."""
    if not is_local(path) or (os.name == "nt" and os.path.isdir(path)):
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # the file system has no such thing
            raise
    finally:
        os.close(descriptor)


def literal_path(prefix: Any) -> str:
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
    os.symlink(directory, link, target_is_directory=True)
    return link
