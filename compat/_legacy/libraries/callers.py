"""Tells legacy code from current libraries.

Legacy code is whatever was not installed as a distribution, and any distribution that also installs
on Python 3.7, the last that TensorFlow 1 ran on.
"""

import functools
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from types import FrameType

_LAST_PYTHON_OF_TENSORFLOW_1 = "3.7.17"
# Known without reading metadata, which a system package or a source build may lack.
_CURRENT = frozenset(
    {"PIL", "absl", "compat", "google", "h5py", "keras", "matplotlib", "numpy", "packaging"}
    | {"pandas", "scipy", "sklearn", "tensorboard", "tensorflow", "tf_keras", "yaml"}
)
_INSTALL_FOLDERS = ("site-packages", "dist-packages")
_STANDARD_LIBRARY = Path(os.__file__).parent

_by_file: dict[object, bool] = {}


def is_legacy(scope: Mapping[str, object]) -> bool:
    """Whether the module whose globals are `scope` gets the old behaviour."""
    file = scope.get("__file__")
    known = _by_file.get(file)
    if known is not None:
        return known
    if not isinstance(file, str):
        return scope.get("__name__") in ("__main__", "__mp_main__")
    package = str(scope.get("__name__")).partition(".")[0]
    known = _by_file[file] = package not in _CURRENT and _is_legacy_file(Path(file).absolute())
    return known


def on_behalf_of_legacy(frame: FrameType | None) -> bool:
    """Whether the nearest caller outside Python's own modules and this package is legacy code."""
    while frame is not None:
        if is_legacy(frame.f_globals):
            return True
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package != "compat" and package not in sys.stdlib_module_names:
            return False
        frame = frame.f_back
    return False


def _is_legacy_file(file: Path) -> bool:
    if file.is_relative_to(_STANDARD_LIBRARY) and not set(_INSTALL_FOLDERS) & set(file.parts):
        return False
    searched = {Path(entry).absolute() for entry in sys.path}
    for folder in file.parents:
        if folder in searched:
            top = file.relative_to(folder).parts[0].removesuffix(".py")
            required = _required_python(folder, top)
            if required is not None:
                return _admits_old_python(required)
    return True


@functools.cache
def _required_python(folder: Path, top: str) -> str | None:
    """Returns the `Requires-Python` of the distribution that put `top` in `folder`, if one did."""
    records = list(folder.glob("*.dist-info"))
    if folder.name in _INSTALL_FOLDERS:  # Anywhere else, this kind marks a source checkout.
        records += folder.glob("*.egg-info")
    if not records:
        return None
    from importlib import metadata

    for record in sorted(records, key=lambda record: top.lower() not in record.name.lower()):
        distribution = metadata.Distribution.at(record)
        files = distribution.read_text("RECORD") or ""
        is_named = top in (distribution.read_text("top_level.txt") or "").split()
        if is_named or any(f"\n{top}{end}" in f"\n{files}" for end in ("/", ".py,")):
            return "".join(distribution.metadata.get_all("Requires-Python") or [])
    return None


def _admits_old_python(required: str) -> bool:
    from packaging import specifiers

    try:
        allowed = specifiers.SpecifierSet(required)
    except specifiers.InvalidSpecifier:  # Such as `>=3.5.*`, which only old tools wrote.
        return True
    return any(version in allowed for version in ("2.7.18", "3.6.15", _LAST_PYTHON_OF_TENSORFLOW_1))
