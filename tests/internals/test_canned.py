"""What canned Estimators assume about the private names of TensorFlow and Keras."""

import keras
import tensorflow as tf

from compat.runtime.internals import canned


def test_keras_3_keeps_the_source_of_its_rate_in_a_private_attribute():
    schedule = keras.optimizers.schedules.ExponentialDecay(0.5, 10, 0.1)

    assert canned.keras_3_rate(keras.optimizers.SGD(schedule)) is schedule
    assert canned.keras_3_rate(keras.optimizers.SGD(0.5)).value.numpy() == 0.5


def test_keras_2_still_has_the_layers_and_cells_of_tensorflow_1():
    legacy = canned.keras_legacy()
    with tf.Graph().as_default():
        cell = legacy.rnn_cell.MultiRNNCell([legacy.rnn_cell.GRUCell(3)])
        outputs = legacy.layers.dense(tf.ones([1, 2]), cell.output_size)

    assert outputs.shape == [1, 3]


def test_keras_2_still_has_the_dense_features_of_tensorflow_1():
    ids = tf.feature_column.categorical_column_with_identity("id", 4)
    with tf.Graph().as_default():
        layer = canned.keras_dense_features([tf.feature_column.embedding_column(ids, 2)])
        layer({"id": tf.constant([[1]])})

    assert [weight.name.partition("/")[2] for weight in layer.weights] == [
        "id_embedding/embedding_weights:0"
    ]


def test_columns_are_sorted_by_name_and_scoped_by_a_plain_one():
    columns = [tf.feature_column.numeric_column(key) for key in ("b", "a:1")]

    assert isinstance(columns[0], canned.NUMERIC_COLUMNS)
    assert [column.name for column in canned.sorted_columns(columns)] == ["a:1", "b"]
    assert canned.scoped_column_name("a:1") == "a_1"


def test_k_means_has_the_methods_that_are_overridden():
    overridden = {name for name in vars(canned.OrderedKMeans) if not name.startswith("__")}
    assert overridden <= set(vars(canned.clustering_ops.KMeans))


def test_tpu_column_keeps_the_device_that_it_asks_for():
    ids = tf.feature_column.categorical_column_with_identity("id", 4)
    column = tf.compat.v1.tpu.experimental.embedding_column

    assert not canned.looks_up_on_tensor_cores(column(ids, 2))
    assert canned.looks_up_on_tensor_cores(
        column(ids, 2, embedding_lookup_device="tpu_tensor_core", tensor_core_shape=[None, 1])
    )
