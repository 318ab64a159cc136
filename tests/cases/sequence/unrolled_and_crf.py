"""tf.contrib.legacy_seq2seq and tf.contrib.crf."""
# api: 1
import traceback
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


def shapes(tensors):
    return [t.shape.as_list() if t.shape.ndims is not None else None for t in nest.flatten(tensors)]


def start(session):
    """Lists the variables, with the value of those that start constant, and sets them by name."""
    variables = sorted(tf.global_variables(), key=lambda v: v.op.name)
    session.run(tf.global_variables_initializer())
    for v, value in zip(variables, session.run(variables)):
        constant = " = %.4g" % value.flat[0] if value.min() == value.max() else ""
        print("  %s %s%s" % (v.op.name, list(value.shape), constant))
    trained = tf.trainable_variables()
    session.run(
        [v.initializer for v in trained],
        {v.initializer.inputs[1]: data(v.op.name, *v.shape.as_list()) for v in trained},
    )


def check(label, build, gradients=True):
    """Builds a graph and prints its results, with their gradient for each variable."""
    print(label)
    try:
        with tf.Graph().as_default(), tf.Session() as session:
            results = build()
            floats = [t for t in nest.flatten(results) if t.dtype.is_floating]
            variables = sorted(tf.trainable_variables(), key=lambda v: v.op.name)
            slopes = []
            if gradients and variables:
                found = tf.gradients(sum(tf.reduce_sum(tf.sin(t)) for t in floats), variables)
                slopes = [tf.convert_to_tensor(g) for g in found if g is not None]
            start(session)
            values, slopes = session.run([results, slopes])
            print("  static", shapes(results))
            print("  values", text(values))
            print("  slopes", text(slopes))
    except Exception:
        print("  FAILED")
        traceback.print_exc()


def refuses(label, build):
    with tf.Graph().as_default(), tf.Session() as session:
        try:
            results = build()
            session.run(tf.global_variables_initializer())
            session.run(results)
            print(label, "accepted")
        except (ValueError, TypeError, RuntimeError, tf.errors.OpError) as error:
            print(label, type(error).__name__)


L, R, C = tf.contrib.legacy_seq2seq, tf.contrib.rnn, tf.contrib.crf


def vectors(name):
    return tf.unstack(data(name, 2, 2, 3))


def symbols():
    return tf.unstack(tf.constant([[0, 1], [4, 2], [3, 3]]))


def cell():
    return R.BasicRNNCell(3)


def projection():
    return tf.get_variable("w", [3, 5]), tf.get_variable("b", [5])


def switch(value):
    return tf.placeholder_with_default(value, [])


def memory():
    return tf.constant(data("memory", 2, 4, 5))


def buckets(**options):
    def model(sources, targets):
        return L.embedding_attention_seq2seq(sources, targets, cell(), 5, 6, 2)

    weights = tf.unstack(tf.constant([[1.0, 1.0], [2.0, 0.0], [1.0, 0.0]]))
    return L.model_with_buckets(symbols(), symbols(), symbols(), weights, [(1, 2), (2, 3)], model, **options)


for source in """
L.rnn_decoder(vectors("d"), tf.ones([2, 3]), cell(), lambda previous, i: previous * (i + 1))
L.basic_rnn_seq2seq(vectors("e"), vectors("d"), cell())
L.tied_rnn_seq2seq(vectors("e"), vectors("d"), cell())
L.embedding_rnn_decoder(symbols(), tf.ones([2, 3]), cell(), 5, 2, projection(), True, False)
L.embedding_rnn_seq2seq(symbols(), symbols(), cell(), 5, 6, 2)
L.embedding_rnn_seq2seq(symbols(), symbols(), R.BasicLSTMCell(3), 5, 5, 2, projection(), switch(True))
L.embedding_tied_rnn_seq2seq(symbols(), symbols(), cell(), 5, 2, 4, feed_previous=True)
L.embedding_tied_rnn_seq2seq(symbols(), symbols(), cell(), 5, 2, feed_previous=switch(False))
L.attention_decoder(vectors("d"), tf.ones([2, 3]), memory(), cell(), 4, 2, initial_state_attention=True)
L.embedding_attention_seq2seq(symbols(), symbols(), R.MultiRNNCell([R.LSTMCell(3)]), 5, 5, 2, 1, projection(), True)
L.embedding_attention_seq2seq(symbols(), symbols(), cell(), 5, 6, 2, feed_previous=switch(False))
L.one2many_rnn_seq2seq(symbols(), {"a": symbols(), "b": symbols()}, cell(), {"a": cell(), "b": cell()}, 5, {"a": 5, "b": 6}, 2)
buckets()
buckets(per_example_loss=True, softmax_loss_function=lambda labels, logits: logits[:, 0])
L.sequence_loss(vectors("l"), [[0, 1], [2, 2]], [tf.ones(2), tf.ones(2)], False, False)
L.sequence_loss_by_example([vectors("l")[0]], [tf.constant([[0], [2]])], [tf.ones([2])])
""".strip().split("\n"):
    check(source, lambda: eval(source))

refuses("uneven lists", lambda: L.sequence_loss(vectors("l"), [], []))
refuses("short inputs", lambda: L.model_with_buckets([], [], [], [], [(1, 1)], None))


def field(time, lengths, static):
    potentials = tf.get_variable("potentials", [4, time, 3])
    scores = potentials if static else tf.placeholder_with_default(2 * potentials, [None, None, 3])
    tags = tf.constant(np.random.RandomState(0).randint(0, 3, (4, time)), tf.int32)
    tags = tags if static else tf.placeholder_with_default(tags, [None, None])
    lengths = tf.constant(lengths)
    likelihood, transitions = C.crf_log_likelihood(scores, tags, lengths)
    bitmap = tf.logical_or(tf.one_hot(tags, 3, True, False), data("allowed", 4, time, 3) > 0)
    results = [
        likelihood,
        C.crf_decode(scores, transitions, lengths),
        C.crf_unary_score(tags, lengths, scores),
        C.crf_log_norm(scores, lengths, transitions),
        C.crf_multitag_sequence_score(scores, bitmap, tf.maximum(lengths, 1), transitions),
    ]
    return results if static else [tf.placeholder_with_default(t, None) for t in nest.flatten(results)]


check("crf", lambda: field(5, [5, 0, 1, 3], True))
check("crf of unknown shape", lambda: field(5, np.int64([4, 2, 1, 3]), False))
check("crf of one step", lambda: field(1, [1, 1, 0, 1], True), gradients=False)


def crf_cells():
    transitions, scores = tf.constant(data("t", 3, 3)), tf.constant(data("s", 2, 3))
    pointers, best = C.CrfDecodeForwardRnnCell(transitions)(scores, 2 * scores)
    return [
        C.CrfForwardRnnCell(transitions)(scores, 2 * scores),
        pointers,
        best,
        C.CrfDecodeBackwardRnnCell(3)(pointers, tf.constant([[2], [0]])),
        C.crf_binary_score(tf.constant([[0, 2, 1], [1, 1, 0]]), tf.constant([3, 2]), transitions),
    ]


check("crf cells", crf_cells)
path, score = C.viterbi_decode(data("s", 6, 4), data("t", 4, 4))
print("viterbi", text(np.array(path)), text(score))
