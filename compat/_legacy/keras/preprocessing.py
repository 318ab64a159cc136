"""The modules of `keras.preprocessing`, for a program that imports `keras_preprocessing`."""

import builtins
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    if name not in ("image", "sequence", "text"):
        raise AttributeError(name)
    return getattr(builtins.__import__("keras", {"__name__": "__main__"}).preprocessing, name)
