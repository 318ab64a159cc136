import re
import runpy

import pytest

from tests.programs import ROOT

LAST_LINES = {
    "hook_under_keras": r"step 6: loss [\d.]+, gradient norm [\d.]+",
    "hook_under_model": r"step 6: mean activation -?[\d.]+",
    "keras_as_hook": r"epoch 2: loss [\d.]+ at rate 0.0167",
    "keras_under_model": r"epoch \d\d?: val_loss [\d.]+",
    "paddle_as_hook": r"step 4/4 - loss: [\d.e-]+ - \d+ms/step",
    "paddle_under_keras": r"epoch 2: saved, with the last batch's loss at [\d.]+",
}


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/adapters/*.py")), ids=lambda p: p.stem)
def test_example_runs(path, capsys):
    runpy.run_path(str(path), run_name="__main__")

    assert re.fullmatch(LAST_LINES[path.stem], capsys.readouterr().out.splitlines()[-1])


def test_example_in_the_manual_runs(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/callbacks.md").read_text(), re.S)
    names = {}

    exec(code, names)

    assert names["model"].evaluate((names["x"], names["y"]), 320, verbose=0)["acc"] > 0.9
