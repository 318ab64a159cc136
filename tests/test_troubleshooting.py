"""Plain TensorFlow gives each message of the troubleshooting page, and the page's fix mends it."""

import re

import numpy as np
import pytest

from tests import programs

PAGE = (programs.ROOT / "docs" / "troubleshooting.md").read_text(encoding="utf-8")

STORED_GRAPH = """
graph = tf.compat.v1.GraphDef()
for name, shape in ("data", [1, 2, 2, 1]), ("warp", [1, 1, 2]):
    node = graph.node.add(name=name, op="Placeholder")
    node.attr["dtype"].type = tf.float32.as_datatype_enum
    node.attr["shape"].shape.CopyFrom(tf.TensorShape(shape).as_proto())
node = graph.node.add(name="out", op="Resampler", input=["data", "warp"])
node.attr["T"].type = tf.float32.as_datatype_enum
with tf.Graph().as_default():
    tf.compat.v1.import_graph_def(graph)
"""
OLD_PROTO = r"""
from google.protobuf import descriptor as _descriptor
DESCRIPTOR = _descriptor.FileDescriptor(name="a.proto", package="", serialized_pb=b"\n\x07a.proto")
_RED = _descriptor.EnumValueDescriptor(name="RED", index=0, number=0, type=None)
"""
MENDED_BY_API = {
    1: {
        "module 'tensorflow' has no attribute 'Session'": "tf.Session().close()",
        "module 'tensorflow' has no attribute 'contrib'": "tf.contrib.layers.flatten",
        "module 'tensorflow' has no attribute 'flags'": "tf.flags.FLAGS",
        "No module named 'tensorflow.contrib'": "import tensorflow.contrib.slim",
        "No module named 'tensorflow.examples'": "import tensorflow.examples.tutorials.mnist",
        "tf.placeholder() is not compatible with eager execution": (
            "tf.compat.v1.placeholder(tf.float32)"
        ),
        "is not available with Keras 3": "tf.compat.v1.layers.dense(tf.ones([1, 1]), 1)",
        "No module named 'keras.engine'": "import keras.engine.topology",
        "cannot import name 'np_utils'": "from keras.utils import np_utils",
        "module 'numpy' has no attribute 'float'": "import numpy; numpy.float",
        "cannot import name 'Iterable' from 'collections'": "from collections import Iterable",
        "Descriptors cannot be created directly": "import old_pb2",
        "Op type not registered": STORED_GRAPH,
    },
    2: {
        "module 'tensorflow' has no attribute 'estimator'": "tf.estimator.RunConfig()",
        "No module named 'tensorflow_estimator'": "import tensorflow_estimator",
        "Argument(s) not recognized: {'lr':": "tf.keras.optimizers.Adam(lr=0.1)",
    },
}
ATTEMPT = """
import tensorflow as tf
for code in {codes!r}:
    try:
        exec(code)
        print("worked")
    except Exception as error:
        print(" ".join(str(error).split()))
"""


@pytest.fixture(autouse=True)
def old_proto(tmp_path):
    (tmp_path / "old_pb2.py").write_text(OLD_PROTO)


def test_plain_tensorflow_gives_the_messages_that_the_page_lists(tmp_path):
    causes = {**MENDED_BY_API[1], **MENDED_BY_API[2]}
    done = programs.python("-c", ATTEMPT.format(codes=[*causes.values()]), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    printed = dict(zip(causes, done.stdout.splitlines(), strict=True))
    if hasattr(np, "float"):  # until NumPy 1.24
        del printed["module 'numpy' has no attribute 'float'"]
    assert {message: line for message, line in printed.items() if message not in line} == {}
    quoted = " ".join(re.findall(r"`([^`\n]+)`", PAGE))
    assert [message for message in causes if message not in quoted] == []


@pytest.mark.parametrize("api", MENDED_BY_API)
def test_run_mends_them(api, tmp_path):
    codes = [*MENDED_BY_API[api].values()]
    done = programs.compat_run("-c", ATTEMPT.format(codes=codes), api=api, cwd=tmp_path)
    assert done.stdout.splitlines() == ["worked"] * len(codes), done.stderr
