"""A translator with attention and beam search, a BiLSTM-CRF tagger, and the cuDNN layers, each
restored from a checkpoint that TensorFlow 1.15.5 wrote when it ran this program with `--write`."""
# api: 1
import sys
import zlib

import numpy as np
import tensorflow as tf

nest = tf.nest


def data(name, *shape):
    """The same numbers for the same name, on every version."""
    random = np.random.RandomState(zlib.crc32(name.encode()))
    return random.uniform(-1, 1, shape).astype(np.float32)


def text(value):
    """Integers in full; for floats, the shape and two sums, of which one depends on the order."""
    if nest.is_nested(value):
        return "(%s)" % " ".join(map(text, nest.flatten(value)))
    value = np.asarray(value)
    if value.dtype.kind != "f":
        return str(value.astype(int).tolist()).replace(" ", "")
    flat = np.clip(value.ravel().astype(float), -50, 50)
    ordered = flat.dot(2 + np.sin(np.arange(flat.size)))
    return "%s %.5g %.5g" % (list(value.shape), np.abs(flat).sum(), ordered + 0.0)


S, R, C, CUDNN = tf.contrib.seq2seq, tf.contrib.rnn, tf.contrib.crf, tf.contrib.cudnn_rnn
WRITING = "--write" in sys.argv
END, GO, WORDS = 0, 1, 6


def batch(seed, size):
    random = np.random.RandomState(seed)
    lengths = random.randint(1, 5, size).astype(np.int32)
    words = random.randint(2, WORDS, (size, 4)) * (np.arange(4) < lengths[:, None])
    return words.astype(np.int32), lengths


def inputs():
    return tf.placeholder(tf.int32, [None, None], "words"), tf.placeholder(tf.int32, [None], "lengths")


def feeds(seed, size=4):
    return dict(zip(["words:0", "lengths:0"], batch(seed, size)))


def resume(name, session, loss, steps):
    """Restores the model with its optimizer, and trains it for two more steps."""
    op = tf.contrib.opt.LazyAdamOptimizer(0.03).minimize(loss)
    saver = tf.train.Saver()
    if WRITING:
        session.run(tf.global_variables_initializer())
        for seed in range(steps):
            session.run(op, feeds(seed, 32))
        saver.save(session, "./" + name, write_meta_graph=False, write_state=False)
    saver.restore(session, "./" + name)
    stored = {key for key, _ in tf.train.list_variables("./" + name)}
    print(name, "has every stored variable:", stored == {v.op.name for v in tf.global_variables()})
    print("  losses", [text(session.run([loss, op], feeds(seed))[0]) for seed in (1000, 1001)])


def translator(words, lengths, beams):
    """Learns to reverse its input. Returns the loss, or with `beams` the search's results."""
    size = tf.shape(words)[0]
    table = tf.get_variable("embedding", [WORDS, 4])
    memory, state = tf.nn.dynamic_rnn(R.LSTMCell(8), tf.nn.embedding_lookup(table, words), lengths, dtype=tf.float32)
    sources = S.tile_batch((memory, lengths, state), beams or 1)
    cell = S.AttentionWrapper(R.LSTMCell(8), S.BahdanauAttention(6, sources[0], sources[1], True), 6, True)
    state = cell.zero_state(size * (beams or 1), tf.float32).clone(cell_state=sources[2])
    head = tf.layers.Dense(WORDS, name="logits")
    if beams:
        decoder = S.BeamSearchDecoder(cell, table, tf.fill([size], GO), END, state, beams, head, 0.6)
        outputs, state, _ = S.dynamic_decode(decoder, maximum_iterations=7)
        scores = outputs.beam_search_decoder_output.scores[:, -1]
        return outputs.predicted_ids, scores, state.lengths, state.cell_state.alignment_history
    answer = tf.reverse_sequence(words, lengths, 1)
    given = tf.nn.embedding_lookup(table, tf.pad(answer, [[0, 0], [1, 0]], constant_values=GO))
    outputs, _, _ = S.dynamic_decode(S.BasicDecoder(cell, S.TrainingHelper(given, lengths + 1), state, head))
    targets = tf.pad(answer, [[0, 0], [0, 1]])[:, : tf.reduce_max(lengths) + 1]
    return S.sequence_loss(outputs.rnn_output, targets, tf.sequence_mask(lengths + 1, dtype=tf.float32))


