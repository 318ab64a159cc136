"""Programs that rely on tf.set_random_seed and default initialisers draw the numbers they drew."""
# api: 1
import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
FLAT = rng.randn(6, 4).astype("float32")
IMAGES = rng.randn(6, 6, 6, 2).astype("float32")
STEPS = rng.randn(6, 3, 4).astype("float32")
LABELS = np.arange(6) % 3


def scenario(build):
    """Builds `build()`, draws once after it, and trains two steps."""
    with tf.Graph().as_default():
        tf.set_random_seed(7)
        output = build()
        after = tf.random_uniform([])
        loss = tf.reduce_mean(tf.square(output - 1.0))
        step = tf.no_op()
        if tf.trainable_variables():
            step = tf.train.AdamOptimizer(0.01).minimize(loss)
        with tf.Session() as session:
            session.run([tf.global_variables_initializer(), tf.tables_initializer()])
            losses = [session.run([loss, step])[0] for _ in range(2)]
            print(build.__name__, "%.5f %.5f next draw %.5f" % (losses[0], losses[1], session.run(after)))
            print("   ", [v.op.name for v in tf.trainable_variables()])


def fed(value):
    return tf.placeholder_with_default(value, (None,) + value.shape[1:])


def head(x):
    return tf.layers.dense(x, 2)


@scenario
def variables():
    w = tf.Variable(tf.truncated_normal([4, 3], stddev=0.1))
    b = tf.Variable(tf.zeros([3]))
    v = tf.Variable(tf.random_normal([3, 2]))
    return tf.matmul(tf.nn.relu(tf.matmul(fed(FLAT), w) + b), v)


@scenario
def get_variable():
    x = fed(FLAT)
    for i, initializer in enumerate([
            None, tf.truncated_normal_initializer(stddev=0.5), tf.random_normal_initializer(),
            tf.random_uniform_initializer(-1, 1), tf.random_uniform_initializer(), tf.variance_scaling_initializer(),
            tf.glorot_normal_initializer(), tf.orthogonal_initializer(), tf.uniform_unit_scaling_initializer()]):
        x = tf.tanh(tf.matmul(x, tf.get_variable("w%d" % i, [4, 4], initializer=initializer)))
    return x


@scenario
def resource_variables():
    with tf.variable_scope("s", use_resource=True):
        return head(tf.layers.dense(fed(FLAT), 3))


@scenario
def dense():
    return head(tf.layers.dense(fed(FLAT), 5, tf.nn.relu))


@scenario
def dense_on_sequences():
    return head(tf.layers.dense(fed(STEPS), 5))


@scenario
def convolution():
    x = tf.layers.conv2d(fed(IMAGES), 3, 3, padding="same", activation=tf.nn.relu)
    return head(tf.layers.flatten(tf.layers.max_pooling2d(x, 2, 2)))


@scenario
def other_convolutions():
    x = tf.layers.conv2d_transpose(tf.layers.separable_conv2d(fed(IMAGES), 3, 3), 2, 2)
    return head(tf.layers.conv1d(tf.reduce_mean(x, 1), 2, 2))


@scenario
def raw_convolution():
    x = tf.nn.conv2d(fed(IMAGES), tf.get_variable("k", [3, 3, 2, 2]), [1, 1, 1, 1], "SAME")
    x = tf.nn.max_pool(tf.nn.bias_add(x, tf.get_variable("b", [2])), [1, 2, 2, 1], [1, 2, 2, 1], "SAME")
    return head(tf.reshape(x, [-1, 18]))


@scenario
def batch_norm():
    return head(tf.layers.batch_normalization(tf.layers.dense(fed(FLAT), 3), training=True))


@scenario
def fused_batch_norm():
    return head(tf.layers.batch_normalization(fed(IMAGES), training=True))


@scenario
def switched_batch_norm():
    return head(tf.layers.batch_normalization(fed(IMAGES), training=tf.placeholder_with_default(True, [])))


