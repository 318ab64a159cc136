"""Times programs that take turns on the machine, so that a drift in its speed hits them alike.

Each runs for a tenth of a second while the others are stopped. Disks and clocks go on meanwhile, so
time spent waiting for either is measured wrongly. Unix only.
"""

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import tempfile
import time

TURN_SECS = 0.1


class Runner:
    """A program whose only output is a JSON line, at its end, with the `seconds` that it took."""

    def __init__(self, stack: contextlib.ExitStack, command: list[str], settings: dict[str, str]):
        self.log = stack.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        quiet = {"TF_CPP_MIN_LOG_LEVEL": "3", "CUDA_VISIBLE_DEVICES": "-1", "PYTHONUNBUFFERED": "1"}
        self.process = stack.enter_context(
            subprocess.Popen(
                command,
                env={**os.environ, **quiet, **settings},
                stdout=subprocess.PIPE,
                stderr=self.log,
            )
        )
        stack.callback(self.process.send_signal, signal.SIGCONT)
        self.process.send_signal(signal.SIGSTOP)
        self.turns: list[tuple[float, float]] = []
        self.seconds: float | None = None

    def take_turn(self) -> None:
        began = time.perf_counter()
        self.process.send_signal(signal.SIGCONT)
        ready, _, _ = select.select([self.process.stdout], [], [], TURN_SECS)
        line = self.process.stdout.readline() if ready else None
        self.process.send_signal(signal.SIGSTOP)
        now = time.perf_counter()
        self.turns.append((began, now))
        if line == b"":
            self.log.seek(0)
            sys.exit(f"{' '.join(self.process.args)} failed:\n{self.log.read()[-2000:]}")
        if line:
            start = now - json.loads(line)["seconds"]
            self.seconds = sum(max(0, end - max(begin, start)) for begin, end in self.turns)


def seconds_in_turns(programs: list[tuple[list[str], dict[str, str]]]) -> list[float]:
    """Each program's own time. A program is a command and its environment variables."""
    with contextlib.ExitStack() as stack:
        runners = [Runner(stack, *one) for one in programs]
        while waiting := [runner for runner in runners if runner.seconds is None]:
            for runner in waiting:
                runner.take_turn()
        return [runner.seconds for runner in runners]
