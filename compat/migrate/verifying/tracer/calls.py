"""Intercepts TensorFlow's methods, and tells the program's calls from a library's."""

from __future__ import annotations

import functools
import re
import sys
from collections.abc import Callable
from typing import Any

_LIBRARY = re.compile(r"(compat|keras|tensorflow(_core|_estimator)?|tf_keras|tf_slim)(\.|$)")
_SHORTHANDS = ("eval", "run", "_eval_using_default_session", "_run_using_default_session")


def around(cls: type, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replaces a method, where it is defined, with a function that takes the old one first."""
    owner = next(base for base in cls.__mro__ if name in vars(base))
    plain = vars(owner)[name]

    def replace(function: Callable[..., Any]) -> None:
        @functools.wraps(plain)
        def method(*args: Any, **kwargs: Any) -> object:
            return function(plain, *args, **kwargs)

        setattr(owner, name, method)

    return replace


def is_library(module: object) -> bool:
    return bool(_LIBRARY.match(str(module)))


def program_is_calling() -> bool:
    """For use directly inside a function that was given to `around`."""
    frame: Any = sys._getframe(3)
    while frame.f_code.co_name in _SHORTHANDS and _is_core(frame.f_globals.get("__name__", "")):
        frame = frame.f_back
    module = frame.f_globals.get("__name__", "")
    is_slim = frame.f_code.co_name == "train_step" and module.endswith("slim.learning")
    return is_slim or not is_library(module)


def _is_core(module: str) -> bool:
    return is_library(module) and (".python.framework." in module or ".python.ops." in module)
