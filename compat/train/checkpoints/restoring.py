"""Puts a checkpoint's values into variables, or refuses one that is of another model."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from compat._types import PathLike, Saver, SessionLike
from compat.runtime.internals import savers
from compat.train.checkpoints import files, staging
from compat.train.checkpoints.reader import Reader


def restore(saver: Saver, session: SessionLike, prefix: PathLike) -> None:
    """Like `saver.restore`, but takes the path literally and refuses tensors of other shapes."""
    prefix = staging.settled(files.as_path(prefix))
    if isinstance(saver, tf.compat.v1.train.Saver) and files.exists(f"{prefix}.index"):
        shapes = Reader(prefix).shapes
        wrong = {
            f"{key} has shape {shapes[key]} there and {shape} here": None
            for key, shape in savers.expected_shapes(saver)
            if key in shapes and not shape.is_compatible_with(shapes[key])
        }
        if wrong:
            message = _of_another_model(prefix, "; ".join(list(wrong)[:5]))
            raise tf.errors.InvalidArgumentError(None, None, message)
    saver.restore(session, files.literal_path(prefix))


def restore_objects(checkpoint: tf.train.Checkpoint, source: Reader) -> object:
    """Returns a status. While it lives, variables that are made later get their values too."""
    try:
        if "_CHECKPOINTABLE_OBJECT_GRAPH" not in source:
            raise ValueError("A graph wrote it, by variable name; compat.migrate loads those")
        status = savers.read_quietly(checkpoint, files.literal_path(source.prefix))
        return status.assert_existing_objects_matched()
    except (AssertionError, ValueError) as error:
        message = _of_another_model(source.prefix, str(error)[:1000])
        raise tf.errors.NotFoundError(None, None, message) from None


def warm_start(prefix: str, *settings: Any) -> None:
    """Points the default graph's initialisers at a checkpoint, as `tf.train.warm_start` does."""
    tf.compat.v1.train.warm_start(files.literal_path(prefix), *settings)


def _of_another_model(prefix: str, reason: str) -> str:
    return (
        f"Restoring from checkpoint failed: {prefix} is of another model. {reason}. "
        "Build the model as it was, or use another directory."
    )
