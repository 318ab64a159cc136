"""The supported versions, and the pip commands that bring an environment into line.

pip cannot do this from our metadata: `tf-keras` must have TensorFlow's minor version, and requires
the `tensorflow` distribution by name, so pip would upgrade the one that is there or add a second.
"""

from __future__ import annotations

import functools
import importlib.util
import os
import re
import shlex
import subprocess
import sys
import warnings
from collections.abc import Sequence
from importlib import metadata
from typing import NamedTuple

Minor = tuple[int, int]


class Range(NamedTuple):
    """The first and the last minor version that are supported."""

    first: Minor
    last: Minor

    def admits(self, version: str) -> bool:
        return self.first <= minor(version) <= self.last

    def requirement(self, name: str) -> str:
        return f"{name}>={_dotted(self.first)},<{self.last[0]}.{self.last[1] + 1}"

    def __str__(self) -> str:
        return f"{_dotted(self.first)} to {_dotted(self.last)}"


PYTHON = Range((3, 10), (3, 13))
TENSORFLOW = Range((2, 16), (2, 22))
KERAS = Range((3, 8), (3, 16))

# Those that hold the code. On Windows and Arm, `tensorflow` has been a mere pointer to another.
_BUILDS = ("tensorflow", "tensorflow-cpu", "tensorflow-rocm", "tf-nightly", "tf-nightly-cpu")
_PLATFORM_BUILDS = ("tensorflow-intel", "tensorflow-macos", "tensorflow-cpu-aws")


class Problem(NamedTuple):
    """Something wrong with the environment.

    Attributes:
        text: What is wrong, as a sentence.
        remedy: The words after `pip install`. Empty if pip cannot help.
        fatal: Whether nothing can run until it is mended.
        replaces_tensorflow: Whether the remedy changes an installed TensorFlow.
    """

    text: str
    remedy: tuple[str, ...] = ()
    fatal: bool = False
    replaces_tensorflow: bool = False

    def __str__(self) -> str:
        if not self.remedy:
            return self.text
        return f"{self.text} Run:\n    {as_typed(pip_install(self.remedy))}"


def minor(version: str) -> Minor:
    first, second, *_ = [*map(int, re.findall(r"\d+", version)), 0, 0]
    return first, second


def _dotted(version: Minor) -> str:
    return f"{version[0]}.{version[1]}"


def version_of(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def tensorflows() -> dict[str, str]:
    """The version of each installed distribution of TensorFlow."""
    for names in (_BUILDS, _PLATFORM_BUILDS):
        if found := {name: version for name in names if (version := version_of(name))}:
            return found
    return {}


def is_importable(module: str) -> bool:
    if module in sys.modules:
        return True
    spec = importlib.util.find_spec(module)
    return spec is not None and spec.origin is not None  # An uninstall can leave an empty folder.


def pip_install(words: Sequence[str]) -> list[str]:
    return [sys.executable, "-m", "pip", "install", *words]


def as_typed(command: Sequence[str]) -> str:
    """The command for this system's shell."""
    if os.name != "nt":
        return shlex.join(command)
    return " ".join(
        f'"{w}"' if set(w) & set("<>") else subprocess.list2cmdline([w]) for w in command
    )


def problems() -> list[Problem]:
    """What is missing, mismatched or outside the supported versions."""
    if not is_importable("tensorflow"):
        wanted = [TENSORFLOW.requirement(name) for name in ("tensorflow", "tf-keras")]
        remedy = (*wanted, KERAS.requirement("keras"))
        return [Problem("TensorFlow is not installed.", remedy, fatal=True)]
    name, version = next(iter(tensorflows().items()), ("tensorflow", None))
    found = [_with_tensorflow(name, version), _with_tf_keras(version), _with_keras(version)]
    return [problem for problem in found if problem]


def _with_tensorflow(name: str, version: str | None) -> Problem | None:
    if version is None or TENSORFLOW.admits(version):
        return None
    text = f"TensorFlow {version} is outside the supported versions, {TENSORFLOW}."
    name = name.replace("tf-nightly", "tensorflow")
    return Problem(text, (TENSORFLOW.requirement(name),), replaces_tensorflow=True)


def _with_tf_keras(tensorflow: str | None) -> Problem | None:
    if tensorflow is None:  # Built from source, or put on the path by hand.
        text = "tf-keras is not installed. Install the one of your TensorFlow's minor version."
        return None if is_importable("tf_keras") else Problem(text, fatal=True)
    remedy = ("--no-deps", f"tf-keras=={_dotted(minor(tensorflow))}.*")
    if not is_importable("tf_keras"):
        text = (
            f"tf-keras, which holds the old layers for TensorFlow {tensorflow}, is not installed."
        )
        return Problem(text, remedy, fatal=True)
    version = version_of("tf-keras")
    if version is None or minor(version) == minor(tensorflow):
        return None
    return Problem(f"tf-keras {version} does not match TensorFlow {tensorflow}.", remedy)


def _with_keras(tensorflow: str | None) -> Problem | None:
    version = version_of("keras")
    predates_keras_3 = tensorflow is not None and minor(tensorflow) < TENSORFLOW.first
    if version is None or KERAS.admits(version) or predates_keras_3:
        return None
    text = f"Keras {version} is outside the supported versions, {KERAS}."
    return Problem(text, (KERAS.requirement("keras"),))


@functools.cache
def require() -> None:
    """Gives one warning for all that is mismatched or unsupported.

    Raises:
        ModuleNotFoundError: TensorFlow or `tf-keras` is missing. It gives the command to run.
    """
    found = problems()
    report = "\n".join(map(str, found))
    if any(problem.fatal for problem in found):
        raise ModuleNotFoundError(report)
    if found:
        warnings.warn(f"tf-compat has not been tested with these versions.\n{report}", stacklevel=2)