with tf.Graph().as_default(), tf.Session() as session:
    words, lengths = inputs()
    with tf.variable_scope("model"):
        loss = translator(words, lengths, 0)
    with tf.variable_scope("model", reuse=True):
        search = translator(words, lengths, 3)
    resume("translator", session, loss, 80)
    found = session.run(search, feeds(2000))
    print("  sources", text(batch(2000, 4)[0]))
    print("  best", text(found[0][:, :, 0]))
    print("  search", text(found))

with tf.Graph().as_default(), tf.Session() as session:
    words, lengths = inputs()
    embedded = tf.nn.embedding_lookup(tf.get_variable("embedding", [WORDS, 4]), words)
    steps = tf.transpose(embedded, [1, 0, 2])
    cells = [R.LSTMBlockFusedCell(4), R.TimeReversedFusedRNN(R.LSTMBlockFusedCell(4))]
    both = tf.concat([cell(steps, dtype=tf.float32, sequence_length=lengths)[0] for cell in cells], 2)
    potentials = tf.layers.dense(tf.transpose(both, [1, 0, 2]), 3)
    likelihood, transitions = C.crf_log_likelihood(potentials, tf.cumsum(words % 2, 1) % 3, lengths)
    resume("tagger", session, -tf.reduce_mean(likelihood), 30)
    print("  tags", text(session.run(C.crf_decode(potentials, transitions, lengths), feeds(2000))))


def with_compatible_cells(make, both_ways, steps, lengths):
    """1.15 runs its cuDNN layers only on a GPU. These cells are its way to get their numbers."""
    options = dict(dtype=tf.float32, sequence_length=lengths, time_major=True)
    if both_ways:
        outputs, forward, backward = R.stack_bidirectional_dynamic_rnn([make(3), make(3)], [make(3), make(3)], steps, **options)
        last = [state for pair in zip(forward, backward) for state in pair]
    else:
        outputs, last = tf.nn.dynamic_rnn(R.MultiRNNCell([make(3), make(3)]), steps, **options)
    return outputs, [tf.stack(part) for part in zip(*(nest.flatten(state)[::-1] for state in last))]


with tf.Graph().as_default(), tf.Session() as session:
    steps, lengths, results = tf.constant(data("x", 4, 2, 5)), tf.constant([4, 2]), []
    for scope, layer, make, both_ways in [
        ("cudnn_lstm", CUDNN.CudnnLSTM, CUDNN.CudnnCompatibleLSTMCell, True),
        ("cudnn_lstm_1", CUDNN.CudnnLSTM, CUDNN.CudnnCompatibleLSTMCell, False),
        ("cudnn_gru", CUDNN.CudnnGRU, CUDNN.CudnnCompatibleGRUCell, True),
        ("cudnn_rnn_tanh", CUDNN.CudnnRNNTanh, R.BasicRNNCell, False),
        ("cudnn_rnn_relu", CUDNN.CudnnRNNRelu, lambda n: R.BasicRNNCell(n, tf.nn.relu), False),
    ]:
        if WRITING:
            with tf.variable_scope(scope):
                results.append(with_compatible_cells(make, both_ways, steps, lengths))
        else:
            layer = layer(2, 3, direction="bidirectional" if both_ways else "unidirectional", dropout=0.5)
            results.append(layer(steps, sequence_lengths=lengths, training=False))
    session.run(tf.global_variables_initializer())
    if WRITING:
        session.run([v.assign(data(v.op.name, *v.shape.as_list())) for v in tf.global_variables()])
        tf.train.Saver().save(session, "./cudnn", write_meta_graph=False, write_state=False)
    tf.train.Saver().restore(session, "./cudnn")
    slopes = tf.gradients([outputs for outputs, _ in results], steps)
    for result in session.run(results + slopes):
        print("cudnn", text(result))
