"""Wrappers for TensorFlow's checkpoint functions.

TensorFlow takes a checkpoint's path as a pattern, so it finds nothing in `runs/units=[4,2]/`. It
also takes a `checkpoint` file that an editor saved with a byte order mark for no file at all.
"""

import codecs
import functools
import os
from collections.abc import Callable
from typing import Any

import tensorflow as tf
from google.protobuf import text_format

from compat.runtime.internals import training
from compat.train.checkpoints import literal_path

Function = Callable[..., Any]

_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def _literal(path: Any) -> Any:
    """Leaves alone whatever is not in an existing local folder, such as a deliberate pattern."""
    if isinstance(path, str | bytes | os.PathLike):
        text = os.fsdecode(path)
        if os.path.isdir(os.path.dirname(text)) and (literal := literal_path(text)) != text:
            return literal
    return path


def taking_literal_path(today: Function) -> Function:
    @functools.wraps(today)
    def taking(filepattern: Any) -> Any:
        return today(_literal(filepattern))

    return taking


def giving_literal_path(today: Function) -> Function:
    @functools.wraps(today)
    def giving(*args: Any, **kwargs: Any) -> Any:
        return _literal(today(*args, **kwargs))

    return giving


def restoring_literal_path(today: Function) -> Function:
    @functools.wraps(today)
    def restore(self: Any, sess: Any, save_path: Any) -> Any:
        return today(self, sess, _literal(save_path))

    return restore


def past_byte_order_mark(today: Function) -> Function:
    @functools.wraps(today)
    def get_checkpoint_state(checkpoint_dir: Any, latest_filename: str | None = None) -> Any:
        directory = os.fsdecode(checkpoint_dir)
        state = _marked_state(os.path.join(directory, latest_filename or "checkpoint"))
        if state is None:
            return today(checkpoint_dir, latest_filename)

        def located(path: str) -> str:
            return path if "://" in path else os.path.join(directory, path)

        state.model_checkpoint_path = located(state.model_checkpoint_path)
        state.all_model_checkpoint_paths[:] = map(located, list(state.all_model_checkpoint_paths))
        return state

    return get_checkpoint_state


def _marked_state(path: str) -> Any:
    """Reads a list that starts with a byte order mark. Anything else is TensorFlow's to judge."""
    try:
        with tf.io.gfile.GFile(path, "rb") as file:
            content = file.read()
        for mark, encoding in _MARKS.items():
            if content.startswith(mark):
                state = text_format.Merge(content.decode(encoding), training.CheckpointState())
                return state if state.model_checkpoint_path else None
    except (tf.errors.OpError, text_format.ParseError, UnicodeError):
        pass
    return None
