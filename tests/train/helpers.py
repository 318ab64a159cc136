from pathlib import Path

import tensorflow as tf

from compat import train
from compat.train.hooks.summaries import writer_for


class Asker(train.SessionRunHook):
    def __init__(self, fetches, feed_dict=None):
        self.fetches, self.feed_dict, self.results = fetches, feed_dict, []

    def before_run(self, run_context):
        return train.SessionRunArgs(self.fetches, self.feed_dict)

    def after_run(self, run_context, run_values):
        self.results.append(run_values.results)


def events(directory):
    writer_for(directory).flush()
    paths = sorted(Path(directory).glob("*tfevents*"))
    return [event for path in paths for event in tf.compat.v1.train.summary_iterator(str(path))]


def scalars(directory):
    return [(e.step, v.tag, v.simple_value) for e in events(directory) for v in e.summary.value]
