"""A Python that the program starts takes over the options of `run`."""

import os
import shlex
import site
import sys
import venv

import pytest

from tests.programs import ROOT, compat_run

STARTUP = ROOT / "compat" / "_legacy" / "running" / "startup"
WORKER = "import collections; print(hasattr(collections, 'Iterable'))"
PYTHON = shlex.quote(sys.executable)


def from_shell(command, *options, cwd, **settings):
    (cwd / "worker.py").write_text(WORKER)
    source = f"import subprocess; subprocess.run({command!r}, shell=True)"
    return compat_run(*options, "-c", source, cwd=cwd, **settings)


@pytest.mark.parametrize(
    ("options", "command", "printed"),
    [
        ([], f"{PYTHON} worker.py", "True"),
        ([], f"{PYTHON} -u -m worker", "True"),
        ([], f"{PYTHON} -c 'import os, sys; os.system(sys.executable + \" worker.py\")'", "True"),
        ([], f"TF_COMPAT_RUN=0 {PYTHON} worker.py", "False"),
        (["--no-inherit"], f"{PYTHON} worker.py", "False"),
        (["--no-removed-names"], f"{PYTHON} worker.py", "False"),
        ([], f"{PYTHON} -m compat run --api 2 --no-removed-names worker.py", "False"),
    ],
)
def test_child_inherits_unless_told_otherwise(tmp_path, options, command, printed):
    done = from_shell(command, *options, cwd=tmp_path)
    assert (done.stdout, done.stderr) == (f"{printed}\n", "")


def test_child_gets_the_old_tensorflow_and_a_hint(tmp_path):
    code = "import tensorflow as tf; print(tf.__version__, tf.executing_eagerly()); xrange"
    done = from_shell(f"{PYTHON} -c {shlex.quote(code)}", cwd=tmp_path)
    assert done.stdout == "1.15.5 False\n"
    assert done.stderr.count("tf-compat: This is Python 2 code") == 1


def test_another_python_is_left_alone_and_keeps_its_sitecustomize(tmp_path):
    venv.create(tmp_path / "other", symlinks=True)
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "sitecustomize.py").write_text("print('own')")
    code = "import sys; print('compat' in sys.modules, any('startup' in p for p in sys.path))"
    command = f"other/bin/python -c {shlex.quote(code)}"
    done = from_shell(command, cwd=tmp_path, paths=[tmp_path / "own"])
    assert (sorted(done.stdout.splitlines()), done.stderr) == (["False False", "own", "own"], "")


def test_installed_hook_outlasts_a_script_that_overwrites_pythonpath(tmp_path, monkeypatch):
    venv.create(tmp_path / "env", symlinks=True)
    (packages,) = tmp_path.glob("env/lib/python*/site-packages")
    (packages / "tf_compat.pth").write_bytes((STARTUP / "tf_compat.pth").read_bytes())
    (packages / "rest.pth").write_text(os.linesep.join(site.getsitepackages()))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "env" / "bin" / "python"))
    done = from_shell("PYTHONPATH=. env/bin/python worker.py", cwd=tmp_path)
    assert (done.stdout, done.stderr) == ("True\n", "")
