"""Writes this folder's checkpoints and outputs. Run it here, on TensorFlow 1.15.5."""

import glob
import os
import shutil
import tempfile

import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
arrays = {
    "images": rng.randn(2, 5, 5, 2).astype("float32"),
    "sequences": rng.randn(2, 4, 3).astype("float32"),
    "rows": rng.randn(4, 3).astype("float32"),
    "ids": np.array([[0, 4, 2], [3, 1, 4]], "int32"),
}


def layers():
    images, sequences, rows, ids = (tf.constant(value) for value in arrays.values())
    slim, cells, contrib = tf.contrib.slim, tf.nn.rnn_cell, tf.contrib.rnn
    out = {}
    with tf.variable_scope("tower"):
        x = tf.layers.conv2d(images, 3, 2, activation=tf.nn.relu, name="conv")
        x = tf.layers.batch_normalization(x, name="norm")
        x = tf.layers.separable_conv2d(x, 2, 2, name="separable")
        x = tf.layers.conv2d_transpose(x, 3, 2, name="up")
        out["tower"] = tf.layers.dense(tf.layers.flatten(x), 2, name="logits")
    with tf.variable_scope("slim"):
        x = slim.conv2d(images, 3, 2, normalizer_fn=slim.batch_norm, scope="stem",
                        normalizer_params={"is_training": False})  # fmt: skip
        x = slim.separable_conv2d(x, None, 2, 2, scope="depthwise")
        x = slim.conv2d(x, 2, 1, activation_fn=None, scope="logits")
        out["slim"] = x
    with tf.variable_scope("text", partitioner=tf.fixed_size_partitioner(2)):
        table = tf.get_variable("embedding", (5, 4))
        x = tf.nn.embedding_lookup(table, ids, partition_strategy="div")
        x = tf.layers.conv1d(x, 3, 2, name="window")
    out["text"] = tf.contrib.layers.layer_norm(x, begin_norm_axis=-1, scope="text/LayerNorm")
    out["unnamed"] = rows @ tf.Variable(tf.zeros((3, 2))) + tf.Variable(tf.zeros((1, 2)))
    recurrent = {
        "basic_lstm": cells.BasicLSTMCell(2),
        "lstm": cells.LSTMCell(2),
        "half_forget": cells.LSTMCell(2, forget_bias=0.5),
        "block_lstm": contrib.LSTMBlockCell(2),
        "cudnn_lstm": tf.contrib.cudnn_rnn.CudnnCompatibleLSTMCell(2),
        "peepholes": cells.LSTMCell(2, use_peepholes=True),
        "projected": cells.LSTMCell(2, num_proj=2),
        "gru": cells.GRUCell(2),
        "block_gru": contrib.GRUBlockCell(2),
        "cudnn_gru": tf.contrib.cudnn_rnn.CudnnCompatibleGRUCell(2),
        "simple": cells.BasicRNNCell(2),
        "stack": cells.MultiRNNCell([cells.LSTMCell(2), cells.GRUCell(2)]),
    }
    for name, cell in recurrent.items():
        with tf.variable_scope(name):
            out[name] = tf.nn.dynamic_rnn(cell, sequences, dtype=tf.float32)[0]
    with tf.variable_scope("both"):
        pair = cells.LSTMCell(2), cells.LSTMCell(2)
        both, _ = tf.nn.bidirectional_dynamic_rnn(*pair, sequences, dtype=tf.float32)
    out["both"] = tf.concat(both, -1)
    out["old_keras"] = tf.keras.layers.LSTM(2, return_sequences=True, name="old_keras")(sequences)

    logits = tf.trainable_variables("tower/logits")
    step = tf.train.get_or_create_global_step()
    tf.train.AdamOptimizer().minimize(tf.reduce_sum(out["tower"]), step, logits)
    tf.train.ExponentialMovingAverage(0.9).apply(logits)
    with tf.Session() as session:
        session.run(step.initializer)
        for variable in tf.global_variables():
            if variable is not step:
                low = 0.5 if "variance" in variable.name else -1
                variable.load(rng.uniform(low, 1, variable.shape.as_list()), session)
        arrays.update(session.run(out))
        tf.train.Saver().save(session, "./layers", write_meta_graph=False, write_state=False)


def canned():
    column = tf.feature_column
    word = column.categorical_column_with_identity("word", 5)
    row = column.numeric_column("row", (3,))
    features = {"row": arrays["rows"], "word": np.array([0, 4, 2, 1])}

    def input_fn():
        return tf.data.Dataset.from_tensors((features, [0, 1, 2, 1]))

    def split():
        return {"model_dir": tempfile.mkdtemp(), "n_classes": 3}

    models = {
        "dnn": tf.estimator.DNNClassifier(
            [4], [row, column.embedding_column(word, 2)], batch_norm=True,
            input_layer_partitioner=tf.fixed_size_partitioner(2), **split()
        ),
        "linear": tf.estimator.LinearClassifier([row, word], **split()),
    }  # fmt: skip
    for name, model in models.items():
        model.train(lambda: input_fn().repeat(), steps=5)
        arrays[name] = np.stack([each["logits"] for each in model.predict(input_fn)])
        os.makedirs(name, exist_ok=True)
        for path in glob.glob(model.latest_checkpoint() + ".[id]*"):
            shutil.copy(path, name)
        shutil.rmtree(model.model_dir)


layers()
canned()
np.savez_compressed("arrays.npz", **arrays)
