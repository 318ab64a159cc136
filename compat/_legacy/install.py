"""Switches the process over to an old TensorFlow, one irreversible step at a time.

`redirect` is cheap and changes only what `import` does. `prepare` loads TensorFlow and adapts it.
The script runner leaves that to the program's first import of TensorFlow, so that environment
variables which the program sets beforehand take effect.
"""

import atexit
import contextlib
import functools
import gc
import importlib
import os
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from compat._environment import packages
from compat._legacy import finder, imports, namespace, old_protos, patches, tables, unused_pandas
from compat._legacy.libraries import restoring
from compat._legacy.options import Options
from compat._legacy.running import children, quiet

_options: Options | None = None


def redirect(options: Options) -> None:
    """From now on, gives legacy code the old namespace when it imports TensorFlow."""
    global _options
    if _options is not None:
        if _options.api == options.api:
            return
        raise RuntimeError(
            f"Cannot install api={options.api}: this process already runs with "
            f"api={_options.api}. Run the code that needs the other api in a process of its own"
            f"{', started with TF_COMPAT_RUN=0' if _options.inherit else ''}."
        )
    packages.require()
    _options = options
    _choose_keras_2()
    finder.install(enter_v1)
    imports.install(prepare)
    children.through_multiprocessing(options)
    if options.removed_names:
        patches.apply(tables.removed.RESTORED)
        old_protos.install()
        restoring.install()


@functools.cache
def prepare() -> ModuleType:
    """Returns the module that legacy code knows as `tensorflow`, after `redirect`."""
    assert _options is not None
    with quiet.loading_tensorflow() if _options.quiet else contextlib.nullcontext():
        root = _prepare_api_1() if _options.api == 1 else _prepare_api_2()
    if _options.xla or _options.mixed_precision:
        from compat.runtime import configuration
        from compat.runtime.internals.patches import legacy

        configuration.set_defaults(xla=_options.xla, mixed_precision=_options.mixed_precision)
        if _options.xla:
            legacy.use_resource_variables()  # XLA cannot compile the other kind.
    return root


@functools.cache
def enter_v1() -> ModuleType:
    """Makes TensorFlow behave as 1.15 did, and returns that namespace."""
    packages.require()
    _choose_keras_2()
    finder.install(enter_v1)
    with _as_permanent_objects():
        _import_tensorflow_without_keras()
    _adapt_tensorflow()
    from compat.runtime import repairs
    from compat.runtime.internals.patches import legacy

    legacy.use_v1_behaviour()
    repairs.use_tf1_nan_rules()
    patches.apply(tables.patches(api=1))
    finder.serve(["tensorflow.contrib", "tensorflow.examples"])
    root = namespace.root(api=1)
    finder.serve_estimator_of(root)
    return root


@functools.cache
def _prepare_api_1() -> ModuleType:
    root = enter_v1()
    for alias in (root.compat.v1, root.compat.v2):
        vars(alias)["__version__"] = root.__version__
    root.compat.v1.VERSION = root.VERSION
    root.compat.v1.version = root.version
    return root


@functools.cache
def _prepare_api_2() -> ModuleType:
    with _as_permanent_objects():
        importlib.import_module("tensorflow")
    _adapt_tensorflow()
    root = namespace.root(api=2)
    finder.serve_estimator_of(root)
    # For code that imported TensorFlow before it called `install`.
    real: Any = sys.modules["tensorflow"]
    for target, source in ((real, root), (real.compat.v1, root.compat.v1)):
        target.estimator = source.estimator
        target.keras = source.keras
    return root


@functools.cache
def _adapt_tensorflow() -> None:
    """Does what both apis need."""
    from compat import runtime, train
    from compat.runtime import configuration, switches
    from compat.runtime.internals.patches import late_start, legacy, op_building

    late_start.install()
    if switches.is_on("op_building"):
        op_building.install()
    if switches.is_on("unused_pandas"):
        unused_pandas.spare()
    configuration.leave_threading_to_first_step()
    ours = {name: getattr(train, name) for name in train.__all__}
    ours.update(Session=runtime.Session, InteractiveSession=runtime.InteractiveSession)
    legacy.replace_sessions_and_hooks(ours)
    patches.apply(tables.patches(api=None))
    finder.serve(["tensorflow.python", "tensorflow.tools", "tensorflow_estimator", "tf_keras"])


def _choose_keras_2() -> None:
    os.environ["TF_USE_LEGACY_KERAS"] = "1"


@contextlib.contextmanager
def _as_permanent_objects() -> Iterator[None]:
    """Spares the garbage collector the objects of TensorFlow's import, which never die.

    Building a graph sets off full collections, and each would visit them all.
    """
    if "tensorflow" in sys.modules or not gc.isenabled():
        yield
        return
    gc.collect()
    gc.disable()
    try:
        yield
        gc.freeze()
        atexit.register(gc.unfreeze)  # the program's older objects still get their finalisers
    finally:
        gc.enable()


def _import_tensorflow_without_keras() -> None:
    # TensorFlow loads all of Keras to register its optimizers for TF2 SavedModels, and carries on
    # if that import fails. Most TF1 programs never use Keras.
    trigger = "tf_keras.src.optimizers"
    if "tensorflow" in sys.modules or "tf_keras" in sys.modules:
        return
    sys.modules[trigger] = None  # type: ignore[assignment]
    try:
        importlib.import_module("tensorflow")
    finally:
        del sys.modules[trigger]
