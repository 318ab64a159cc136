"""How the cost of a training job grows with ten times its size: `python benchmarks/scaling.py`."""

import tempfile
import time

import tensorflow as tf

from compat import train

v1 = tf.compat.v1
SMALL = {"steps": 200, "hooks": 1, "variables": 2, "ops": 10}
# Each is large enough to be most of its job's cost.
SIZES = {"steps": 20_000, "hooks": 100, "variables": 40, "ops": 500}


class Watcher(train.SessionRunHook):
    def __init__(self, tensor: tf.Tensor) -> None:
        self._request = train.SessionRunArgs(tensor)

    def before_run(self, run_context: train.SessionRunContext) -> train.SessionRunArgs:
        return self._request


def seconds(steps: int, hooks: int, variables: int, ops: int) -> float:
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder, tf.Graph().as_default():
        x = v1.data.make_one_shot_iterator(tf.data.Dataset.from_tensors(1.0).repeat()).get_next()
        for _ in range(ops):
            x = tf.sin(x)
        loss = tf.add_n([v1.Variable(1.0, use_resource=False) * x for _ in range(variables)])
        step = v1.train.AdamOptimizer().minimize(loss, v1.train.get_or_create_global_step())
        watchers = [Watcher(loss) for _ in range(hooks)]
        with train.MonitoredTrainingSession(checkpoint_dir=folder, hooks=watchers) as session:
            session.run_until_stop(step, steps)
    return time.perf_counter() - began


if __name__ == "__main__":
    seconds(**SMALL)
    for name, size in SIZES.items():
        once, tenfold = (seconds(**{**SMALL, name: size * factor}) for factor in (1, 10))
        print(f"{size} {name}: {once:.2f} s; tenfold: {tenfold:.2f} s ({tenfold / once:.1f}x)")
