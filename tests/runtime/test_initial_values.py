"""A large initial value that repeats one number takes no memory once the variable has it."""

import sys

import numpy as np
import pytest
import tensorflow as tf

from compat.runtime import Session, switches
from tests import programs

v1 = tf.compat.v1
SHAPE = [300, 300]
MEASURE = """
import re
import tensorflow as tf

def megabytes():
    return int(re.search(r"RssAnon:\\s+(\\d+)", open("/proc/self/status").read())[1]) / 1024

makers = [tf.zeros_initializer(), tf.constant_initializer(0.5)] * 10
with tf.device("/cpu:0"):
    tables = [tf.get_variable(f"t{i}", [1024, 1024], initializer=m) for i, m in enumerate(makers)]
session = tf.Session()
session.run(tf.constant(0))
before = megabytes()
session.run(tf.global_variables_initializer())
print((megabytes() - before) / (4 * len(tables)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(("disabled", "copied"), [("", False), ("large_constants", True)])
def test_memory_after_initialising(tmp_path, disabled, copied):
    (tmp_path / "main.py").write_text(MEASURE)
    done = programs.compat_run("main.py", cwd=tmp_path, env={switches.VARIABLE: disabled})
    assert done.returncode == 0, done.stderr
    assert (float(done.stdout) > 1.9) == copied


def test_each_variable_gets_its_own_number_and_memory(graph):
    numbers = [0.0, -0.0, 0.0, 0.1, np.inf, np.nan]
    values = [make(n) for n in numbers for make in (lambda n: tf.fill(SHAPE, n), constant)]
    variables = [v1.Variable(value, use_resource=False) for value in values]
    with Session() as session:
        for _ in range(2):
            session.run(v1.global_variables_initializer())
            got = session.run(variables)
            session.run(v1.assign_add(variables[0], tf.ones(SHAPE)))
            assert not session.run(variables[4]).any()
            for array, number in zip(got, np.repeat(numbers, 2)):
                assert array.tobytes() == np.full(SHAPE, number, np.float32).tobytes()


def test_fed_number_and_branch_that_is_not_taken(graph):
    number, flag = tf.constant(1.0), v1.Variable(False)
    table = v1.Variable(tf.fill(SHAPE, number))
    chosen = v1.cond(flag, lambda: tf.fill(SHAPE, 2.0), lambda: constant(3.0))
    with Session() as session:
        session.run(v1.global_variables_initializer(), {number: 4.0})
        assert [set(array.flat) for array in session.run([table, chosen])] == [{4.0}, {3.0}]


def constant(number):
    return tf.constant(number, shape=SHAPE)
