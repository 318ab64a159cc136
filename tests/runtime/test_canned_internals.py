"""What canned Estimators assume about Keras's private names."""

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
