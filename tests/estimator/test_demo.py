import re

from tests import programs


def test_demo_learns_and_exports(tmp_path):
    done = programs.compat_run(programs.ROOT / "examples/legacy_estimator.py", cwd=tmp_path)

    assert done.returncode == 0, done.stderr
    assert float(re.search(r"step 600: .* accuracy (\S+)", done.stdout)[1]) > 0.98
    assert "exported: ['saved_model.pb', 'variables']" in done.stdout
