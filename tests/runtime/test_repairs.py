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


ONE_IMAGE = """
import tensorflow as tf

for batch in (None, 1):
    x, w = tf.placeholder(tf.float32, [batch, 3, 3, 8]), tf.Variable(tf.ones([3, 3, 8, 8]))
    y = tf.nn.conv2d(x, w, 1, "VALID")
    with tf.Session() as session:
        session.run(w.initializer)
        print("result", session.run(y, {x: [[[[0.5] * 8] * 3] * 3]}).tolist())
"""


def test_one_image_does_not_get_onednns_reference_convolution(tmp_path):
    (tmp_path / "one.py").write_text(ONE_IMAGE)
    env = {"TF_ENABLE_ONEDNN_OPTS": "1", "ONEDNN_VERBOSE": "1"}
    printed = programs.compat_run("one.py", cwd=tmp_path, env=env).stdout

    assert printed.count(f"result {[[[[36.0] * 8]]]}") == 2
    assert "convolution,ref" not in printed
