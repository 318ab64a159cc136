"""TensorFlow 1 sessions, hooks and Estimators on current TensorFlow.

Importing this package loads nothing else: TensorFlow comes with the first submodule that is used.
"""

import importlib
from types import ModuleType

from compat import _moved

__all__ = ["__version__", "install"]
__version__ = "0.1.0"

_SUBMODULES = ("callbacks", "estimator", "migrate", "runtime", "testing", "train", "v1")

_moved.register()


def install(api: int = 1) -> None:
    """Makes `import tensorflow` give an old TensorFlow's names, as `python -m compat run` does.

    Call it before importing the old code. It lasts for the life of the process, and a second call
    with the same `api` does nothing.

    Args:
        api: 1 for TensorFlow 1.15, which builds graphs by default; 2 for TensorFlow 2.0 to 2.15,
            with `tf.estimator` and Keras 2.

    Raises:
        ValueError: `api` is neither 1 nor 2.
        RuntimeError: The other api is already installed.
        ModuleNotFoundError: TensorFlow or `tf-keras` is missing. It gives the command to run.
    """
    from compat._legacy.install import prepare, redirect
    from compat._legacy.options import Options

    redirect(Options(api))
    prepare()


def __getattr__(name: str) -> ModuleType:
    if name in _SUBMODULES:
        try:
            return importlib.import_module(f"{__name__}.{name}")
        except ModuleNotFoundError as error:
            if error.name != f"{__name__}.{name}":
                raise
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
