"""Runs legacy programs in a subprocess and compares what they print with a recording.

A case is `NAME.py` beside `NAME.out`, which holds what the original TensorFlow printed. Its header
gives `# api: 1|2` and, optionally, `# needs: PACKAGE==VERSION`. `NAME.data/` is copied into the
working directory first. Decimal numbers match within 0.1 %, everything else exactly.
"""

import difflib
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parent.parent
CASES = ROOT / "tests" / "cases"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "compat-cases"
NUMBER = re.compile(r"(?<![\w.])(-?\d+\.?\d*(?:e[-+]?\d+)?)(?![\w.])")
TIMEOUT_S = 300


def python(*args, cwd, paths=(), env=None, stdin=""):
    """Runs `python ARGS` with this checkout and `paths` importable, and captures its output."""
    env = {**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3", **(env or {})}
    search = [*map(str, paths), str(ROOT), env.get("PYTHONPATH")]
    env["PYTHONPATH"] = os.pathsep.join(filter(None, search))
    return subprocess.run(
        [sys.executable, *map(str, args)],
        cwd=cwd,
        env=env,
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=TIMEOUT_S,
    )


def compat_run(*args, cwd, api=1, **options):
    """Runs `python -m compat run --api API ARGS`."""
    return python("-m", "compat", "run", "--api", api, *args, cwd=cwd, **options)


def recorded_cases():
    return sorted(case for case in CASES.rglob("*.py") if case.with_suffix(".out").exists())


def header(case, key):
    lines = re.findall(rf"^# {key}:(.*)$", case.read_text(encoding="utf-8"), re.M)
    return " ".join(lines).split()


def installed(requirement):
    """Returns a cached folder that holds `requirement` without its dependencies."""
    folder = CACHE / f"{requirement}-{sys.implementation.cache_tag}"
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as staging:
            target = Path(staging, "packages")
            pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile"]
            subprocess.run([*pip, "--target", str(target), requirement], check=True)
            try:
                target.rename(folder)
            except OSError:
                if not folder.exists():  # Otherwise another test worker got there first.
                    raise
    return folder


def _skip_unless_numpy_suits(paths):
    have = metadata.version("numpy")
    for library in metadata.distributions(path=list(map(str, paths))):
        for needed in map(Requirement, library.requires or ()):
            if needed.name == "numpy" and not needed.marker and have not in needed.specifier:
                pytest.skip(f"{library.name} {library.version} needs {needed}")


def _same_number(want, got):
    if want.lstrip("-").isdigit() and got.lstrip("-").isdigit():
        return int(want) == int(got)
    return math.isclose(float(want), float(got), rel_tol=1e-3, abs_tol=1e-5)


def _same_line(want, got):
    wants, gots = NUMBER.split(want), NUMBER.split(got)
    return wants[::2] == gots[::2] and all(map(_same_number, wants[1::2], gots[1::2]))


def differences(want, got):
    """Lists the lines that differ, `- ` before expected ones and `+ ` before printed ones."""
    shapes = [[NUMBER.sub("#", line) for line in lines] for lines in (want, got)]
    found = []
    matcher = difflib.SequenceMatcher(None, *shapes, autojunk=False)
    for tag, i, i_end, j, j_end in matcher.get_opcodes():
        if tag != "equal":
            found += [f"- {line}" for line in want[i:i_end]]
            found += [f"+ {line}" for line in got[j:j_end]]
            continue
        for wanted, printed in zip(want[i:i_end], got[j:j_end]):
            if not _same_line(wanted, printed):
                found += [f"- {wanted}", f"+ {printed}"]
    return found


def assert_matches_recording(case, work):
    """Runs `case` in the empty folder `work`."""
    data = case.with_suffix(".data")
    if data.is_dir():
        shutil.copytree(data, work, dirs_exist_ok=True, copy_function=shutil.copyfile)
    paths = [installed(requirement) for requirement in header(case, "needs")]
    _skip_unless_numpy_suits(paths)
    done = compat_run(case, api=header(case, "api")[0], cwd=work, paths=paths)
    want = case.with_suffix(".out").read_text(encoding="utf-8").splitlines()
    found = differences(want, done.stdout.splitlines())
    report = "\n".join([*found[:40], f"exit status {done.returncode}", done.stderr[-3000:]])
    assert done.returncode == 0 and not found, report
