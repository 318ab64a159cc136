"""Past evaluations, as their event files record them."""

from __future__ import annotations

import contextlib
import fnmatch
import os

import tensorflow as tf

from compat.runtime.internals.estimator import no_deprecation_warnings
from compat.train.checkpoints import files

Metrics = dict[int, dict[str, float]]


def read_eval_metrics(eval_dir: str | os.PathLike[str]) -> Metrics:
    """Returns the scalar metrics by global step, in order of step."""
    return read_events(matching(os.fspath(eval_dir), "*tfevents*"))


def matching(directory: str, pattern: str) -> list[str]:
    """The files under `directory`, which is taken literally, that match a relative pattern."""
    if os.path.isabs(pattern) or not files.is_local(pattern):
        return sorted(tf.io.gfile.glob(pattern))
    found = [directory]
    for part in os.path.normpath(pattern).split(os.sep):
        found = [
            os.path.join(parent, name)
            for parent in filter(tf.io.gfile.isdir, found)
            for name in (
                [part] if part == os.pardir else fnmatch.filter(files.names_in(parent), part)
            )
        ]
    return found


def read_events(paths: list[str]) -> Metrics:
    metrics: Metrics = {}
    for path in paths:
        # A file that is being written, or whose writer was killed, may end in half a record.
        with contextlib.suppress(tf.errors.DataLossError), no_deprecation_warnings():
            for event in tf.compat.v1.train.summary_iterator(path):
                for value in event.summary.value:
                    if value.HasField("simple_value"):
                        metrics.setdefault(event.step, {})[value.tag] = value.simple_value
    return dict(sorted(metrics.items()))
