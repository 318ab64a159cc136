"""Loads what `write.py` wrote and compares the values. It also runs on TensorFlow 1.15 itself."""

import pickle
import sys

import numpy as np
import tensorflow as tf
from google.protobuf import text_format


def load(session, kind, path, checkpoint):
    if kind == "saved_model":
        tf.saved_model.load(session, ["serve"], path)
    elif kind == "meta":
        tf.train.import_meta_graph(path).restore(session, checkpoint)
    else:
        with open(path, "rb") as file:
            content, graph = file.read(), tf.GraphDef()
        if path.endswith("txt"):
            text_format.Parse(content, graph)
        else:
            graph.ParseFromString(content)
        tf.import_graph_def(graph, name="")
        if checkpoint:
            saver = tf.train.SaverDef.FromString(checkpoint[1])
            session.run(saver.restore_op_name, {saver.filename_tensor_name: checkpoint[0]})


def check(kind, path, checkpoint, fetches, feeds, expected):
    with tf.Graph().as_default(), tf.Session() as session:
        load(session, kind, path, checkpoint)
        for name, got, (shape, want) in zip(fetches, session.run(fetches, feeds), expected):
            got = np.asarray(got)
            assert got.shape == shape, (name, got.shape, shape)
            if got.dtype.kind == "f":
                np.testing.assert_allclose(got.ravel(), want, 1e-4, 1e-5, err_msg=name)
            else:
                assert got.ravel().tolist() == want, (name, got, want)


with open("listed.pickle", "rb") as file:
    for entry in pickle.load(file):
        if not entry[1].startswith(tuple(sys.argv[1:]) or ""):
            continue
        try:
            check(*entry)
            print("ok", entry[1])
        except Exception as error:
            print("FAILED", entry[1], type(error).__name__, repr(str(error)[:500]))
