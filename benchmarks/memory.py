"""Resident memory over many sessions and many steps: `python benchmarks/memory.py`."""

import gc
import os
import tempfile
from pathlib import Path

import tensorflow as tf

from compat import train
from compat.runtime import Session

v1 = tf.compat.v1
SESSIONS, WEIGHTS, STEPS = 200, 5_000_000, 1_000_000


def resident_mb() -> float:
    gc.collect()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def report(label: str, readings: list[float]) -> None:
    print(f"{label}: " + ", ".join(f"{reading:.0f}" for reading in readings) + " MB", flush=True)


def sessions(resource: bool) -> None:
    readings = []
    for index in range(1, SESSIONS + 1):
        with Session(graph=tf.Graph()) as session:
            weights = v1.Variable(tf.ones([WEIGHTS]), use_resource=resource)
            scale = v1.placeholder(tf.float32, [])
            session.run(weights.initializer)
            session.run(weights.assign(weights * scale).op, {scale: 2})
        if index % (SESSIONS // 10) == 0:
            readings.append(resident_mb())
    report(f"{SESSIONS} sessions of 20 MB, {'resource' if resource else 'reference'}", readings)


def steps() -> None:
    readings = []
    with tempfile.TemporaryDirectory() as folder, tf.Graph().as_default():
        x = v1.data.make_one_shot_iterator(tf.data.Dataset.from_tensors(1.0).repeat()).get_next()
        loss = tf.square(v1.Variable(3.0) - x)
        v1.summary.scalar("loss", loss)
        step = v1.train.AdamOptimizer().minimize(loss, v1.train.get_or_create_global_step())
        hooks = [train.NanTensorHook(loss)]
        options = {"checkpoint_dir": folder, "hooks": hooks, "save_checkpoint_steps": 50_000}
        with train.MonitoredTrainingSession(**options) as session:
            for _ in range(10):
                session.run_until_stop(step, STEPS // 10)
                readings.append(resident_mb())
    report(f"{STEPS:,} steps", readings)


if __name__ == "__main__":
    print("Resident memory after each tenth of the work")
    sessions(resource=False)
    sessions(resource=True)
    steps()
