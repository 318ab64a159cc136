"""Graphs that 1.15 stored with ops of tf.contrib: frozen, as a .meta file and as a SavedModel.

On 1.15, `python contrib_ops.py store` writes the files into the working directory.
"""
# api: 1
import sys

import numpy as np
import tensorflow as tf
from tensorflow.contrib import image, resampler, rnn, seq2seq
from tensorflow.contrib.image.python.ops.distort_image_ops import adjust_hsv_in_yiq

RANDOM = np.random.RandomState(0)
PICTURES = RANDOM.rand(2, 3, 4, 3).astype("float32")
POINTS = RANDOM.uniform(-1.5, 4.5, (2, 2, 3, 2)).astype("float32")
POINTS[0, 0] = [[-1, 0], [3, 2], [-0.5, 2.5]]
STEPS, PARENTS = RANDOM.randint(0, 6, (4, 2, 3)), RANDOM.randint(0, 3, (4, 2, 3))
MASKS = RANDOM.randint(0, 3, (2, 4, 5))
DISTANCES = RANDOM.rand(4, 3)


def show(name, value):
    value = np.asarray(value)
    print(name, (value.astype(float).round(4) + 0.0 if value.dtype.kind == "f" else value).ravel().tolist())


def functions(pictures):
    """What programs also call directly."""
    points = tf.constant(POINTS)
    sampled = resampler.resampler(pictures, points)
    by_data, by_warp = tf.gradients(sampled**2, [pictures, points])
    return {
        "sampled": sampled,
        "by_data": by_data,
        "by_warp": by_warp,
        "recoloured": adjust_hsv_in_yiq(pictures[0], 0.7, 1.3, 0.8),
        "components": image.connected_components(MASKS.astype("int32")),
        "matched": tf.concat(list(image.bipartite_match(DISTANCES, -1)), 0),
        "matched_few": tf.concat(list(image.bipartite_match(DISTANCES, 3, top_k=2)), 0),
    }


def store():
    from tensorflow.contrib.image.ops import gen_image_ops
    from tensorflow.contrib.layers.python.ops.sparse_feature_cross_op import sparse_feature_cross

    pictures = tf.placeholder(tf.float32, [None, 3, 4, 3], "pictures")
    out = functions(pictures)
    out["beams"] = seq2seq.gather_tree(STEPS.astype("int32"), PARENTS.astype("int32"), [4, 2], 5)
    out["turned"] = image.rotate(pictures[:1], 0.4, "BILINEAR")
    out["moved"] = gen_image_ops.image_projective_transform(
        pictures[:1], [[1, 0, 0.5, 0, 1, -1, 0, 0.1]], "BILINEAR"
    )
    words = tf.SparseTensor([[0, 0], [0, 1], [2, 0]], ["a", "b", "c"], [3, 2])
    columns = [words, tf.constant([[1, -2], [3, 4], [5, 6]], tf.int64)]
    out["cross_text"] = sparse_feature_cross(columns).values
    out["cross_first"] = sparse_feature_cross(columns, True, 1000).values
    out["cross_whole"] = sparse_feature_cross(columns, True).values
    out["cross_keyed"] = sparse_feature_cross(columns, True, 1000, hash_key=7).values

    def blur(count, picture):
        return count + 1, resampler.resampler(picture, tf.ones([2, 3, 4, 2]) * 0.5 + picture[..., :2])

    twice = tf.while_loop(lambda count, _: count < 2, blur, [0, tf.reshape(pictures, [2, 3, 4, 3])])
    out["in_loop"] = twice[1][0, 0]
    out["in_branch"] = tf.cond(
        pictures[0, 0, 0, 0] > 2, lambda: blur(0, pictures)[1][0, 0], lambda: pictures[0, 0]
    )
    mapped = tf.data.Dataset.from_tensors(PICTURES[0, :1]).map(lambda p: adjust_hsv_in_yiq(p, 1))
    out["in_dataset"] = mapped.make_one_shot_iterator().get_next()
    for cell in (rnn.LSTMBlockCell(2), rnn.GRUBlockCellV2(2)):
        name = type(cell).__name__
        out[name] = tf.nn.dynamic_rnn(cell, pictures[:, 0], dtype=tf.float32, scope=name)[0]
    out["fused"] = rnn.LSTMBlockFusedCell(2)(pictures[:, 0], dtype=tf.float32)[0]
    warp = tf.get_variable("warp", initializer=POINTS)
    loss = tf.reduce_sum(resampler.resampler(pictures, warp) ** 2)
    loss += tf.reduce_sum(out["fused"] + out["LSTMBlockCell"] + out["GRUBlockCellV2"])
    tf.identity(loss, "loss")
    tf.train.GradientDescentOptimizer(0.05).minimize(loss, name="train")
    out = {name: tf.identity(value, "out_" + name) for name, value in out.items()}
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        tf.train.Saver().save(session, "./model", write_state=False)
        names = [tensor.op.name for tensor in out.values()]
        frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, names)
        tf.io.write_graph(frozen, ".", "frozen.pb", as_text=False)
    with tf.Session(graph=tf.Graph()) as session:
        fed = tf.placeholder(tf.float32, [None, 3, 4, 3])
        sampled = resampler.resampler(fed, tf.get_variable("warp", initializer=POINTS))
        session.run(tf.global_variables_initializer())
        tf.saved_model.simple_save(session, "served", {"x": fed}, {"y": sampled})


if sys.argv[1:] == ["store"]:
    sys.exit(store())

with tf.Session(graph=tf.Graph()) as session:
    for name, value in sorted(functions(tf.constant(PICTURES)).items()):
        show("called %s %s" % (name, value.shape), session.run(value))

with tf.Session(graph=tf.Graph()) as session, open("frozen.pb", "rb") as file:
    stored = tf.GraphDef.FromString(file.read())
    before = stored.SerializeToString(deterministic=True)
    tf.import_graph_def(stored, {"pictures": tf.constant(PICTURES)})
    print("definition unchanged", stored.SerializeToString(deterministic=True) == before)
    for name in sorted(node.name for node in stored.node if node.name.startswith("out_")):
        tensor = session.graph.get_tensor_by_name("import/%s:0" % name)
        show("%s %s" % (name, tensor.shape), session.run(tensor))

with tf.Session(graph=tf.Graph()) as session:
    tf.train.import_meta_graph("model.meta").restore(session, "./model")
    loss, feed = session.graph.get_tensor_by_name("loss:0"), {"pictures:0": PICTURES}
    for _ in range(2):
        session.run("train", feed)
        show("loss", session.run(loss, feed))
    warp = [v for v in tf.trainable_variables() if v.op.name == "warp"]
    show("new gradient", session.run(tf.gradients(loss, warp)[0][0, 1], feed))
    tf.train.export_meta_graph("again.meta")
with tf.Session(graph=tf.Graph()) as session:
    tf.train.import_meta_graph("again.meta").restore(session, "./model")
    show("stored again", session.run("out_beams:0"))

with tf.Graph().as_default():
    show("served", tf.contrib.predictor.from_saved_model("served")({"x": PICTURES})["y"][0, 0])
