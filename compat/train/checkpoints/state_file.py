"""The file named `checkpoint`, which lists a directory's checkpoints with the current one last."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Sequence

import tensorflow as tf
from google.protobuf import text_format

from compat.runtime.internals import training
from compat.runtime.logs import warn_once
from compat.train.checkpoints import files

NAME = "checkpoint"
_MAX_BYTES = 1 << 24
_NUMBERED = re.compile(r"(?P<base>.*)-(?P<step>\d+)")


def split_step(prefix: str) -> tuple[str, int]:
    """A checkpoint's base name and step. The step is -1 if the name has none."""
    name = os.path.basename(prefix)
    match = _NUMBERED.fullmatch(name)
    return (match["base"], int(match["step"])) if match else (name, -1)


def render(prefixes: Sequence[str], directory: str) -> bytes:
    """Checkpoints inside the directory are listed by name alone, so that it can be moved."""
    names = [os.path.basename(p) if is_inside(p, directory) else p for p in prefixes]
    state = training.CheckpointState(
        model_checkpoint_path=names[-1], all_model_checkpoint_paths=names
    )
    return text_format.MessageToString(state, as_utf8=False).encode()


def is_inside(prefix: str, directory: str) -> bool:
    return prefix == os.path.join(directory, os.path.basename(prefix))


def listed(directory: str) -> list[str]:
    """The directory's checkpoints, whole or not, from the oldest to the current one."""
    present = files.names_in(directory)
    on_disk = {files.checkpoint_of(name) or name for name in present}
    entries = _entries(os.path.join(directory, NAME)) if NAME in present else None
    if entries:
        prefixes = [_locate(entry, directory, on_disk) for entry in entries]
        return list(dict.fromkeys(reversed(prefixes)))[::-1]
    # Without a list at all, other files may be a pretrained model rather than this run's progress.
    found = numbered(directory, None if NAME in present else "model.ckpt")
    if found:
        problem = "cannot be read" if NAME in present else "is missing"
        warn_once(
            f"{os.path.join(directory, NAME)} {problem}, so the checkpoints are taken from the "
            "directory's listing. To start from nothing, use an empty directory."
        )
    return found


def numbered(directory: str, base: str | None) -> list[str]:
    """The checkpoints on disk that have a step in their names, in order of step."""
    names = {files.checkpoint_of(name) for name in files.names_in(directory)}
    steps = {name: split_step(name) for name in names if name}
    chosen = [name for name, (own, step) in steps.items() if step >= 0 and base in (None, own)]
    return [os.path.join(directory, name) for name in sorted(chosen, key=lambda n: steps[n][::-1])]


def _locate(entry: str, directory: str, on_disk: set[str]) -> str:
    """Prefers the directory's own copy: a full path in the list may be where it came from."""
    name = re.split(r"[/\\]", entry)[-1]
    elsewhere = entry if not files.is_local(entry) else os.path.join(directory, entry)
    if name not in on_disk and files.parts(elsewhere):
        return elsewhere
    return os.path.join(directory, name)


def _entries(path: str) -> list[str] | None:
    try:
        if files.gfile.isdir(path) or files.gfile.stat(path).length > _MAX_BYTES:
            return None
        state = text_format.Merge(_decode(files.read(path)), training.CheckpointState())
    except (tf.errors.NotFoundError, text_format.ParseError, UnicodeError):
        return None
    current, entries = state.model_checkpoint_path, list(state.all_model_checkpoint_paths)
    return [*entries, current] if current else entries


def _decode(content: bytes) -> str:
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if wide else "utf-8-sig").replace("\r", "\n")
