"""The notebook runs in a real kernel, but for the cells that install this checkout."""

import re

import nbclient
import nbformat

from tests.programs import ROOT


def test_notebook_trains_runs_a_script_and_ports(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    for variable in ("TMPDIR", "IPYTHONDIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    notebook = nbformat.read(ROOT / "examples" / "notebook.ipynb", as_version=4)
    nbformat.validate(notebook)

    nbclient.execute(notebook, cwd=tmp_path, skip_cells_with_tag="install", timeout=600)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    printed = "".join(output.text for output in outputs if output.get("name") == "stdout")
    accuracies = dict(re.findall(r"^(\w+) accuracy ([\d.]+)$", printed, re.M))
    assert "1.15.5" in printed
    assert float(accuracies["session"]) > 0.9 and float(accuracies["estimator"]) > 0.9
    assert "the script says 42.0" in printed
    assert 'layers.Dense(2, name="logits")' in printed
    assert (tmp_path / "ported" / "model.weights.h5").exists()
