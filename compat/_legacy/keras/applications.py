"""The networks of `keras_applications`, whose layers have the names that old weight files use.

`applications.resnet50.ResNet50` is that package's function, told to build with the old Keras.
"""

import functools
import importlib
import inspect
from types import ModuleType

from compat._legacy.keras.utils import keras_modules_injection


@functools.cache
def __getattr__(name: str) -> ModuleType:
    if name.startswith("_"):
        raise AttributeError(name)
    source = importlib.import_module(f"keras_applications.{name}")
    module = ModuleType(f"keras.applications.{name}")
    for key, value in vars(source).items():
        if inspect.isfunction(value) and inspect.getfullargspec(value).varkw:
            value = keras_modules_injection(value)
        if not key.startswith("__") and key not in ("backend", "layers", "models", "keras_utils"):
            setattr(module, key, value)
    return module
