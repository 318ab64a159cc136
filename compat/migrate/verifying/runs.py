"""Runs the program under the tracer, each time in a fresh copy of the working directory."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from compat.migrate import sources
from compat.migrate.findings import UsageError
from compat.migrate.verifying.traces import Trace

MAX_COPIED_BYTES = 500 * 2**20
MAX_COPIED_FILES = 20_000
TIMED_OUT = "ran past --timeout"

_TRACER = Path(__file__).with_name("tracer")
_OUTPUT_BYTES = 20_000


class Bench:
    """A scratch folder, in which every run gets the same files at the same paths.

    `copied` is false if the working directory was too large to copy.
    """

    def __init__(
        self, root: Path, program: Sequence[str], copy: Sequence[str] | None, timeout: float | None
    ) -> None:
        self.root = root = root.resolve()
        self._timeout = timeout
        self._work, self._weights = root / "side" / "work", root / "weights"
        self._weights.mkdir()
        self._runs = 0
        files = _named_files(copy) if copy else _within_limits(_files_under(Path(), root))
        self.copied = files is not None
        self._files = files or []
        self._program = list(program)
        if program[0] != "-m":
            script = Path(os.path.abspath(program[0]))
            inside = script.is_relative_to(Path.cwd())
            # The copy, since programs write beside `__file__` too.
            use_copy = not copy and inside and script.relative_to(Path.cwd()) in self._files
            self._program[0] = str(script.relative_to(Path.cwd()) if use_copy else script)

    def run(self, python: Sequence[str]) -> Trace:
        """The first run's initial weights are given to every later one."""
        self._runs += 1
        folder = self.root / f"trace-{self._runs}"
        temporary = self._work.with_name("tmp")
        for new in (folder, self._work, temporary):
            new.mkdir(parents=True)
        self._copy_files()
        settings = folder / "settings.json"
        settings.write_text(json.dumps({"trace": str(folder), "weights": str(self._weights)}))
        command = [*python, str(_TRACER), str(settings), *self._program]
        with open(folder / "output.txt", "w+b") as output:
            failure = self._finish(command, self._environment(temporary), output.fileno())
            output.seek(max(os.fstat(output.fileno()).st_size - _OUTPUT_BYTES, 0))
            text = output.read().decode(errors="replace")
        (self._weights / "complete").touch()
        self._work.parent.rename(folder / "left")
        shutil.rmtree(folder / "left", ignore_errors=True)
        return Trace(folder, failure, text)

    def _copy_files(self) -> None:
        for path in self._files:
            target = self._work / path
            try:
                (target if path.is_dir() else target.parent).mkdir(parents=True, exist_ok=True)
                if not path.is_dir():
                    shutil.copy(path, target)
            except OSError as error:
                advice = "Name what the program needs with --copy."
                raise UsageError(f"Cannot copy {path}: {error.strerror}. {advice}") from None

    def _environment(self, temporary: Path) -> dict[str, str]:
        search = [os.path.abspath(p) for p in os.getenv("PYTHONPATH", "").split(os.pathsep) if p]
        if self._program[0] == "-m":
            search.append(os.getcwd())
        return {
            "PYTHONHASHSEED": "0",
            **os.environ,
            "PWD": str(self._work),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONIOENCODING": "utf-8",
            "PYTHONPATH": os.pathsep.join(search),
            "PYTHONUNBUFFERED": "1",
            "TMPDIR": str(temporary),
        }

    def _finish(self, command: list[str], environment: dict[str, str], output: int) -> str:
        process = subprocess.Popen(
            command,
            cwd=self._work,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            status = process.wait(self._timeout)
        except subprocess.TimeoutExpired:
            return TIMED_OUT
        finally:
            if hasattr(os, "killpg"):  # Its children too, which would outlive their folder.
                with contextlib.suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.wait()
        if status < 0:
            return f"was killed by signal {-status}"
        return f"ended with exit status {status}" if status else ""


def _files_under(folder: Path, scratch: Path | None = None) -> Iterator[Path]:
    """Yields folders and files. Links are followed, so that no run writes through one."""
    for parent, folders, files in os.walk(folder, followlinks=True):
        here = Path(parent)
        above = {place.resolve() for place in (here, *here.parents)} | {scratch}
        inner = (here / name for name in sorted(folders))
        folders[:] = [f.name for f in inner if not (sources.is_foreign(f) or f.resolve() in above)]
        yield here
        yield from (here / name for name in sorted(files) if os.path.isfile(here / name))


def _within_limits(paths: Iterator[Path]) -> list[Path] | None:
    found, size = [], 0
    for path in paths:
        found.append(path)
        size += path.stat().st_size
        if size > MAX_COPIED_BYTES or len(found) > MAX_COPIED_FILES:
            return None
    return found


def _named_files(names: Sequence[str]) -> list[Path]:
    found: list[Path] = []
    for name in names:
        path = Path(os.path.relpath(name))
        if not path.exists() or path.parts[:1] == ("..",):
            raise UsageError(f"--copy needs something in the working directory, but got {name}.")
        found += _files_under(path) if path.is_dir() else [path]
    return found
