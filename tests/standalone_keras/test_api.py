"""`import keras` has the names, parameters and defaults of Keras 2.2.4."""

from pathlib import Path

from tests.programs import compat_run

HERE = Path(__file__).parent


def test_only_the_known_parameters_differ(tmp_path):
    done = compat_run(HERE / "api_gaps.py", HERE / "keras-api.tsv", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    known = (HERE / "known-gaps.txt").read_text(encoding="utf-8")
    assert done.stdout.splitlines() == known.splitlines()
