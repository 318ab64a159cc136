"""What `port` reads, what it writes, and when it refuses."""

import ast
import os
import shlex
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from tf_keras.api._v1.keras.__internal__.legacy import layers, rnn_cell

from compat import cli
from compat.estimator import v1 as estimators
from compat.migrate import PortError, port
from compat.migrate.porting.patterns.recurrent import cells
from tests.programs import python

pytestmark = pytest.mark.filterwarnings("ignore")

ENDS = ["--inputs", "x:0", "--outputs", "logits/BiasAdd:0"]


def stored(old, folder, between=tf.tanh):
    with old.graph.as_default():
        x = old.input("x", [None, 3])
        logits = layers.dense(between(layers.dense(x, 4, name="hidden")), 2, name="logits")
        saver = tf.train.Saver()
        with old.session() as session:
            saver.save(session, str(folder / "checkpoint" / "model.ckpt"))
            tf.saved_model.simple_save(session, str(folder / "saved"), {"rows": x}, {"y": logits})
            frozen = tf.graph_util.convert_variables_to_constants(
                session, old.graph.as_graph_def(), [logits.op.name]
            )
    (folder / "frozen.pb").write_bytes(frozen.SerializeToString())


def command(source, out, *words):
    return cli.main(["port", str(source), "--out", str(out), *words])


def test_each_source_gives_the_same_trainable_model(old, tmp_path):
    stored(old, tmp_path)
    results = []
    for name, words in (("checkpoint", ENDS), ("frozen.pb", ENDS), ("saved", [])):
        out = tmp_path / f"{name}_ported"
        assert command(tmp_path / name, out, *words) == 0
        scope = {}
        exec((out / "model.py").read_text(), scope)
        model = scope["build_model"]()
        model.load_weights(out / "model.weights.h5")
        assert len(model.trainable_weights) == 4
        results.append(model(np.ones([1, 3])))
    np.testing.assert_array_equal(results[1:], results[:2])
    assert model.input.name == "rows"

    assert subprocess.run([sys.executable, "-m", "ruff", "format", "--check", out]).returncode == 0
    done = python("test_model.py", cwd=out)
    assert done.returncode == 0, done.stderr


def test_an_estimator_that_parses_examples_takes_its_features(tmp_path):
    columns = [tf.feature_column.numeric_column("size", 2)]
    estimator = estimators.DNNClassifier([3], columns, str(tmp_path / "model"))
    estimator.train(lambda: ({"size": tf.constant([[1.0, 2.0]])}, tf.constant([1])), steps=1)
    spec = tf.feature_column.make_parse_example_spec(columns)
    receiver_fn = estimators.export.build_parsing_serving_input_receiver_fn(spec)

    report = port(estimator, tmp_path / "out", serving_input_receiver_fn=receiver_fn)

    assert report.layers["Dense"] == 2
    assert 'keras.Input((2,), name="size")' in (tmp_path / "out" / "model.py").read_text()
    assert "Left out the outputs that are text: all_classes, classes." in report.notes


def test_misuse_changes_nothing(old, tmp_path, capsys):
    stored(old, tmp_path)
    source, out = tmp_path / "checkpoint", tmp_path / "out"
    (tmp_path / "junk.pb").write_bytes(b"not a graph")
    np.savez(tmp_path / "wide.npz", x=np.ones([2, 9]))
    for words, said in [
        ([source, out], "Likely inputs:\n  x:0"),
        ([source, out, *ENDS[:3], "logit/BiasAdd"], "nearest names are logits/BiasAdd"),
        ([tmp_path / "junk.pb", out, *ENDS], "is damaged, or is not a frozen graph"),
        ([tmp_path / "nothing", out, *ENDS], "There is no checkpoint"),
        ([source, out, *ENDS, "--sample", str(tmp_path / "wide.npz")], "but its sample (2, 9)"),
    ]:
        assert command(*words) == 2
        assert said in capsys.readouterr().err
        assert not out.exists()

    out.mkdir()
    (out / "model.py").write_text("mine")
    assert command(source, out, *ENDS) == 2
    assert (os.listdir(out), (out / "model.py").read_text()) == (["model.py"], "mine")
    assert command(source, out, *ENDS, "--force") == 0


