"""Each kind of model becomes the layers that it was made of, and gives the old outputs."""

import keras
import numpy as np
import pytest
import tensorflow.compat.v1 as tf
import tf_slim
from tf_keras.api._v1.keras.__internal__.legacy import layers, rnn_cell

pytestmark = pytest.mark.filterwarnings("ignore")

LENGTHS = [5, 1, 3, 0]


def weight(name, *shape):
    return tf.get_variable(name, shape)


def test_bare_products_become_dense_layers_and_a_fed_rate_dropout(old):
    def build():
        keep = tf.placeholder_with_default(1.0, [], "keep")
        x = tf.nn.relu(old.input("x", [None, 3]) @ weight("w", 3, 5) + weight("b", 5))
        return tf.matmul(tf.nn.dropout(x, keep), weight("v", 2, 5), transpose_b=True)

    ported = old.ported(build)
    assert ported.report.layers == {"Dense": 2, "Dropout": 1}
    assert ported.report.operations == {}
    assert "DROPOUT_RATE = 0.0" in ported.code


@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize("branches_are_functions", [False, True])
def test_a_switch_becomes_keras_s_training(old, fused, branches_are_functions):
    def build():
        training = tf.placeholder_with_default(False, [], "phase")
        x = old.input("x", [None, 3, 3, 2])
        x = layers.batch_normalization(x, momentum=0.9, training=training, fused=fused)
        return layers.dropout(x, 0.25, training=training)

    if branches_are_functions:
        tf.enable_control_flow_v2()
    ported = old.ported(build)
    norm, dropout = ported.model.layers[1:]
    assert (type(norm).__name__, dropout.rate) == ("BatchNormalization", 0.25)
    assert branches_are_functions or norm.momentum == 0.9
    assert len(norm.trainable_weights) == 2


def test_repeated_blocks_become_a_function_and_a_loop(old):
    def build():
        x = old.input("x", [None, None, None, 2])
        for index in range(4):
            with tf.variable_scope(f"block_{index}"):
                y = layers.conv2d(x, 3, 3, padding="same", activation=tf.nn.relu, name="first")
                x += layers.conv2d(y, 2, 1, name="second")
        return x

    ported = old.ported(build)
    assert ported.code.count("layers.Conv2D(") == 2
    assert "for index in range(4):" in ported.code
    assert ported.model.get_layer("block_3_second").filters == 2
    assert ported.model.input_shape == (None, None, None, 2)


def test_the_convolutions(old):
    def build():
        image = old.input("image", [None, None, None, 2], np.ones([2, 7, 9, 2]).cumsum(2))
        x = layers.separable_conv2d(image, 3, 3, 2, "same")
        x = tf.nn.atrous_conv2d(x, weight("holes", 3, 3, 3, 3), 2, "SAME")
        x = tf.nn.conv2d_transpose(x, weight("up", 3, 3, 2, 3), tf.shape(image), 2) + weight("b", 2)
        x = tf.image.resize_bilinear(x, [5, 6], align_corners=True)
        x = tf.nn.conv2d_transpose(x, weight("odd", 4, 4, 1, 2), [tf.shape(x)[0], 9, 11, 1], 2)
        return layers.conv1d(tf.reshape(x, [-1, 9, 11]), 2, 3, dilation_rate=2)

    assert old.ported(build).report.layers == {
        **dict.fromkeys(["SeparableConv2D", "Conv2D", "CropLike", "Resize"], 1),
        **{"Conv2DTranspose": 2, "Cropping2D": 1, "Conv1D": 1},
    }


def test_channels_first_is_compared_on_a_cpu(old):
    try:
        keras.ops.conv(tf.ones([1, 1, 1, 1]), tf.ones([1, 1, 1, 1]), data_format="channels_first")
    except tf.errors.UnimplementedError:
        pytest.skip("this Keras cannot convolve with channels first on a CPU")
    twins = []

    def build():
        x, kernel, bias = old.input("x", [None, 2, 6, 6]), weight("k", 3, 3, 2, 4), weight("b", 4)
        for layout, image in (("NHWC", tf.transpose(x, [0, 2, 3, 1])), ("NCHW", x)):
            y = tf.nn.conv2d(image, kernel, 1, "SAME", data_format=layout)
            y = tf.nn.max_pool(tf.nn.bias_add(y, bias, layout), 2, 2, "VALID", layout)
            twins.append(tf.reduce_mean(y, [1, 2] if layout == "NHWC" else [2, 3]))
        return twins[1]

    ported = old.ported(build, lambda session: session.run(twins[:1], old.feeds))
    assert list(ported.report.layers) == ["Conv2D", "MaxPooling2D", "GlobalAveragePooling2D"]


@pytest.mark.parametrize(
    ("cell", "options", "kind"),
    [
        ("BasicLSTMCell", {"forget_bias": 0.7}, "LSTM"),
        ("GRUCell", {}, "GRU"),
        ("BasicRNNCell", {}, "SimpleRNN"),
        ("LSTMCell", {"use_peepholes": True, "num_proj": 2, "cell_clip": 0.3}, "RNN"),
    ],
)
def test_dynamic_rnn_with_lengths(old, cell, options, kind):
    def build():
        x, lengths = old.input("x", [None, None, 3]), old.input("n", [None], LENGTHS, tf.int32)
        made = getattr(rnn_cell, cell)(4, **options)
        return tf.nn.dynamic_rnn(made, x, lengths, dtype=tf.float32)

    assert old.ported(build).report.layers == {"SequenceMask": 1, kind: 1}


