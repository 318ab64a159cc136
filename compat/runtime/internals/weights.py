"""The private API that loading weights needs."""

import traceback
from typing import Any

from tensorflow.python.checkpoint.checkpoint import _CheckpointRestoreCoordinator


def sublayers(layer: Any) -> list[Any]:
    """The layers directly inside a layer. Only models list theirs in public."""
    return list(layer._flatten_layers(include_self=False, recursive=False))


def expect_partial_after(error: BaseException) -> None:
    """Does `expect_partial` for a `Checkpoint.read` that raised `error` and so gave no status."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_globals.get("__name__") == _CheckpointRestoreCoordinator.__module__:
            for value in frame.f_locals.values():
                if isinstance(value, _CheckpointRestoreCoordinator):
                    value.expect_partial = True
