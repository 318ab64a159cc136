"""`gpu_options` belong to a process, so each program has its own."""

import pytest

from tests import programs
from tests.gpu.support import needs_counters

pytestmark = [pytest.mark.gpu, needs_counters]

REPORT = """
from tests.gpu import simulator
print(len(tf.config.list_logical_devices("GPU")), simulator.counter("reserved_bytes") >> 20)
"""

GRAPH_FIRST = """
import tensorflow as tf

def parse(row):
    with tf.device("/cpu:0"):
        return tf.cond(row[0] > 0, lambda: row, lambda: -row)

rows = tf.data.Dataset.from_tensors([1.0, 2.0]).repeat().map(parse).shuffle(4).batch(2)
x = tf.compat.v1.data.make_one_shot_iterator(rows).get_next()
with tf.device("/gpu:0"):
    hidden = tf.function(lambda x: x * x)(tf.keras.layers.Dense(2)(x))
    loss = tf.reduce_sum(tf.map_fn(tf.tanh, hidden))
v1 = tf.compat.v1
step = v1.train.AdamOptimizer().minimize(loss)
v1.train.Saver()
config = v1.ConfigProto(gpu_options=v1.GPUOptions({options}), allow_soft_placement=True)
with v1.Session(config=config) as session:
    session.run(v1.global_variables_initializer())
    session.run(step)
"""

WITHOUT_RUN = """
import sys
import tensorflow as tf
from compat import estimator
from compat.runtime import Session

def model_fn(features, mode):
    return estimator.EstimatorSpec(mode, features * 2)

def config(**options):
    return tf.compat.v1.ConfigProto(gpu_options=tf.compat.v1.GPUOptions(**options))

run_config = estimator.RunConfig(session_config=config(allow_growth=True))
model = estimator.Estimator(model_fn, ".", run_config)
list(model.predict(lambda: tf.data.Dataset.from_tensors([1.0])))
Session(graph=tf.Graph(), config=config(allow_growth=True)).close()
print("so far, so good", file=sys.stderr)
Session(graph=tf.Graph(), config=config(per_process_gpu_memory_fraction=0.5)).close()
"""


def gpus_and_mebibytes(done):
    assert done.returncode == 0, done.stderr
    return map(int, done.stdout.split())


def test_growth_and_the_device_list_hold_when_the_graph_is_built_first(tmp_path):
    program = GRAPH_FIRST.format(options='allow_growth=True, visible_device_list="1"')
    done = programs.compat_run("-c", program + REPORT, cwd=tmp_path)
    gpus, taken = gpus_and_mebibytes(done)
    assert gpus == 1 and 0 < taken < 64 and "gpu_options" not in done.stderr


def test_growth_holds_in_a_program_that_first_looks_for_gpus(tmp_path):
    looking = """import tensorflow as tf
from tensorflow.python.client import device_lib
assert len(device_lib.list_local_devices()) == 3 and tf.test.is_gpu_available()
"""
    program = looking + GRAPH_FIRST.format(options="allow_growth=True")
    done = programs.compat_run("-c", program + REPORT, cwd=tmp_path)
    gpus, taken = gpus_and_mebibytes(done)
    assert gpus == 2 and 0 < taken < 64 and "gpu_options" not in done.stderr


def test_the_memory_fraction_holds_in_a_graph_of_api_2(tmp_path):
    first, _, rest = GRAPH_FIRST.format(options="per_process_gpu_memory_fraction=0.125").partition(
        "\n\n"
    )
    program = f"{first}\nscope = tf.Graph().as_default()\nscope.__enter__()\n{rest}"
    done = programs.compat_run("-c", program + REPORT, cwd=tmp_path, api=2)
    assert list(gpus_and_mebibytes(done)) == [2, 8192 // 8]


def test_an_estimators_options_hold_and_only_different_ones_come_too_late(tmp_path):
    done = programs.python("-c", WITHOUT_RUN + REPORT, cwd=tmp_path)
    _, taken = gpus_and_mebibytes(done)
    before, _, after = done.stderr.partition("so far, so good")
    assert 0 < taken < 64 and "gpu_options" not in before and "gpu_options" in after
