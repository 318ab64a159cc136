"""Gives TensorFlow's checkpoint functions the guarantees of `compat.train.checkpoints`.

TensorFlow takes a checkpoint's path as a pattern, so it finds nothing in `runs/units=[4,2]/`. It
follows a copied `checkpoint` file back to the original, and takes one that it cannot read, or that
an editor saved with a byte order mark, for no file at all.
"""

import functools
import os
from collections.abc import Callable
from typing import Any, TypeVar

import tensorflow as tf

from compat._types import PathLike, Saver, SessionLike
from compat.runtime.internals import messages
from compat.runtime.internals.savers import CheckpointState
from compat.train.checkpoints import files, literal_path, staging, state_file

Function = Callable[..., Any]
_T = TypeVar("_T")


def _literal(path: _T) -> _T | str:
    """Leaves alone whatever is not in an existing local folder, such as a deliberate pattern."""
    if isinstance(path, str | bytes | os.PathLike):
        text = os.fsdecode(path)
        folder = os.path.dirname(text) or os.curdir
        if os.path.isdir(folder) or not files.is_local(text):
            literal = literal_path(staging.settled(text))
            return path if literal == text else literal
    return path


def taking_literal_path(today: Function) -> Function:
    @functools.wraps(today)
    def taking(filepattern: PathLike) -> object:
        return today(_literal(filepattern))

    return taking


def giving_literal_path(today: Function) -> Function:
    @functools.wraps(today)
    def giving(*args: Any, **kwargs: Any) -> str:
        return _literal(today(*args, **kwargs))

    return giving


def restoring_literal_path(today: Function) -> Function:
    @functools.wraps(today)
    def restore(self: Saver, sess: SessionLike, save_path: PathLike) -> None:
        return today(self, sess, _literal(save_path))

    return restore


def wherever_it_is(today: Function) -> Function:
    @functools.wraps(today)
    def get_checkpoint_state(
        checkpoint_dir: PathLike, latest_filename: str | None = None
    ) -> CheckpointState | None:
        directory = files.as_path(checkpoint_dir)
        path = staging.settled(os.path.join(directory, latest_filename or state_file.NAME))
        state = state_file.read(path)
        if state is None or not state.model_checkpoint_path:
            return today(checkpoint_dir, latest_filename)
        stated = [*state.all_model_checkpoint_paths, state.model_checkpoint_path]
        found = state_file.located(stated, directory, files.names_in(directory))
        # A full path that is still right keeps its spelling.
        *older, state.model_checkpoint_path = (
            entry if os.path.isabs(entry) and _same(entry, prefix) else prefix
            for entry, prefix in zip(stated, found)
        )
        state.all_model_checkpoint_paths[:] = older
        return state

    return get_checkpoint_state


def _same(one: str, other: str) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


def telling_damage(translate: Callable[[RuntimeError], None]) -> Callable[[RuntimeError], None]:
    """A reader raised `DataLossError` for a damaged tensor, where today it has a bare `OpError`."""

    def telling(error: RuntimeError) -> None:
        if messages.reports_bad_checksum(error):
            raise tf.errors.DataLossError(None, None, str(error))
        translate(error)

    return telling
