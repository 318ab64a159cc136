"""Where tf-compat does better than 1.15, or what 1.15 cannot record on a CPU. Run under api 1."""

import numpy as np
import tensorflow as tf
from numpy.testing import assert_allclose
from tensorflow.python.eager import context

contrib = tf.contrib
X = np.random.RandomState(0).uniform(-1, 1, (4, 2, 3)).astype(np.float32)


def scenario(function):
    with tf.Graph().as_default(), tf.Session() as session:
        function(session)
    print(function.__name__)


@scenario
def minimize_decays_only_the_listed_variables_after_their_gradient(session):
    listed, other = tf.Variable(2.0), tf.Variable(2.0)
    optimizer = contrib.opt.MomentumWOptimizer(0.5, 0.1, 0.0)
    step = optimizer.minimize(listed**2 + other**2, decay_var_list=[listed])
    session.run(tf.global_variables_initializer())
    session.run(step)
    assert_allclose(session.run([listed, other]), [2 - 1 - 0.4, 2 - 0.4], rtol=1e-6)


@scenario
def listed_variable_decays_when_it_is_mirrored(session):
    strategy = tf.distribute.MirroredStrategy(["/cpu:0"])
    with strategy.scope():
        listed, other = tf.Variable(2.0), tf.Variable(2.0)
        optimizer = contrib.opt.MomentumWOptimizer(0.5, 0.1, 0.0)
        step = strategy.run(
            lambda: optimizer.minimize(listed**2 + other**2, decay_var_list=[listed])
        )
    session.run(tf.global_variables_initializer())
    session.run(step)
    assert_allclose(session.run([listed, other]), [2 - 1 - 0.4, 2 - 0.4], rtol=1e-6)


@scenario
def every_bucket_of_one_cell_has_the_same_encoder(session):
    cell, steps = contrib.rnn.MultiRNNCell([contrib.rnn.GRUCell(2)]), [tf.constant([0, 1])] * 2

    def model(sources, targets):
        return contrib.legacy_seq2seq.embedding_attention_seq2seq(sources, targets, cell, 3, 3, 2)

    outputs, _ = contrib.legacy_seq2seq.model_with_buckets(
        steps, steps, steps, [tf.ones(2)] * 2, [(2, 1), (2, 2)], model
    )
    session.run(tf.global_variables_initializer())
    assert_allclose(*session.run([outputs[0][0], outputs[1][0]]), atol=1e-6)


@scenario
def a_convolutional_skip_connection_lasts_many_steps(session):
    cell = contrib.rnn.ConvLSTMCell(1, [3, 1], 2, [2], skip_connection=True)
    outputs, _ = tf.nn.dynamic_rnn(cell, tf.constant(X[..., None]), dtype=tf.float32)
    session.run(tf.global_variables_initializer())
    assert_allclose(session.run(outputs)[..., 2], X)


@scenario
def cudnn_layers_carry_state_drop_out_and_share_weights(session):
    def layer():
        return contrib.cudnn_rnn.CudnnLSTM(2, 5, dropout=0.5, name="lstm")

    steps = tf.constant(X)
    with tf.variable_scope("model"):
        first = layer()
        whole, _ = first(steps, training=False)
    with tf.variable_scope("model", reuse=True):
        _, state = layer()(steps[:2], training=False)
    rest, _ = first(steps[2:], state, training=False)
    by_batch, _ = first(tf.transpose(steps, [1, 0, 2]), time_major=False, training=False)
    dropped, _ = first(steps)
    assert first.trainable_variables == tf.trainable_variables()
    session.run(tf.global_variables_initializer())
    whole, rest, by_batch, dropped = session.run([whole, rest, by_batch, dropped])
    assert_allclose(rest, whole[2:], atol=1e-6)
    assert_allclose(by_batch.transpose(1, 0, 2), whole, atol=1e-6)
    assert not np.allclose(dropped, whole)


@scenario
def beam_search_is_served_from_a_saved_model(session):
    starts, table = tf.placeholder(tf.int32, [None]), tf.get_variable("table", [5, 3])
    cell = contrib.rnn.LSTMBlockCell(5)
    state = cell.zero_state(2 * tf.size(starts), tf.float32)
    decoder = contrib.seq2seq.BeamSearchDecoder(cell, table, starts, 0, state, 2)
    ids = contrib.seq2seq.dynamic_decode(decoder, maximum_iterations=3)[0].predicted_ids
    session.run(tf.global_variables_initializer())
    tf.saved_model.simple_save(session, "export", {"starts": starts}, {"ids": ids})
    served = contrib.predictor.from_saved_model("export")({"starts": [1, 2, 3]})
    assert served["ids"].tolist() == session.run(ids, {starts: [1, 2, 3]}).tolist()


@scenario
def eager_cells_and_mechanisms_keep_their_weights(_):
    with context.eager_mode():
        memory = tf.constant(X)
        cell = contrib.seq2seq.AttentionWrapper(
            contrib.rnn.LayerNormBasicLSTMCell(3), contrib.seq2seq.BahdanauAttention(3, memory)
        )
        first, second = (cell(memory[:, 0], cell.zero_state(4, tf.float32))[0] for _ in range(2))
        assert_allclose(first, second)
