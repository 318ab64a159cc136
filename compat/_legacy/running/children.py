"""Carries the chosen options into the fresh interpreters that a program starts.

A forked child inherits everything. One that `multiprocessing` spawns, or its fork server, is
started with `python -c`, so the options go at the front of that command. Any other finds them in
the environment, as `startup/sitecustomize.py` describes.
"""

import dataclasses
import json
import multiprocessing.spawn
import multiprocessing.util
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from compat._legacy.options import INHERITED, Options

_HOME = str(Path(__file__).absolute().parents[3])
_STARTUP = Path(__file__).absolute().with_name("startup")


def through_environment(options: Options) -> None:
    """Reaches every Python of this installation that starts below this process."""
    os.environ[INHERITED] = json.dumps(
        {
            "python": [os.path.realpath(sys.prefix), sys.version],
            "home": _HOME,
            "startup": str(_STARTUP / "sitecustomize.py"),
            "options": dataclasses.asdict(options),
        }
    )
    search = os.environ.get("PYTHONPATH")
    others = (
        [entry for entry in search.split(os.pathsep) if entry != str(_STARTUP)] if search else []
    )
    os.environ["PYTHONPATH"] = os.pathsep.join([str(_STARTUP), *others])


def through_multiprocessing(options: Options) -> None:
    # The working directory leads `sys.path` under `-c`, and may hold another `compat`.
    prelude = (
        f"import sys; sys.path.insert(0, {_HOME!r}); import compat; del sys.path[0]; "
        f"from compat._legacy.install import Options, redirect; redirect({options!r}); "
    )

    def with_prelude(words: Sequence[Any], start: str) -> list[Any]:
        return [prelude + w if isinstance(w, str) and w.startswith(start) else w for w in words]

    command_line = multiprocessing.spawn.get_command_line
    start_process = multiprocessing.util.spawnv_passfds

    def get_command_line(**settings: Any) -> list[str]:
        return with_prelude(command_line(**settings), "from multiprocessing.spawn ")

    def spawnv_passfds(path: Any, args: Any, passfds: Sequence[int]) -> int:
        for start in ("from multiprocessing.forkserver ", "import sys; from multiprocessing.fork"):
            args = with_prelude(args, start)
        return start_process(path, args, passfds)

    multiprocessing.spawn.get_command_line = get_command_line
    multiprocessing.util.spawnv_passfds = spawnv_passfds
