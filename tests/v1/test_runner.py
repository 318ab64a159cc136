"""`compat run` does what `python` does. These programs never load TensorFlow, and so are quick."""

import signal
import zipfile

import pytest

import compat
from tests.programs import ROOT, compat_run, python

DESCRIBE = """\
import atexit, pickle, sys
class Local: pass
print(sys.argv, sys.path[0], __name__, __package__, __spec__ and __spec__.name)
print(globals().get("__file__"), sorted(globals()), "tensorflow" in sys.modules)
atexit.register(lambda: print(type(pickle.loads(pickle.dumps(Local())))))
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "pkg").mkdir()
    for name in ("script.py", "pkg/tool.py", "pkg/__main__.py"):
        (tmp_path / name).write_text(DESCRIBE)
    (tmp_path / "link.py").symlink_to("pkg/tool.py")
    with zipfile.ZipFile(tmp_path / "app.zip", "w") as archive:
        archive.writestr("__main__.py", DESCRIBE)
    return tmp_path


def assert_like_python(*words, cwd, stdin=""):
    want, got = (run(*words, cwd=cwd, stdin=stdin) for run in (python, compat_run))
    assert (got.returncode, got.stdout, got.stderr) == (want.returncode, want.stdout, want.stderr)
    return got


@pytest.mark.parametrize(
    "words",
    [
        ["script.py", "--api", "2", "--", "-m", "--help", ""],
        ["--", "script.py", "--"],
        ["./pkg/tool.py"],
        ["link.py"],
        ["pkg", "x"],
        ["app.zip", "x"],
        ["-m", "pkg.tool", "-h"],
        ["-mpkg", "x"],
        ["-c", DESCRIBE, "x"],
        ["-", "x"],
    ],
    ids=lambda words: " ".join(words)[:24],
)
def test_program_sees_what_python_shows_it(project, words):
    assert assert_like_python(*words, cwd=project, stdin=DESCRIBE).returncode == 0


@pytest.mark.parametrize(
    ("source", "status"),
    [
        (b"import sys; sys.exit(7)", 7),
        (b"raise SystemExit('why')", 1),
        (b"def f():\n    1 / 0\ntry:\n    f()\nfinally:\n    {}['key']", 1),
        (b"import helper", 1),
        (b"import no_such_module", 1),
        (b"def broken(:", 1),
        (b"raise KeyboardInterrupt", -signal.SIGINT),
        (b"import sys\nsys.excepthook = lambda k, e, t: print(t.tb_lineno, t.tb_next)\n1 / 0", 1),
        (b"\xef\xbb\xbfprint('\xc3\xa9')\r\n", 0),
        (b"# coding: latin-1\nprint('\xe9')", 0),
    ],
)
def test_program_ends_as_under_python(tmp_path, source, status):
    (tmp_path / "script.py").write_bytes(source)
    (tmp_path / "helper.py").write_text("raise ValueError('in helper')")
    assert assert_like_python("script.py", cwd=tmp_path).returncode == status


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ([], 2, "name the program to run"),
        (["-m"], 2, "name the program to run"),
        (["--api", "3", "x.py"], 2, "invalid choice"),
        (["--fast", "x.py"], 2, "unrecognized arguments: --fast"),
        (["absent.py"], 2, "can't open file"),
        (["-m", "absent"], 1, "No module named absent"),
    ],
)
def test_misuse_is_explained(tmp_path, words, status, message):
    done = python("-m", "compat", "run", *words, cwd=tmp_path)
    assert done.returncode == status
    assert message in done.stderr and "Traceback" not in done.stderr


def test_module_named_compat_beside_the_script_is_pointed_out(tmp_path):
    (tmp_path / "src").mkdir()
    for name in ("compat.py", "script.py"):
        (tmp_path / "src" / name).touch()
    assert "Rename" in compat_run("src/script.py", cwd=tmp_path).stderr


def test_help_and_tables_load_no_tensorflow(tmp_path):
    code = (
        "import sys, compat, compat.cli\n"
        "from compat._legacy.tables import modules\n"
        "assert 'tensorflow.contrib' in modules()\n"
        "try: compat.cli.main(['--help'])\n"
        "finally: print(sorted({'tensorflow', 'numpy'} & set(sys.modules)))"
    )
    done = python("-c", code, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "usage: tf-compat" in done.stdout and done.stdout.endswith("[]\n")


def test_version_is_the_distributions():
    assert f'version = "{compat.__version__}"' in (ROOT / "pyproject.toml").read_text()


def test_install_refuses_an_unknown_api():
    with pytest.raises(ValueError, match="api must be 1"):
        compat.install(api=3)
