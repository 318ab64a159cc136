"""Calls a function in a plain process, for old code in whose own `keras` is Keras 2."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from compat._legacy.options import INHERITED
from compat.migrate import launching
from compat.migrate.findings import UsageError
from compat.migrate.porting.report import PortError

_KERAS_2 = "TF_USE_LEGACY_KERAS"
_Result = TypeVar("_Result")


def is_needed() -> bool:
    """Whether this process is under `run` or `install`, both of which ask for Keras 2."""
    return os.environ.get(_KERAS_2) == "1"


def call(function: Callable[[], _Result]) -> _Result:
    """`function` and its result are pickled, and so are the errors that `port` documents."""
    environment = {k: v for k, v in os.environ.items() if k not in (INHERITED, _KERAS_2)}
    with tempfile.TemporaryDirectory(prefix="tf-compat-") as folder:
        with open(Path(folder, "call"), "wb") as file:
            pickle.dump(function, file, pickle.HIGHEST_PROTOCOL)
        root = str(Path(__file__).absolute().parents[3])
        code = f"import sys; sys.path.append(sys.argv[1]); import {__name__} as a; a.answer()"
        command = [sys.executable, "-c", code, root]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
        if done.returncode:
            output = launching.last_lines(done.stderr.decode(errors="replace"))
            raise PortError(f"The process that runs Keras 3 failed:\n{output}")
        result = pickle.loads(Path(folder, "result").read_bytes())
    if isinstance(result, Exception):
        raise result
    return result


def answer() -> None:
    """The other side of `call`, in whose folder it runs."""
    with open("call", "rb") as file:
        function = pickle.load(file)
    try:
        result = function()
    except (OSError, PortError, UsageError) as error:
        result = error
    Path("result").write_bytes(pickle.dumps(result))
