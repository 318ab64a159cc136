"""The rest of these namespaces is pinned to recordings, in `tests/cases/sequence`."""

from pathlib import Path

from tests import programs

PROGRAM = Path(__file__).with_name("beyond_the_original.py")


def test_every_scenario_holds(tmp_path):
    done = programs.compat_run(PROGRAM, cwd=tmp_path)

    assert done.returncode == 0, done.stderr[-3000:]
    assert len(done.stdout.split()) == PROGRAM.read_text(encoding="utf-8").count("@scenario")
