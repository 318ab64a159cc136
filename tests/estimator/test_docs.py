import re

import pytest

from tests.programs import ROOT


@pytest.mark.parametrize("page", ["estimator.md", "tf2-model-fn.md"])
def test_example_in_the_manual_runs(page, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
    names = {}

    exec(code, names)

    assert names["model"].get_variable_value("global_step") == 100
