"""Writes each model in each way, and lists the files with the values that they should give."""

import os
import pickle

import numpy as np
import tensorflow as tf
from models import MODELS, columns, example

listed = []


def note(kind, path, values, fetches, feeds, checkpoint=None):
    feeds = {tensor.name: np.asarray(value, object).tolist() for tensor, value in feeds.items()}
    names = [tensor.name for tensor in fetches]
    values = [(value.shape, value.ravel().tolist()) for value in map(np.asarray, values)]
    listed.append((kind, path, checkpoint, names, feeds, values))


def write(model):
    name = model.__name__
    os.mkdir(name)
    results, feeds = model()
    fetches = tf.nest.flatten(results, expand_composites=True)
    weight = tf.Variable(0.0)
    saver = tf.train.Saver(sharded=True)
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    values = session.run(fetches, feeds)
    live = session.graph.as_graph_def()
    before = live.SerializeToString(deterministic=True)

    prefix = saver.save(session, name + "/model")
    saver.export_meta_graph(name + "/meta.pbtxt", as_text=True, strip_default_attrs=True)
    tf.train.export_meta_graph(name + "/debug.meta", save_debug_info=True)
    for path in (prefix + ".meta", name + "/meta.pbtxt", name + "/debug.meta"):
        note("meta", path, values, fetches, feeds, prefix)
    for source, file in [(session.graph, "graph.pbtxt"), (live, "graph.pb")]:
        path = tf.train.write_graph(source, name, file, as_text=file.endswith("txt"))
        note("graph", path, values, fetches, feeds, (prefix, saver.saver_def.SerializeToString()))
    if name != "network":  # Neither TensorFlow freezes resource variables that a loop reads.
        outputs = [tensor.op.name for tensor in fetches]
        outputs += [op.name for op in session.graph.get_operations() if op.type == "Placeholder"]
        frozen = tf.graph_util.convert_variables_to_constants(session, live, outputs)
        with open(name + "/frozen.pb", "wb") as file:
            file.write(frozen.SerializeToString())
        note("graph", name + "/frozen.pb", values, fetches, feeds)
    assert before == live.SerializeToString(deterministic=True)
    assert before == session.graph.as_graph_def().SerializeToString(deterministic=True)

    tf.saved_model.simple_save(session, name + "/simple", {"w": weight}, {"y": fetches[0]})
    builder = tf.saved_model.Builder(name + "/text")
    builder.add_meta_graph_and_variables(session, ["serve"], strip_default_attrs=True)
    builder.save(as_text=True)
    for folder in ("/simple", "/text"):
        note("saved_model", name + folder, values, fetches, feeds)


def write_estimator():
    words = columns.categorical_column_with_hash_bucket("b", 5)
    deep = [columns.numeric_column("a", [2], dtype=tf.int64), columns.embedding_column(words, 2)]
    spec = columns.make_parse_example_spec(deep)
    estimator = tf.estimator.DNNLinearCombinedClassifier(
        "estimator", [words], dnn_feature_columns=deep, dnn_hidden_units=[2]
    )

    def input_fn():
        records = tf.data.Dataset.from_tensors([example(1), example(2)])
        return records.map(lambda s: (tf.parse_example(s, spec), [0, 1]), 2)

    estimator.train(input_fn)
    prefix = estimator.latest_checkpoint()
    step = [((), [1])]
    listed.append(("meta", prefix + ".meta", prefix, ["global_step:0"], {}, step))
    expected = np.stack([row["probabilities"] for row in estimator.predict(input_fn)])
    receiver = tf.estimator.export.build_parsing_serving_input_receiver_fn(spec)
    feeds = {"input_example_tensor:0": [example(1), example(2)]}
    for as_text in (False, True):
        path = estimator.export_saved_model("exports", receiver, as_text=as_text).decode()
        values = [(expected.shape, expected.ravel().tolist())]
        fetches = ["head/predictions/probabilities:0"]
        listed.append(("saved_model", path, None, fetches, feeds, values))


def write_keras():
    layers = tf.keras.layers
    model = tf.keras.Sequential([layers.Dense(2, input_shape=[2]), layers.BatchNormalization()])
    expected = model.predict(np.ones([1, 2]))
    model.save("keras", save_format="tf")
    with tf.Graph().as_default(), tf.Session() as session:
        signature = tf.saved_model.load(session, ["serve"], "keras").signature_def[
            "serving_default"
        ]
    (x,), (y,) = signature.inputs.values(), signature.outputs.values()
    values = [(expected.shape, expected.ravel().tolist())]
    listed.append(("saved_model", "keras", None, [y.name], {x.name: [[1, 1]]}, values))
    with tf.Graph().as_default():
        again = tf.keras.models.load_model("keras")
        np.testing.assert_allclose(again.predict(np.ones([1, 2])), expected, 1e-5)


for model in MODELS:
    with tf.Graph().as_default():
        write(model)
write_estimator()
write_keras()
with open("listed.pickle", "wb") as file:
    pickle.dump(listed, file, protocol=4)
