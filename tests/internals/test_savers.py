"""What checkpoints assume about `Saver` and object-based checkpoints."""

import gc

import keras
import pytest
import tensorflow as tf

from compat.runtime.internals import savers
from compat.runtime.internals.keras3.layers import sublayers

v1 = tf.compat.v1


def test_saver_tells_its_variables_by_key_with_their_whole_shapes(graph):
    parts = v1.get_variable("table", [4, 2], partitioner=v1.fixed_size_partitioner(2))
    bias = v1.get_variable("bias", [3])

    assert [key for key, _ in savers.variables_of(v1.train.Saver())] == ["table", "table", "bias"]
    named = v1.train.Saver({"a": parts, "b": bias})
    assert dict(savers.expected_shapes(named)) == {"a": [4, 2], "b": [3]}
    assert list(savers.expected_shapes(v1.train.Saver(reshape=True))) == []


def test_only_a_variable_of_a_graph_has_an_op():
    assert savers.op_of(tf.Variable(1.0)) is None
    with tf.Graph().as_default():
        assert savers.op_of(tf.Variable(1.0, name="weight")).name == "weight"


def test_saver_can_be_told_of_a_checkpoint_and_then_deletes_the_surplus(graph, tmp_path):
    v1.get_variable("weight", [])
    saver = v1.train.Saver(max_to_keep=1, pad_step_number=True)
    for name in "ab":
        (tmp_path / f"{name}.index").touch()
        savers.record_checkpoint(saver, str(tmp_path), str(tmp_path / name), "listing")
        savers.delete_surplus(saver, "meta")

    assert savers.pads_step_number(saver)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["b.index", "listing"]


def test_keys_of_objects_are_those_that_a_checkpoint_writes(tmp_path):
    layer = keras.layers.Dense(1)
    layer.build((None, 1))
    checkpoint = tf.train.Checkpoint(step=tf.Variable(1), layer=layer)
    written = {key for key, _ in tf.train.list_variables(checkpoint.write(tmp_path / "c"))}

    found = {key for key, _ in savers.variables_of_objects(checkpoint)}
    assert found == written - {"_CHECKPOINTABLE_OBJECT_GRAPH"}


def test_graph_saver_can_hold_the_objects_of_a_checkpoint(graph):
    saver = savers.ObjectSaver(tf.train.Checkpoint(step=tf.Variable(1)), max_to_keep=1)
    keys = [spec.name for saveable in saver._var_list for spec in saveable.specs]
    assert "step/.ATTRIBUTES/VARIABLE_VALUE" in keys


def test_failed_read_lists_no_unread_values(tmp_path, caplog):
    path = tf.train.Checkpoint(a=tf.Variable([1]), b=tf.Variable(1)).write(tmp_path / "c")
    with pytest.raises(ValueError, match="shape"):
        savers.read_quietly(tf.train.Checkpoint(a=tf.Variable([1, 2])), path)
    gc.collect()
    assert "could not be found" not in caplog.text


def test_keras_3_layer_lists_the_layers_directly_inside_it():
    outer, inner = keras.layers.Layer(), keras.layers.Layer()
    outer.inner, inner.inner = inner, keras.layers.Layer()
    assert sublayers(outer) == [inner]
