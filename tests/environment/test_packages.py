"""What is said of each environment, and which commands mend it."""

import re
import subprocess
import sys
import warnings

import pytest

from compat import cli
from compat._doctor import report
from compat._environment import packages
from tests.programs import ROOT, python

GOOD = {"tensorflow": "2.18.1", "tf-keras": "2.18.0", "keras": "3.10.0"}


@pytest.fixture
def environment(monkeypatch):
    """The installed distributions and their versions, for the test to change."""
    installed = dict(GOOD)

    def is_importable(module):
        return any(name.replace("-", "_").startswith(module) for name in installed)

    monkeypatch.setattr(packages, "version_of", installed.get)
    monkeypatch.setattr(packages, "is_importable", is_importable)
    monkeypatch.setattr(report.metadata, "requires", lambda name: ["numpy<2.1", "six; extra=='a'"])
    monkeypatch.setenv("TF_COMPAT_RUN", "0")
    packages.require.cache_clear()
    yield installed
    packages.require.cache_clear()


@pytest.fixture
def commands(monkeypatch):
    """What would have been run, without the Python."""
    asked = []

    def run(command):
        asked.append(" ".join(command[1:]))
        return subprocess.CompletedProcess(command, 0)

    monkeypatch.setattr(report.subprocess, "run", run)
    return asked


@pytest.mark.parametrize("version", ["2.16.1", "2.20.0rc0", "2.22.1", "2.17.0+nv24.7"])
def test_supported_versions_give_no_warning(environment, version):
    environment.update({"tensorflow": version, "tf-keras": version})
    assert packages.problems() == []


def test_all_that_is_unsupported_makes_one_warning(environment):
    environment.update({"tensorflow": "2.23.0", "keras": "3.3.3"})
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        packages.require()
        packages.require()

    (text,) = [str(warning.message) for warning in caught]
    assert "TensorFlow 2.23.0 is outside the supported versions, 2.16 to 2.22" in text
    assert "tf-keras 2.18.0 does not match" in text
    assert "Keras 3.3.3 is outside" in text


def test_first_run_without_tf_keras_prints_the_command(environment, capsys):
    environment.clear()
    environment["tensorflow-cpu"] = "2.19.1"
    with pytest.raises(SystemExit) as ended:
        cli.main(["run", "train.py"])

    assert ended.value.code == 1
    command = packages.pip_install(["--no-deps", "tf-keras==2.19.*"])
    assert capsys.readouterr().err.endswith(f"Run:\n    {packages.as_typed(command)}\n")


@pytest.mark.parametrize("module", ["train", "estimator", "callbacks", "runtime", "v1"])
def test_import_without_tensorflow_prints_the_command(module, tmp_path):
    done = python(
        "-S", "-c", f"import compat.{module}", cwd=tmp_path, paths=[_only_packaging(tmp_path)]
    )
    assert "TensorFlow is not installed. Run:" in done.stderr, done.stderr


def _only_packaging(folder):
    import packaging

    (folder / "packaging").symlink_to(packaging.__path__[0])
    return folder


@pytest.mark.parametrize(
    ("change", "installed"),
    [
        ({}, []),
        ({"tf-keras": None}, ["--no-deps tf-keras==2.18.*"]),
        ({"tf-keras": "2.22.0"}, ["--no-deps tf-keras==2.18.*"]),
        ({"keras": "3.3.3"}, ["keras>=3.8,<3.17"]),
        ({"numpy": "2.4.0"}, ["numpy<2.1"]),
        ({"tensorflow": "2.23.0", "tf-keras": "2.23.0"}, []),
        ({"tensorflow": None}, ["tensorflow>=2.16,<2.23 tf-keras>=2.16,<2.23 keras>=3.8,<3.17"]),
    ],
)
def test_doctor_installs_all_but_another_tensorflow(environment, commands, change, installed):
    environment.update(change)
    for name in [name for name, version in change.items() if version is None]:
        del environment[name]
    cli.main(["doctor", "--install"])

    assert [c.removeprefix("-m pip install ") for c in commands if "-m pip" in c] == installed


def test_legacy_libraries_are_chosen_to_suit_the_installed_tensorflow(
    environment, commands, monkeypatch
):
    needs = {"tf-compat": ["tqdm", "numpy<2.4; extra == 'legacy'", "mypy; extra == 'dev'"]}
    monkeypatch.setattr(report.metadata, "requires", needs.get)
    cli.main(["doctor", "--legacy"])

    assert [c for c in commands if "pip" in c] == ["-m pip install numpy<2.4 tensorflow==2.18.1"]


def test_doctor_alone_installs_nothing_and_fails_on_two_tensorflows(environment, commands, capsys):
    environment.update({"tensorflow-cpu": "2.18.1", "tf-keras": "2.17.0"})

    assert cli.main(["doctor"]) == 1
    assert "tensorflow and tensorflow-cpu overwrite each other" in capsys.readouterr().out
    assert not any("pip" in command for command in commands)


def test_doctor_trains_on_this_machine(tmp_path):
    done = python("-m", "compat", "doctor", cwd=tmp_path)

    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("ok, loss 1.000 to 0.100 in 5 steps") >= 2
    assert re.search(
        rf"^Python +{sys.version_info.major}\.{sys.version_info.minor}", done.stdout, re.M
    )


def test_every_statement_of_the_versions_agrees():
    project, page, oldest = (
        (ROOT / name).read_text(encoding="utf-8")
        for name in ("pyproject.toml", "docs/install.md", ".ci/oldest.txt")
    )
    ranges = {"tensorflow": packages.TENSORFLOW, "tf-keras": packages.TENSORFLOW}
    for name, supported in {**ranges, "keras": packages.KERAS}.items():
        stated = set(re.findall(rf'"{name}(?:\[and-cuda\])?(>=[^"]*)"', project))
        assert stated == {supported.requirement("")}
        assert f"| {supported}" in page
        assert "\n{}=={}.{}.*".format(name, *supported.first) in oldest
    assert f"| {packages.PYTHON} |" in page
