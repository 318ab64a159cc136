"""What Keras's loops and callbacks know, and do not tell each other in public."""

from __future__ import annotations

import sys
from types import FrameType

import keras

EVENTS = [name for name in vars(keras.callbacks.Callback) if name.startswith("on_")]
_FIRING = {"set_model", *EVENTS}


def find_call(go_between: str) -> tuple[keras.callbacks.CallbackList | None, FrameType | None]:
    """The `CallbackList` that is firing, and the frame of Keras's loop if that is what fires it.

    A frame of the module `go_between` may stand between the two.
    """
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if frame.f_code.co_name in _FIRING and (loop := frame.f_back) is not None:
            owner = frame.f_locals.get("self")
            if isinstance(owner, keras.callbacks.CallbackList):
                if _module_of(loop) == go_between:
                    loop = loop.f_back or loop
                return owner, loop if _module_of(loop).startswith("keras.") else None
        frame = frame.f_back
    return None, None


def _module_of(frame: FrameType) -> str:
    return frame.f_globals.get("__name__", "")


def called_by(loop: FrameType) -> bool:
    """Whether that frame has called the function which asks."""
    return sys._getframe(2) is loop


def batch_size_in(loop: FrameType) -> int | None:
    """The `batch_size` that Keras's loop was given, which it does not tell callbacks."""
    variables = loop.f_locals
    size = variables.get("batch_size")
    # Before Python 3.13 this is a copy that stays with the frame and holds the input pipeline too.
    # Left filled, it makes the loop stall on return about three times as often.
    if type(variables) is dict and variables is not loop.f_globals:
        variables.clear()
    return size


class Resumable:
    """Takes the epoch that `BackupAndRestore` leaves on a model for `fit` to start at."""

    _initial_epoch: int | None = None

    @property
    def epoch_to_resume(self) -> int | None:
        return self._initial_epoch
