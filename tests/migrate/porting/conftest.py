import dataclasses
import runpy

import keras
import numpy as np
import pytest
import tensorflow as tf

from compat.migrate import port

v1 = tf.compat.v1


@dataclasses.dataclass
class Ported:
    report: object
    code: str
    model: keras.Model


class Old:
    """Builds a TensorFlow 1 graph, and holds its port to what TensorFlow's own session gives."""

    def __init__(self, folder):
        self.folder, self.graph, self.feeds = folder, tf.Graph(), {}
        self.random = np.random.default_rng(0)

    def input(self, name, shape, value=None, dtype=tf.float32):
        placeholder = v1.placeholder(dtype, shape, name)
        sizes = [size or 4 + axis for axis, size in enumerate(shape)]
        self.feeds[placeholder] = self.random.normal(size=sizes) if value is None else value
        self.feeds[placeholder] = np.asarray(self.feeds[placeholder], dtype.as_numpy_dtype)
        return placeholder

    def session(self):
        """No weight keeps a default value, which would hide its absence."""
        config = v1.ConfigProto()
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        session = v1.Session(graph=self.graph, config=config)
        known = self.graph.get_collection("variables")
        values = {
            each.initializer.inputs[1]: self.random.uniform(-0.5, 0.5, each.shape)
            + ("variance" in each.name)
            for each in known
        }
        session.run([each.initializer for each in known], values)
        return session

    def ported(self, build, wanted=None):
        with self.graph.as_default():
            outputs = tf.nest.flatten(build())
        with self.session() as session:
            wanted = wanted(session) if wanted else session.run(outputs, self.feeds)
            report = port(session, self.folder, inputs=list(self.feeds), outputs=outputs)
        model = runpy.run_path(str(self.folder / "model.py"))["build_model"]()
        model.load_weights(self.folder / "model.weights.h5")
        inputs = list(self.feeds.values())
        got = keras.tree.flatten(model(inputs if inputs[1:] else inputs[0]))
        for new, old in zip(got, wanted, strict=True):
            np.testing.assert_allclose(new, old, rtol=1e-4, atol=1e-5)
        return Ported(report, (self.folder / "model.py").read_text(), model)


@pytest.fixture
def old(tmp_path):
    was_new = v1.control_flow_v2_enabled()
    v1.disable_control_flow_v2()
    yield Old(tmp_path / "ported")
    if was_new:
        v1.enable_control_flow_v2()
