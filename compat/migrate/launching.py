"""Starts `compat run` in another process."""

import sys
from pathlib import Path

import compat


def compat_run(api: int) -> list[str]:
    """Returns the start of a command that runs this very package, from any working directory."""
    home = str(Path(compat.__file__).resolve().parent.parent)
    start = (
        f"import sys; sys.path.insert(0, {home!r}); from compat.cli import main; "
        "del sys.path[0]; sys.exit(main())"
    )
    return [sys.executable, "-c", start, "run", "--api", str(api)]


def last_lines(text: str, count: int = 12) -> str:
    return "\n".join(line[:500] for line in text.strip().splitlines()[-count:])
