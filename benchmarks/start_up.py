"""Times a `tf.layers` program from the command to its first step, here and on stock TensorFlow.

python benchmarks/start_up.py [ROUNDS]
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from compare import OURS, measure

PROGRAM = """
import json, time
import tensorflow.compat.v1 as tf
tf.disable_v2_behavior()
x = tf.placeholder(tf.float32, [None, 4])
step = tf.train.AdamOptimizer().minimize(tf.reduce_mean(tf.layers.dense(x, 8)))
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(step, {x: [[1, 2, 3, 4]]})
    print(json.dumps({"at": time.time()}))
"""


def seconds(command: list[str]) -> float:
    began = time.time()
    return measure(command, TF_USE_LEGACY_KERAS="1")["at"] - began


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "first_step.py")
        script.write_text(PROGRAM)
        sides = [[*OURS, str(script)], [sys.executable, str(script)]]
        rounds = [list(map(seconds, sides)) for _ in range(int(sys.argv[1]) if sys.argv[1:] else 5)]
    ours, stock = map(statistics.median, zip(*rounds))
    print(f"tf-compat {ours:.2f} s, stock TensorFlow {stock:.2f} s")
