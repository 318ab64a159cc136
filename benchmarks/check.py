"""Times `compat check` and `compat rewrite` on a project of 100,000 lines.

Run it with `python benchmarks/check.py`. The project is made of copies of the TensorFlow 1
programs in `tests/cases`. Each time is that of a whole command, from the interpreter's start.
"""

from __future__ import annotations

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LINES = 100_000
ROUNDS = 3
CASES = Path(__file__).resolve().parent.parent / "tests" / "cases"


def build(folder: Path) -> int:
    texts = [path.read_text(encoding="utf-8") for path in sorted(CASES.glob("*/*.py"))]
    lines = 0
    for number, text in enumerate(itertools.cycle(t for t in texts if "# api: 1" in t)):
        (folder / f"program_{number}.py").write_text(text, encoding="utf-8")
        lines += text.count("\n")
        if lines >= LINES:
            break
    return lines


def timed(words: list[str]) -> tuple[float, float]:
    """Returns the seconds that passed, and those that the command spent on a processor."""
    before, start = os.times(), time.perf_counter()
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True)
    wall, after = time.perf_counter() - start, os.times()
    if done.returncode > 1 or "Traceback" in done.stderr:
        sys.exit(done.stderr)
    return wall, sum(after[2:4]) - sum(before[2:4])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        print(f"{build(Path(folder)):,} lines; medians of {ROUNDS} rounds")
        commands = {
            "compat check": ["-m", "compat", "check", folder],
            "compat rewrite": ["-m", "compat", "rewrite", folder],
            "import tensorflow": ["-c", "import tensorflow"],
        }
        rounds = [[timed(words) for words in commands.values()] for _ in range(ROUNDS)]
    for name, times in zip(commands, zip(*rounds)):
        wall, processor = map(statistics.median, zip(*times))
        print(f"{name:<18} {wall:5.1f} s  ({processor:.1f} s of CPU)")


if __name__ == "__main__":
    main()
