import re

from tests.programs import ROOT


def test_example_in_the_manual_runs(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/tf2-model-fn.md").read_text(), re.S)
    names = {}

    exec(code, names)

    assert names["model"].get_variable_value("global_step") == 100
