"""Makes `import tensorflow` depend on who imports it.

`sys.modules["tensorflow"]` stays the real module, which TensorFlow and the packages released with
it need. Everyone else's import statements and `importlib.import_module` calls give the old one.
"""

import builtins
import functools
import importlib
import re
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any

from compat._legacy import namespace, old_modules, unused_pandas

_CURRENT_PACKAGES = frozenset({"compat", "keras", "tensorboard", "tensorflow", "tf_keras"})
_IMPORT_SYSTEM = ("importlib._bootstrap", "_frozen_importlib")
_REDIRECTED = frozenset({"keras", "tensorflow", "tensorflow_core"})
_NEEDING_TENSORFLOW = _REDIRECTED | {"compat", "tensorflow_estimator", "tf_keras"}
_CORE_PREFIX = re.compile(r"^tensorflow_core\b")  # Where the files of 1.15 to 2.1 really were.

_import_module = importlib.import_module


def install(prepare: Callable[[], ModuleType]) -> None:
    """Replaces both import functions. `prepare` returns the old `tensorflow`."""
    plain_import = builtins.__import__

    @functools.wraps(plain_import)
    def import_statement(
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        try:
            importer = globals or (sys._getframe(1).f_globals if level == 0 else {})
            if name == "pandas" and (stand_in := unused_pandas.stand_in(importer)):
                return stand_in
            if level == 0 and _concerns_us(name, importer):
                root, name = prepare(), _CORE_PREFIX.sub("tensorflow", name)
                if name.partition(".")[0] in _REDIRECTED:
                    module = old_modules.old_module(root, name, importer)
                    if not fromlist:
                        return old_modules.old_module(root, name.partition(".")[0], importer)
                    is_old = isinstance(module, namespace.Namespace)
                    if (
                        is_old
                        or not old_modules.is_shared(name)
                        or module is not sys.modules.get(name)
                    ):
                        old_modules.load_names(module, name, fromlist)
                        return module
            return plain_import(name, globals, locals, fromlist or (), level)
        except BaseException as error:
            assert error.__traceback__ is not None
            error.__traceback__ = error.__traceback__.tb_next  # Hides this frame.
            raise

    @functools.wraps(_import_module)
    def import_module(name: str, package: str | None = None) -> ModuleType:
        absolute = f"{package}{name}" if package and name[:1] == "." != name[1:2] else name
        importer = sys._getframe(1).f_globals
        if _concerns_us(absolute, importer):
            root = prepare()
            if absolute.partition(".")[0] in _REDIRECTED:
                return old_modules.old_module(
                    root, _CORE_PREFIX.sub("tensorflow", absolute), importer
                )
        return _import_module(name, package)

    builtins.__import__ = import_statement
    importlib.import_module = import_module


def _concerns_us(name: str, importer: Mapping[str, Any]) -> bool:
    if not isinstance(name, str) or name.partition(".")[0] not in _NEEDING_TENSORFLOW:
        return False
    if old_modules.package_of(importer) in _CURRENT_PACKAGES:
        return False
    # Compiled modules import with the globals of the nearest Python frame, which is importlib's
    # while they initialise.
    return importer.get("__name__") not in _IMPORT_SYSTEM and not _tensorflow_is_loading()


def _tensorflow_is_loading() -> bool:
    """Whether this thread is inside TensorFlow's own import, whose plugins import it in turn."""
    real = sys.modules.get("tensorflow")
    if real is None or "__all__" in vars(real):  # Its last statements set that.
        return False
    return any(frame.f_globals is vars(real) for frame, _ in traceback.walk_stack(sys._getframe()))