def test_the_flags_in_a_refusal_port_the_parts_around_the_op(old, tmp_path, capsys):
    stored(old, tmp_path, between=lambda x: tf.lgamma(x, name="odd"))

    assert command(tmp_path / "checkpoint", tmp_path / "out", *ENDS) == 1

    said = capsys.readouterr().err
    assert "the op Lgamma at odd" in said
    assert not (tmp_path / "out").exists()
    parts = [line.partition(": ")[2] for line in said.splitlines() if line.startswith("The part")]
    assert len(parts) == 2
    for index, flags in enumerate(parts):
        assert command(tmp_path / "checkpoint", tmp_path / str(index), *shlex.split(flags)) == 0


@pytest.mark.parametrize("last", [tf.identity, lambda x: tf.argmax(x[..., :1], -1)])
def test_a_wrong_layer_is_named_even_if_the_outputs_agree(old, monkeypatch, last):
    def build():
        cell = rnn_cell.BasicLSTMCell(3)
        x = layers.dense(old.input("x", [None, 4, 2]), 2, name="before")
        return last(layers.dense(tf.nn.dynamic_rnn(cell, x, dtype=tf.float32)[0], 2, name="next"))

    right = cells._as_lstm
    monkeypatch.setattr(cells, "_as_lstm", lambda layer, order, _: right(layer, order, 0.0))
    with pytest.raises(PortError, match=r"first layer that differs is (rnn|next)"):
        old.ported(build)
    assert not old.folder.exists()


def test_names_stay_text_and_clash_with_nothing(old, tmp_path):
    scopes = ["lambda", "keras", "os.system", "0", "a-b", "a_b", "a/b", "softmax", "add", "x"]
    with old.graph.as_default():
        x = y = old.input("import/ops", [None, 2])
        for scope in scopes:
            y = tf.nn.softmax(y + layers.dense(y, 2, name=f"{scope}/" if scope == "0" else scope))
        with old.session() as session:
            hostile = "'); __import__('os').abort() #\n\"\"\"{x}"
            tf.saved_model.simple_save(session, str(tmp_path / "saved"), {hostile: x}, {hostile: y})
    keras.utils.clear_session()  # as in a new process, whose first softmax Keras calls "softmax"

    report = port(tmp_path / "saved", tmp_path / "out")

    tree = ast.parse((tmp_path / "out" / "model.py").read_text())
    called = {
        ast.unparse(n.func).partition(".")[0] for n in ast.walk(tree) if isinstance(n, ast.Call)
    }
    functions = {each.name for each in tree.body if isinstance(each, ast.FunctionDef)}
    assert called <= {"keras", "layers", "ops", "range", *functions}
    assert report.layers == {"Dense": len(scopes)}


def test_what_the_new_model_does_otherwise_is_said(old):
    def build():
        state = tf.get_variable("state", [2], trainable=False)
        y = old.input("x", [None, 2]) + state
        with tf.control_dependencies([tf.assign(state, state + 0)]):
            return tf.identity(y)

    assert "also changed variables" in str(old.ported(build).report)


def test_old_code_ports_its_own_session_under_run(tmp_path):
    program = """if True:
        import tensorflow as tf
        from compat import migrate
        x = tf.placeholder(tf.float32, [None, None, None, 2], "x")
        y = tf.layers.conv2d_transpose(x, 2, 3, 2, "same")[:, 0]
        y = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(2), y, dtype=tf.float32)[1]
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            session.graph.finalize()
            print(migrate.port(session, "out", inputs=x, outputs=y).layers)
    """
    (tmp_path / "old.py").write_text(program)

    done = python("-m", "compat", "run", "old.py", cwd=tmp_path)

    assert done.stdout.splitlines()[-1:] == ["{'Conv2DTranspose': 1, 'GRU': 1}"], done.stderr
