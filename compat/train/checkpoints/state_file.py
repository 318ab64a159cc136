"""The file named `checkpoint`, which lists a directory's checkpoints with the current one last."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Collection, Sequence

import tensorflow as tf
from google.protobuf import text_format

from compat.runtime.internals.savers import CheckpointState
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
    state = CheckpointState(model_checkpoint_path=names[-1], all_model_checkpoint_paths=names)
    return text_format.MessageToString(state, as_utf8=False).encode()


def is_inside(prefix: str, directory: str) -> bool:
    return prefix == os.path.join(directory, os.path.basename(prefix))


def listed(directory: str, listing: Collection[str] | None = None) -> list[str]:
    """The directory's checkpoints, whole or not, from the oldest to the current one."""
    present = files.names_in(directory) if listing is None else listing
    if NAME in present and (state := read(os.path.join(directory, NAME))):
        entries = filter(None, [*state.all_model_checkpoint_paths, state.model_checkpoint_path])
        if prefixes := located(list(entries), directory, present):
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


def located(entries: list[str], directory: str, listing: Collection[str]) -> list[str]:
    """Where the listed checkpoints are, given that the directory may have been moved or copied.

    Its own files come first, since a full path may only say where they came from. Then nothing
    else from that place counts either, so that pruning a copy never reaches the original.
    """
    on_disk = {files.checkpoint_of(name) or name for name in listing}
    splits = [re.fullmatch(r"(.*[/\\]|)(.*)", entry, re.DOTALL) for entry in entries]
    # A save to "folder/" has files with no name before the suffix, and is listed as ".".
    places = [(split[1], "" if split[2] == "." else split[2]) for split in splits if split]
    origins = {folder for folder, name in places if name in on_disk}

    def locate(folder: str, name: str) -> str:
        stated = os.path.join(directory, folder + name) if files.is_local(folder) else folder + name
        below = stated.startswith(os.path.join(directory, "")) and os.pardir not in folder
        if folder and (below or folder not in origins) and files.parts(stated):
            return stated
        return os.path.join(directory, name)

    return [locate(*place) for place in places]


def read(path: str) -> CheckpointState | None:
    """None if the file is absent or is no such list. A failure to read it is an error."""
    status = files.status(path)
    if status is None or status.is_directory or status.length > _MAX_BYTES:
        return None
    try:
        return text_format.Merge(_decode(files.read(path)), CheckpointState())
    except (tf.errors.NotFoundError, text_format.ParseError, UnicodeError):
        return None


def _decode(content: bytes) -> str:
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if wide else "utf-8-sig").replace("\r", "\n")
