"""Finds the Keras classes that old pickles name.

`pickle` looks in `sys.modules`, where those paths lead to Keras 3 or to TensorFlow's stale copy.
"""

import builtins
import functools
import io
import pickle
import re
from collections.abc import Callable
from types import ModuleType
from typing import IO, Any

_OLD = re.compile(r"(keras|keras_preprocessing|tensorflow(_core)?\.python\.keras)(?=\.|$)")


def _old_class(module: str, name: str) -> object:
    """Returns what `from module import name` gives the program."""
    first, *rest = name.split(".")
    module = re.sub(r"^keras_preprocessing", "keras.preprocessing", module)
    module = re.sub(r"^(keras\.preprocessing\.image)\..*", r"\1", module)
    program = {"__name__": "__main__"}
    if not hasattr(builtins.__import__("tensorflow", program), "contrib"):  # Api 2.
        module = _OLD.sub("keras", module)
    home = builtins.__import__(module, program, None, [first])
    return functools.reduce(getattr, [first, *rest], home)


def finding_old_classes(find_class: Callable[..., object]) -> Callable[..., object]:
    """Wraps an unpickler's `find_class`."""

    def finding(self: object, module: str, name: str) -> object:
        return _old_class(module, name) if _OLD.match(module) else find_class(self, module, name)

    return finding


class Unpickler(pickle.Unpickler):
    """The fast unpickler, which also finds old classes."""

    find_class = finding_old_classes(pickle.Unpickler.find_class)


@functools.wraps(pickle.load, assigned=("__name__", "__qualname__", "__doc__"))
def load(file: IO[bytes], **options: Any) -> object:
    return Unpickler(file, **options).load()


@functools.wraps(pickle.loads, assigned=("__name__", "__qualname__", "__doc__"))
def loads(data: bytes, /, **options: Any) -> object:
    return Unpickler(io.BytesIO(data), **options).load()


def install(module: ModuleType) -> None:
    """Changes `pickle` for everyone, since NumPy, pandas and joblib unpickle for the program."""
    vars(module).update(Unpickler=Unpickler, load=load, loads=loads)
    module._Unpickler.find_class = finding_old_classes(module._Unpickler.find_class)