@scenario
def layers_dropout():
    return head(tf.layers.dropout(tf.layers.dense(fed(FLAT), 8), 0.3, training=True))


@scenario
def switched_dropout():
    return head(tf.layers.dropout(fed(FLAT), 0.3, training=tf.placeholder_with_default(True, [])))


@scenario
def keep_prob_dropout():
    return head(tf.nn.dropout(tf.nn.dropout(fed(FLAT), 0.7), tf.placeholder_with_default(0.8, [])))


@scenario
def embedding():
    return head(tf.nn.embedding_lookup(tf.get_variable("e", [3, 4]), LABELS))


@scenario
def softmax_losses():
    logits = tf.layers.dense(fed(FLAT), 3)
    first = tf.losses.sparse_softmax_cross_entropy(LABELS, logits)
    second = tf.nn.softmax_cross_entropy_with_logits(labels=tf.one_hot(LABELS, 3), logits=logits)
    return head(tf.nn.softmax(logits)) + first + tf.reduce_mean(second)


@scenario
def lstm():
    return head(tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(3), fed(STEPS), dtype=tf.float32)[0][:, -1])


@scenario
def stacked_cells():
    cells = [tf.nn.rnn_cell.BasicLSTMCell(3), tf.nn.rnn_cell.GRUCell(3), tf.nn.rnn_cell.BasicRNNCell(3)]
    return head(tf.nn.dynamic_rnn(tf.nn.rnn_cell.MultiRNNCell(cells), fed(STEPS), dtype=tf.float32)[0][:, -1])


@scenario
def static_rnn():
    return head(tf.nn.static_rnn(tf.nn.rnn_cell.GRUCell(3), tf.unstack(fed(STEPS), axis=1), dtype=tf.float32)[1])


@scenario
def keras_layers():
    return tf.keras.layers.Dense(2)(tf.keras.layers.Dense(3, activation="relu")(fed(FLAT)))


@scenario
def generator():
    x = tf.reshape(tf.layers.dense(tf.random_normal([6, 3]), 8), [-1, 2, 2, 2])
    x = tf.nn.leaky_relu(tf.layers.conv2d_transpose(x, 2, 3, strides=2, padding="same"))
    return head(tf.layers.flatten(tf.layers.average_pooling2d(x, 2, 2)))


@scenario
def bidirectional_with_lengths():
    cells = [tf.nn.rnn_cell.DropoutWrapper(tf.nn.rnn_cell.LSTMCell(2), output_keep_prob=0.8) for _ in range(2)]
    outputs, _ = tf.nn.bidirectional_dynamic_rnn(*cells, fed(STEPS), sequence_length=LABELS + 1, dtype=tf.float32,
                                                 parallel_iterations=1)
    return head(tf.concat(outputs, -1))


@scenario
def keras_convolution():
    layers = tf.keras.layers
    x = layers.MaxPool2D()(layers.Conv2D(2, 3, activation="relu")(fed(IMAGES)))
    return layers.Dense(2)(layers.Dropout(0.2)(layers.Flatten()(x), training=True))


@scenario
def contrib_layers():
    layers = tf.contrib.layers
    x = layers.flatten(layers.max_pool2d(layers.conv2d(fed(IMAGES), 2, 3), 2))
    return layers.fully_connected(layers.layer_norm(layers.fully_connected(x, 4)), 2, activation_fn=None)


@scenario
def feature_columns():
    columns = tf.feature_column
    words = columns.categorical_column_with_hash_bucket("word", 5)
    features = {"x": fed(FLAT), "word": tf.constant([[letter] for letter in "abcdef"])}
    return head(columns.input_layer(features, [columns.numeric_column("x", 4), columns.embedding_column(words, 2)]))


@scenario
def iterators():
    dataset = tf.data.Dataset.from_tensor_slices(FLAT).shuffle(6).batch(2).repeat()
    dataset.make_initializable_iterator()
    tf.data.make_initializable_iterator(dataset)
    return head(dataset.make_one_shot_iterator().get_next())
