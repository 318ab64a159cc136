"""Takes the programs out of the guides, and runs them.

A program is a block fenced as `python before`, `python after` or `python paddle`. It must print the
next block that is fenced as `text output`. The programs of one guide share a working directory.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.programs import ROOT, TIMEOUT_S, differences

GUIDES = ROOT / "migration_guides"
BLOCK = re.compile(r"^```(python|text) ?(\w*)\n(.*?)^```$", re.S | re.M)


class Program(NamedTuple):
    guide: str
    line: int
    side: str
    code: str
    output: str

    def __str__(self):
        return f"{self.guide}:{self.line}"

    def differences(self, printed):
        return differences(self.output.splitlines(), printed.splitlines())


def programs():
    for path in sorted(GUIDES.glob("*.md")):
        text, waiting = path.read_text(encoding="utf-8"), []
        for block in BLOCK.finditer(text):
            language, side, body = block.groups()
            if language == "python":
                assert side in ("before", "after", "paddle"), f"{path} has a program of no side"
                waiting.append((path.name, text.count("\n", 0, block.start()) + 1, side, body))
            elif side == "output":
                yield from (Program(*program, body) for program in waiting)
                waiting = []
        assert not waiting, f"{path} does not say what its last program prints"


def run(side, command, work):
    """Returns what each program of one side prints under the interpreter `command`."""
    chosen = [program for program in programs() if program.side == side]
    # Devices are set up before the first op, and compat.v1 ends eager execution for good.
    chosen.sort(key=lambda program: ("compat.v1" in program.code, "/cpu:1" not in program.code))
    jobs = [(str(work / program.guide), program.code) for program in chosen]
    for folder, _ in jobs:
        Path(folder).mkdir(exist_ok=True)
    result = work / f"{side}.json"
    done = subprocess.run(
        [*command, Path(__file__).with_name("runner.py"), side, result],
        input=json.dumps(jobs),
        env={**os.environ, "PYTHONPATH": str(ROOT), "TMPDIR": str(work)},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_S,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return dict(zip(chosen, json.loads(result.read_text())))


def main(side, *command):
    with tempfile.TemporaryDirectory() as work:
        printed = run(side, command, Path(work))
    found = {program: program.differences(text) for program, text in printed.items()}
    for program, lines in found.items():
        print(program, "differs:" if lines else "agrees", *(f"\n  {line}" for line in lines))
    return any(found.values())


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
