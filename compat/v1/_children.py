"""Carries the chosen options into the fresh interpreters that `multiprocessing` starts.

A forked child inherits everything. A spawned child, or a fork server, is started with `python -c`,
so the redirection goes at the front of that command, ahead of any import of the program.
"""

import multiprocessing.spawn
import multiprocessing.util
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from compat.v1._options import Options


def inherit(options: Options) -> None:
    home = str(Path(__file__).absolute().parents[2])
    # The working directory leads `sys.path` under `-c`, and may hold another `compat`.
    prelude = (
        f"import sys; sys.path.insert(0, {home!r}); import compat; del sys.path[0]; "
        f"from compat.v1._install import Options, redirect; redirect({options!r}); "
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
