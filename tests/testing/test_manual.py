import re

import pytest

from tests.programs import ROOT

EXAMPLES = re.findall(r"```python\n(.*?)```", (ROOT / "docs/testing.md").read_text(), re.S)


@pytest.mark.parametrize("code", EXAMPLES, ids=["assert_runs_match", "check_hook"])
def test_example_in_the_manual_passes(code, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    names = {}
    exec(code, names)
    (example,) = [value for name, value in names.items() if name.startswith("test_")]
    example()
