"""The recorded cases of wrong rewrites pass whichever way this machine has oneDNN by default."""

import pytest

from tests import programs

CASES = sorted((programs.CASES / "repairs").glob("*.py"))
RUN_EACH = """
import runpy, sys
import tensorflow as tf

for case in sys.argv[1:]:
    with tf.Graph().as_default():
        runpy.run_path(case)
"""
FLOOR = """
import tensorflow as tf

with tf.Graph().as_default(), tf.compat.v1.Session() as session:
    x = tf.compat.v1.placeholder(tf.float32)
    print(*session.run([tf.maximum(0.5, x), tf.sign(x)], {x: float("nan")}))
"""


@pytest.mark.parametrize("onednn", ["0", "1"])
def test_cases_print_their_recordings(onednn, tmp_path):
    (tmp_path / "each.py").write_text(RUN_EACH)
    env = {"TF_ENABLE_ONEDNN_OPTS": onednn}
    done = programs.compat_run("each.py", *CASES, cwd=tmp_path, env=env)

    want = "".join(case.with_suffix(".out").read_text() for case in CASES)
    assert done.returncode == 0, done.stderr[-3000:]
    assert want and programs.differences(want.splitlines(), done.stdout.splitlines()) == []


def test_a_tf2_program_keeps_the_nan_rules_of_its_time(tmp_path):
    (tmp_path / "floor.py").write_text(FLOOR)
    assert programs.compat_run("floor.py", cwd=tmp_path, api=2).stdout == "nan nan\n"
