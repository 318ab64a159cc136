"""What `run` adds to standard error, and what it keeps out."""

import numpy as np
import pytest

from compat._legacy.options import Options
from compat._legacy.running.hints import hint
from tests.programs import compat_run

NOISY = """\
import os, warnings
del os.environ["TF_CPP_MIN_LOG_LEVEL"]
import tensorflow as tf
cell = tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.GRUCell(2)])
outputs, _ = tf.nn.dynamic_rnn(cell, tf.layers.dense(tf.ones([1, 2, 3]), 2), dtype=tf.float32)
with tf.Session() as session:
    session.run(tf.initialize_all_variables())
    session.run(tf.Print(tf.to_float(outputs), [7], "printed"))
tf.keras.optimizers.Adam(lr=0.1)
tf.logging.warning("my option is deprecated")
warnings.warn("mine")
"""


def test_clean_run_shows_only_the_programs_own_messages(tmp_path):
    done = compat_run("-c", NOISY, cwd=tmp_path, env={"TF_ENABLE_ONEDNN_OPTS": "1"})
    assert [line for line in done.stderr.splitlines() if not line.startswith(" ")] == [
        "printed[7]",
        "WARNING:tensorflow:my option is deprecated",
        "<string>:11: UserWarning: mine",
    ]


def test_notices_can_be_had(tmp_path):
    done = compat_run("--no-quiet", "-c", NOISY, cwd=tmp_path)
    assert "`tf.layers.dense` is deprecated" in done.stderr
    assert "to_float (from" in done.stderr


def test_hint_is_one_line_after_the_traceback(tmp_path):
    done = compat_run("-c", "import cPickle", cwd=tmp_path)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-2:] == [
        "ModuleNotFoundError: No module named 'cPickle'",
        "tf-compat: Only Python 2 had cPickle. Use pickle.",
    ]


def since(version, source, advice):
    is_older = np.lib.NumpyVersion(np.__version__) < version
    return pytest.param(source, advice, marks=pytest.mark.skipif(is_older, reason="allowed here"))


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        since("2.4.0", "float(np.ones(1))", "numpy<2.4"),
        since("2.4.0", "np.ones(2)[0] = np.ones(1)", "numpy<2.4"),
        since("2.4.0", "'%f' % np.ones(1)", "numpy<2.4"),
        since("2.0.0", "np.ones(1, np.uint8) * 256", "astype"),
        since("1.24.0", "np.add([[1], [1, 2]], 1)", "dtype=object"),
        ("np.ones(4)[4 / 2]", "//"),
        ("np.zeros(4 / 2)", "//"),
        ("print 'two'", "Python 2"),
        ("{}.iteritems()", "Python 2"),
        ("'tensorflow'.decode('utf8')", "h5py 3"),
        ("import yaml; yaml.full_load('!!python/object:argparse.Namespace {}')", "UnsafeLoader"),
        ("1 / 0", None),
        ("import no_such_module", None),
    ],
)
def test_real_errors_get_their_hint(source, advice):
    with pytest.raises(Exception) as caught:
        exec(source, {"np": np})
    found = hint(caught.value, Options(1))
    assert advice in found if advice else found is None
