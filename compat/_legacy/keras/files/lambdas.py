"""Loads `Lambda` layers, whose functions are saved as the bytecode of the Python that ran."""

import base64
import builtins
import functools
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from compat._legacy.keras.files import decompiling, marshalled

Function = Callable[..., object]


def _unpacked(text: str) -> bytes:
    if "\0" in text:  # Until Keras 2.1 the bytes were not encoded.
        return text.encode("raw_unicode_escape")
    return base64.b64decode(text)


def _with_usual_modules(names: Mapping[str, object]) -> dict[str, object]:
    """Adds `tf` and `K`, as the program's own imports would give them."""
    tensorflow = builtins.__import__("tensorflow", {"__name__": "__main__"})
    scope = {"K": tensorflow.keras.backend, **names, "__name__": "__main__"}
    if scope.get("tf") in (None, sys.modules["tensorflow"]):
        scope["tf"] = tensorflow
    return scope


def from_any_python(func_load: Callable[..., Function]) -> Callable[..., Function]:
    """Lets Keras's `func_load` read another Python's bytecode, which would crash this one."""

    @functools.wraps(func_load)
    def translating(
        code: Any,
        defaults: Sequence[object] | None = None,
        closure: Sequence[object] | None = None,
        globs: dict[str, object] | None = None,
    ) -> Function:
        if not isinstance(code, str):
            code, defaults, closure = code
        defaults = defaults and tuple(defaults)
        saved = marshalled.read(_unpacked(code))
        scope = _with_usual_modules(globs or {})
        if saved is None or sys.version_info[:2] in saved.pythons():
            return func_load(code, defaults or None, closure, scope)
        made: dict[str, Any] = {}
        exec(decompiling.source_of(saved), scope, made)
        function = made["make"](*closure or ())
        function.__defaults__, function.__name__ = defaults or None, "<lambda>"
        return function

    return translating


def unless_supplied(parse: Callable[..., Function]) -> Callable[..., Function | None]:
    """Takes a `Lambda`'s function from `custom_objects`, if that has the layer's name."""

    def parsing(
        config: dict[str, Any], custom_objects: Mapping[str, Any] | None, key: str, *keys: str
    ) -> Function | None:
        name = config.get("name", "")
        if key == "function" and callable(supplied := (custom_objects or {}).get(name)):
            for unused in keys:
                config.pop(unused, None)
            return supplied
        try:
            return parse(config, custom_objects, key, *keys)
        except decompiling.UntranslatableError as error:
            cause = f"Another Python saved the {key} of the Lambda layer {name!r}, and {error}."
            if key == "output_shape":
                warnings.warn(f"{cause} The shape is inferred instead.", stacklevel=2)
                return None
            way_out = "Build the model in code, and call load_weights."
            if key == "function":
                way_out = f"Supply it: load_model(path, custom_objects={{{name!r}: function}})."
            raise ValueError(f"{cause} {way_out}") from None

    return staticmethod(parsing)
