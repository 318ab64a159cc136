"""Writes what a release stores: `python -m tests.released.record FOLDER`, run on that release."""

import pickle
import sys
from pathlib import Path

from compat import estimator, train
from tests.train import savers

WRITERS = [savers.Monitored, savers.MonitoredByObjects, savers.Native]
WRITERS += [savers.Estimator, savers.PaddleModel]


def record(folder):
    for kind in WRITERS:
        kind().save(folder / kind.__name__, 3.0)
    for path in [*folder.glob("*/*tfevents*"), *folder.glob("*/graph.pbtxt")]:
        path.unlink()
    objects = [
        estimator.RunConfig("run", save_summary_steps=7),
        estimator.WarmStartSettings("source"),
        estimator.BestCheckpoints(metric="auc"),
        train.StopAtStepHook(last_step=9),
        train.SessionRunArgs("loss"),
    ]
    from compat.v1.contrib.training import HParams

    (folder / "objects.pkl").write_bytes(pickle.dumps([*objects, HParams(rate=0.5)]))


if __name__ == "__main__":
    record(Path(sys.argv[1]))
