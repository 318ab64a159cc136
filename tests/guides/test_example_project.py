"""The example's README, followed step by step. `verify` is left out: it needs TensorFlow 1.15."""

import re
import runpy
import shutil

import keras

from compat import cli
from tests.programs import ROOT, differences, python

EXAMPLE = ROOT / "examples" / "migration"


def test_check_run_rewrite_and_port_agree(tmp_path, monkeypatch, capsys):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    expected = re.findall(r"```text\n(.*)\n```", (EXAMPLE / "README.md").read_text())

    def last_line(*args):
        done = python(*args, cwd=tmp_path)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.splitlines()[-1:]

    last_line("-m", "compat", "check", "train.py")
    assert not differences(expected, last_line("-m", "compat", "run", "train.py"))
    last_line("-m", "compat", "rewrite", "--write", "train.py")
    assert not differences(expected, last_line("train.py"))

    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (command,) = re.findall(r"`tf-compat (port .*?)`", (EXAMPLE / "README.md").read_text())
    assert cli.main(command.split()) == 0
    runpy.run_path("keras_port.py")
    assert not differences(expected, capsys.readouterr().out.splitlines()[-1:])
    assert keras.saving.load_model("classifier.keras").optimizer.iterations.numpy() == 30