def test_both_directions_become_one_layer(old):
    def build():
        x, lengths = old.input("x", [None, None, 3]), old.input("n", [None], LENGTHS, tf.int32)
        cells = [rnn_cell.LSTMCell(2) for _ in range(2)]
        sides, _ = tf.nn.bidirectional_dynamic_rnn(*cells, x, lengths, dtype=tf.float32)
        return layers.dense(tf.concat(sides, 2), 3)

    assert old.ported(build).report.layers == {"SequenceMask": 1, "Bidirectional": 1, "Dense": 1}


def test_unrolled_steps_are_rolled_up(old):
    def build():
        stack = rnn_cell.MultiRNNCell([rnn_cell.BasicLSTMCell(2), rnn_cell.GRUCell(3)])
        steps = tf.unstack(old.input("x", [None, 4, 3]), axis=1)
        return tf.nn.static_rnn(stack, steps, dtype=tf.float32)[0][-1]

    ported = old.ported(build)
    assert (ported.report.layers, ported.report.operations) == ({"LSTM": 1, "GRU": 1}, {})


def test_unrolled_steps_with_lengths_get_a_mask(old):
    def build():
        stack = rnn_cell.MultiRNNCell([rnn_cell.GRUCell(3), rnn_cell.BasicLSTMCell(2)])
        steps = tf.unstack(old.input("x", [None, 5, 4]), axis=1)
        lengths = old.input("n", [None], LENGTHS, tf.int32)
        outputs, states = tf.nn.static_rnn(stack, steps, None, tf.float32, lengths)
        return tf.stack(outputs, 1), states

    ported = old.ported(build)
    assert ported.report.layers == {"SequenceMask": 1, "GRU": 1, "LSTM": 1}
    assert ported.report.operations == {}


def test_attention_over_flattened_rows_keeps_its_unknown_length(old):
    def build():
        x = old.input("x", [None, None, 4])
        batch, steps, rows = tf.shape(x)[0], tf.shape(x)[1], tf.reshape(x, [-1, 4])
        query, key, value = (
            tf.transpose(tf.reshape(layers.dense(rows, 4), [batch, steps, 2, 2]), [0, 2, 1, 3])
            for _ in range(3)
        )
        mixed = tf.nn.softmax(tf.matmul(query, key, transpose_b=True)) @ value
        rows += tf.reshape(tf.transpose(mixed, [0, 2, 1, 3]), [batch * steps, 4])
        rows = tf_slim.layer_norm(rows, begin_norm_axis=-1)
        return tf.reshape(rows, [batch, steps, 4])

    ported = old.ported(build)
    assert ported.report.layers == {"Reshape": 4, "Dense": 3, "LayerNormalization": 1}
    assert "lambda" not in ported.code


def test_shared_and_tied_weights_stay_one(old):
    def build():
        table, results = weight("words", 9, 3), []
        for name in ("left", "right"):
            x = tf.gather(table, old.input(name, [None], [0, 8, 3], tf.int32))
            results.append(layers.dense(x, 3, name="tower", reuse=tf.AUTO_REUSE))
        return tf.matmul(results[0] * results[1], table, transpose_b=True)

    shapes = [tuple(each.shape) for each in old.ported(build).model.trainable_weights]
    assert sorted(shapes) == [(3,), (3, 3), (9, 3)]


@pytest.mark.parametrize("strategy", ["mod", "div"])
def test_a_partitioned_table_is_put_together(old, strategy):
    def build():
        table = tf.get_variable("table", [7, 2], partitioner=tf.fixed_size_partitioner(3))
        ids = old.input("ids", [None], range(7), tf.int64)
        return tf.nn.embedding_lookup(table, ids, strategy)

    assert old.ported(build).report.layers == {"Embedding": 1}


@pytest.mark.parametrize("use_resource", [False, True])
def test_feature_columns(old, use_resource):
    def build():
        tf.get_variable_scope().set_use_resource(use_resource)
        columns = tf.feature_column
        items = old.input("item", [None, 2], [[0, 4], [-1, 2], [-1, -1], [7, 1]], tf.int64)
        number = columns.numeric_column("age")
        category = columns.categorical_column_with_identity("item", 5, default_value=3)
        used = [number, columns.bucketized_column(number, [0.0, 1.0])]
        used += [columns.embedding_column(category, 2), columns.indicator_column(category)]
        return columns.input_layer({"item": items, "age": old.input("age", [None, 1])}, used)

    assert old.ported(build).report.layers["Embedding"] == 1


def test_a_guard_against_zero_is_not_taken_for_relu(old):
    ported = old.ported(lambda: tf.nn.l2_normalize(old.input("x", [None, 2], [[0, 0], [3, 4]]), 1))
    assert "relu" not in ported.code


def test_ops_that_are_no_layer(old):
    def build():
        x = old.input("x", [None, 4, 4])
        rows = tf.stack([tf.range(tf.shape(x)[0]), tf.argmax(x[:, 0], 1, output_type=tf.int32)], 1)
        return [
            *tf.nn.top_k(x, 2),
            tf.gather_nd(x, rows),
            tf.matrix_band_part(x, 1, 0),
            tf.cumsum(x, 1, exclusive=True, reverse=True),
            tf.nn.softmax(x, axis=1),
            tf.depth_to_space(x[:, None], 2),
            tf.clip_by_value(x[1:], -0.5, 0.5),
        ]

    assert old.ported(build).report.layers == {}
