"""What an api 1 program writes is in the terms of TensorFlow 1.15, and means the same.

To try the files on 1.15 itself, run `old_graphs/write.py` under api 1, and then
`old_graphs/read.py` with 1.15's Python, both in one folder.
"""

import pickle
from pathlib import Path

import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from compat._legacy.old_graphs import downgrade, vocabulary
from tests.programs import compat_run

PROGRAMS = Path(__file__).parent / "old_graphs"
v1 = tf.compat.v1
# What 1.15's parser of the text format does not know.
LATER_WORDS = ["experimental_type", "full_type", "handle_data {", "debug_info {\n  f", "DT_FLOAT8"]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    done = compat_run(PROGRAMS / "write.py", cwd=folder)
    assert done.returncode == 0, done.stderr[-3000:]
    assert "not built into" not in done.stderr
    return folder, pickle.loads((folder / "listed.pickle").read_bytes())


def parsed(kind, path):
    if kind == "saved_model":
        (path,) = path.glob("saved_model.pb*")
    message = {"graph": v1.GraphDef, "meta": v1.MetaGraphDef, "saved_model": SavedModel}[kind]()
    if path.suffix == ".pbtxt":
        text = path.read_text()
        assert not [word for word in LATER_WORDS if word in text], path
        text_format.Parse(text, message)
    else:
        message.ParseFromString(path.read_bytes())
    message = message.meta_graphs[0] if kind == "saved_model" else message
    return message if kind == "graph" else message.graph_def


def nodes(graph):
    return [*graph.node, *(node for each in graph.library.function for node in each.node_def)]


def unknown_to_1_15(graph):
    known = vocabulary.ops()
    functions = {function.signature.name for function in graph.library.function}
    found = {node.op for node in nodes(graph)} - known.keys() - functions
    for node in nodes(graph):
        later = set(node.attr) - known.get(node.op, set(node.attr))
        found |= {f"{node.op}.{name}" for name in later if not name.startswith("_")}
    return found


def test_files_hold_only_the_ops_and_attributes_of_1_15(written):
    folder, listed = written
    found = {path: unknown_to_1_15(parsed(kind, folder / path)) for kind, path, *_ in listed}
    assert len(found) > 60
    assert {path: names for path, names in found.items() if names} == {}


def test_files_ask_only_what_the_kernels_of_1_15_do(written):
    folder, _ = written
    seen = set()
    for name in ("network", "embeddings", "pipelines"):
        graph = parsed("meta", folder / name / "model.meta")
        by_name = {node.name: node for node in nodes(graph)}

        def value(tensor, by_name=by_name):
            return tf.make_ndarray(by_name[tensor.partition(":")[0]].attr["value"].tensor)

        for node in nodes(graph):
            seen.add(node.op)
            if node.op.startswith("FusedBatchNorm"):
                assert node.attr["data_format"].s == b"NHWC"
            if node.op == "FusedBatchNormV3" and node.attr["is_training"].b:
                assert [value(tensor).size for tensor in node.input[3:5]] == [0, 0]
            if node.op.startswith("SparseSegment"):
                assert node.attr["Tidx"].type == tf.int32.as_datatype_enum
            if node.op == "TFRecordDataset":
                assert value(node.input[2]) > 0
    assert seen >= {"FusedBatchNormV3", "SparseSegmentMean", "TFRecordDataset"}


def test_files_give_the_values_of_the_live_graph_under_its_names(written):
    folder, listed = written
    done = compat_run(PROGRAMS / "read.py", cwd=folder)
    assert done.stdout.splitlines() == [f"ok {path}" for _, path, *_ in listed], done.stderr[-3000:]


def test_what_1_15_cannot_express_stays_and_is_named_once(tmp_path):
    program = """
import tensorflow as tf
x = tf.placeholder(tf.float32, [3, 3])
tf.raw_ops.Erfinv(x=x)
tf.raw_ops.MatrixDiagPartV3(input=x, k=[-1, 1], padding_value=0.0)
tf.raw_ops.TopKV2(input=x, k=1, index_type=tf.int64)
tf.raw_ops.DenseBincount(input=[[1], [0]], size=2, weights=[])
for _ in range(2):
    meta = tf.train.export_meta_graph("model.meta")
with tf.Graph().as_default() as graph:
    tf.train.import_meta_graph("model.meta")
print(*[op.type for op in graph.get_operations() if op.type != "Const"])
print(graph.get_tensor_by_name("TopKV2:1").dtype.name)
"""
    done = compat_run("-c", program, cwd=tmp_path)
    ops = ["Erfinv", "MatrixDiagPartV3", "TopKV2", "DenseBincount"]
    assert done.stdout.split() == ["Placeholder", *ops, "int64"], done.stderr
    warnings = [line for line in done.stderr.splitlines() if line.startswith("WARNING")]
    assert [sum(f"the op {op}," in line for line in warnings) for op in ops] == [1] * 4


def test_api_2_writes_the_ops_of_today(tmp_path):
    program = """
import tensorflow as tf
with tf.Graph().as_default():
    tf.linalg.diag([1.0])
    print(tf.compat.v1.train.export_meta_graph().graph_def.node[-1].op)
"""
    assert compat_run("-c", program, cwd=tmp_path, api=2).stdout == "MatrixDiagV3\n"


def test_datasets_built_the_tf2_way_keep_their_order():
    def first_batch():
        dataset = tf.data.Dataset.range(9).cache().shuffle(9, seed=1).batch(9)
        return tf.identity(dataset.get_single_element(), "batch")

    graph = tf.function(first_batch).get_concrete_function().graph.as_graph_def()
    assert {"ShuffleDatasetV3", "DummyMemoryCache"} <= unknown_to_1_15(graph)

    def run():
        with tf.Graph().as_default(), v1.Session() as session:
            tf.import_graph_def(graph, name="")
            return session.run("batch:0").tolist()

    before = run()
    downgrade.graph(graph)
    assert unknown_to_1_15(graph) == set()
    assert run() == before != sorted(before)


def test_the_list_of_ops_describes_the_rewritten_graph():
    with tf.Graph().as_default():
        tf.math.top_k(tf.linalg.diag([1.0]))
        meta = v1.train.export_meta_graph()
    downgrade.meta_graph(meta)
    listed = {op.name: op for op in meta.meta_info_def.stripped_op_list.op}
    assert list(listed) == ["Const", "MatrixDiag", "TopKV2"]
    assert {attr.name for attr in listed["TopKV2"].attr} == {"sorted", "T"}
    assert listed["TopKV2"].output_arg[1].type == tf.int32.as_datatype_enum


def test_rewritten_loops_can_be_differentiated_after_import(tmp_path):
    program = """
import numpy as np, tensorflow as tf
x = tf.constant(np.random.RandomState(0).rand(3, 2, 4), tf.float32, name="x")
def step(rows):
    picked = lambda: tf.gather(rows * rows, [1, 3], batch_dims=1)
    return tf.cond(rows[0, 0] > 0.5, picked, lambda: tf.math.bessel_i0(rows[:, 0]))
tf.identity(tf.map_fn(step, x), "y")
def gradient():
    x, y = map(tf.get_default_graph().get_tensor_by_name, ["x:0", "y:0"])
    return tf.Session().run(tf.gradients(y, x))
meta, live = tf.train.export_meta_graph("loop.meta"), gradient()
with tf.Graph().as_default():
    tf.train.import_meta_graph(meta)
    print(np.allclose(gradient(), live), np.count_nonzero(live))
"""
    done = compat_run("-c", program, cwd=tmp_path)
    assert done.stdout == "True 6\n", done.stderr[-3000:]
