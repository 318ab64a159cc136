"""Processes that run one program after another, and are replaced when one crashes or hangs."""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from tests import programs

WORKER = Path(__file__).with_name("worker.py")
UNDER_COMPAT = WORKER.with_name("under_compat.py")
TIMEOUT_S = 180


class Runner:
    """Called with a program's source, returns its outcome. The process starts at the first call."""

    def __init__(self, name, command, **environment):
        self.name = name
        self._command = [*map(str, command)]
        self._environment = {**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3", **environment}
        if self._environment.get("TF_ENABLE_ONEDNN_OPTS") == "unset":
            del self._environment["TF_ENABLE_ONEDNN_OPTS"]
        self._process = None

    def __call__(self, source):
        if self._process is None:
            self._start()
        self._process.stdin.write(json.dumps(source) + "\n")
        self._process.stdin.flush()
        if line := self._read():
            return json.loads(line)
        return {"records": [], "error": "crash or hang", "message": self.close()}

    def close(self):
        """Ends the process, and returns its exit status and its last words."""
        process, self._process = self._process, None
        if process is None:
            return ""
        process.kill()
        process.communicate()
        with self._log:
            self._log.seek(0)
            last = self._log.read()[-1500:].decode(errors="replace")
        return f"exit status {process.returncode}\n{last}"

    def _start(self):
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            self._command,
            env=self._environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            encoding="utf-8",
        )
        version = self._read().strip()
        if not version.startswith('"1.15'):
            raise RuntimeError(
                f"{self._command[0]} did not start with TensorFlow 1.15 "
                f"(version: {version or 'none'}): {self.close()}"
            )

    def _read(self):
        watchdog = threading.Timer(TIMEOUT_S, self._process.kill)
        watchdog.start()
        try:
            return self._process.stdout.readline()
        finally:
            watchdog.cancel()


class Original(Runner):
    """Real TensorFlow 1.15. Its outcomes are kept on disk, so each program runs there once."""

    def __init__(self, python, folder):
        threads = {"TF_NUM_INTEROP_THREADS": "1", "TF_NUM_INTRAOP_THREADS": "1"}
        super().__init__("1.15", [python, WORKER], PYTHONPATH="", **threads)
        self._salt = WORKER.read_bytes()
        self._folder = folder
        self._folder.mkdir(parents=True, exist_ok=True)

    def __call__(self, source):
        kept = self._folder / hashlib.sha256(self._salt + source.encode()).hexdigest()
        if kept.exists():
            return json.loads(kept.read_text())
        outcome = super().__call__(source)
        if outcome.get("error") != "crash or hang":
            staged = kept.with_suffix(f".{os.getpid()}")
            staged.write_text(json.dumps(outcome))
            staged.replace(kept)
        return outcome


def ours(onednn):
    return _under_compat(f"oneDNN={onednn}", onednn)


def plain():
    """This install's own session, with neither Grappler nor oneDNN."""
    return _under_compat("the plain session", 0, "--plain")


def _under_compat(name, onednn, *arguments):
    command = [sys.executable, "-m", "compat", "run", "--api", 1, UNDER_COMPAT, *arguments]
    return Runner(name, command, TF_ENABLE_ONEDNN_OPTS=str(onednn), PYTHONPATH=str(programs.ROOT))
