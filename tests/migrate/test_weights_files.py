"""The files other than checkpoints in which old weights come."""

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras

from compat.migrate import load_weights

X = np.linspace(-1, 1, 24, dtype="float32").reshape(2, 4, 3)


def network(library):
    layers = library.layers
    inner = library.Sequential([layers.Dense(3, name="inner")], name="nested")
    both = layers.Bidirectional(layers.GRU(2, name="gru", unroll=True), name="both")
    return library.Sequential([library.Input([4, 3]), inner, both, layers.Dense(2, name="logits")])


@pytest.fixture(scope="module")
def old():
    model, random = network(tf_keras), np.random.default_rng(0)
    model.set_weights([random.normal(size=each.shape) for each in model.get_weights()])
    return model


@pytest.mark.parametrize(
    ("method", "name"), [("save", "whole.h5"), ("save_weights", "alone.hdf5"), ("save", "saved")]
)
def test_keras_2_files(old, tmp_path, method, name):
    getattr(old, method)(str(tmp_path / name))
    model = network(keras)

    assert load_weights(model, tmp_path / name).complete
    np.testing.assert_allclose(model(X), old(X), atol=1e-5)


def test_a_frozen_graph_gives_its_variables_and_not_its_constants(tmp_path):
    v1 = tf.compat.v1
    with tf.Graph().as_default() as graph, v1.Session() as session:
        kernel = v1.get_variable("head/kernel", initializer=[[1.0, 2.0]])
        bias = v1.get_variable("head/bias", initializer=[3.0, 3.0])
        tf.identity(0.5 * (v1.placeholder(tf.float32, [None, 1]) @ kernel + bias), "out")
        session.run(v1.global_variables_initializer())
        frozen = v1.graph_util.convert_variables_to_constants(
            session, graph.as_graph_def(), ["out"]
        )
    (tmp_path / "frozen.pb").write_bytes(frozen.SerializeToString())
    (tmp_path / "bare.pb").write_bytes(graph.as_graph_def().SerializeToString())
    model = keras.Sequential([keras.Input([1]), keras.layers.Dense(2, name="head")])

    assert load_weights(model, tmp_path / "frozen.pb").complete
    assert [each.tolist() for each in model.get_weights()] == [[[1, 2]], [3, 3]]
    with pytest.raises(ValueError, match="is not frozen"):
        load_weights(model, tmp_path / "bare.pb")


def test_a_keras_3_file_is_refused_with_the_way_out(tmp_path):
    model = network(keras)
    model.save_weights(tmp_path / "new.weights.h5")
    with pytest.raises(ValueError, match=r"use model\.load_weights"):
        load_weights(model, tmp_path / "new.weights.h5")
