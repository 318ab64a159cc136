"""tf.contrib.seq2seq: helpers, attention, beam search, losses, and users' subclasses of them."""
# api: 1
import traceback
import zlib

import numpy as np
import tensorflow as tf
from tensorflow.contrib.seq2seq.python.ops import attention_wrapper, beam_search_decoder, helper
from tensorflow.python.layers import core as layers_core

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


S, R = tf.contrib.seq2seq, tf.contrib.rnn
MEMORY, MEMORY_LENGTHS = data("memory", 3, 5, 4), [5, 2, 4]
TRUTH, LENGTHS = data("truth", 3, 4, 6), [4, 1, 3]
TABLE = 3 * data("table", 6, 6)


def unknown_batch(value):
    value = np.asarray(value, np.int32 if isinstance(value, list) else None)
    return tf.placeholder_with_default(value, (None,) + value.shape[1:])


def decode(feeder, cell=None, **options):
    cell = cell or R.GRUCell(4)
    decoder = S.BasicDecoder(cell, feeder, cell.zero_state(3, tf.float32), layers_core.Dense(6))
    return S.dynamic_decode(decoder, **options)


def stacked(results):
    return nest.map_structure(lambda t: t.stack() if isinstance(t, tf.TensorArray) else t, results)


class Echo(S.Helper):
    """Feeds back its output for three steps, as speech synthesisers do."""

    batch_size, sample_ids_shape, sample_ids_dtype = 3, tf.TensorShape([]), np.int32

    def initialize(self, name=None):
        return tf.tile([False], [3]), tf.ones([3, 6])

    def sample(self, time, outputs, state, name=None):
        return tf.tile([0], [3])

    def next_inputs(self, time, outputs, state, sample_ids, name=None):
        return time >= 2, outputs, state


class Halved(S.TrainingHelper):
    def next_inputs(self, time, outputs, state, sample_ids, name=None):
        finished = time + 1 >= self._sequence_length
        inputs = tf.cond(tf.reduce_all(finished), lambda: self._zero_inputs, lambda: self._input_tas.read(time + 1))
        return finished, inputs / 2, state


check("training", lambda: decode(S.TrainingHelper(unknown_batch(TRUTH), LENGTHS), impute_finished=True))
for source in """
decode(S.TrainingHelper(TRUTH.transpose(1, 0, 2), LENGTHS, True), output_time_major=True, scope="d")
decode(S.TrainingHelper(TRUTH, LENGTHS), maximum_iterations=0)
decode(S.GreedyEmbeddingHelper(TABLE, [0, 1, 2], 3), maximum_iterations=5)
decode(S.SampleEmbeddingHelper(TABLE, [0, 1, 2], 3, 2.0, seed=5), maximum_iterations=5)
decode(S.ScheduledEmbeddingTrainingHelper(TRUTH, LENGTHS, TABLE, 0.5, seed=1, scheduling_seed=2), parallel_iterations=1)
decode(S.ScheduledOutputTrainingHelper(TRUTH, LENGTHS, 0.5, seed=1), parallel_iterations=1)
decode(S.ScheduledOutputTrainingHelper(TRUTH, LENGTHS, 0.5, seed=4, next_inputs_fn=tf.tanh, auxiliary_inputs=TRUTH[..., :2]), parallel_iterations=1)
decode(S.InferenceHelper(tf.tanh, [6], tf.float32, TRUTH[:, 0], lambda s: s[:, 0] > 0.5, tf.square), maximum_iterations=3)
decode(S.CustomHelper(Echo().initialize, Echo().sample, Echo().next_inputs))
decode(Echo())
decode(Halved(TRUTH, LENGTHS))
""".strip().split("\n"):
    check(source, lambda: eval(source), gradients="Scheduled" in source)


class Located(S.BahdanauAttention):
    """Keeps the sum of its alignments as its state, as Tacotron 2 does."""

    def __call__(self, query, state):
        with tf.variable_scope(None, "located", [query]):
            v = tf.get_variable("v", [self._num_units])
            score = attention_wrapper._bahdanau_score(self.query_layer(query), self.keys, v)
        alignments = self._probability_fn(score - state, state)
        return alignments, alignments + state


class Dot(attention_wrapper._BaseAttentionMechanism):
    def __init__(self, memory, lengths):
        layer = layers_core.Dense(4, name="keys", use_bias=False, dtype=tf.float32)
        super(Dot, self).__init__(None, memory, lambda score, _: tf.nn.softmax(score), lengths, layer)

    def __call__(self, query, state):
        alignments = self._probability_fn(attention_wrapper._luong_score(query, self._keys, None), state)
        return alignments, alignments


def attend(mechanisms, **options):
    """Takes two steps by hand."""
    memory = tf.placeholder_with_default(MEMORY, [None, None, 4])
    cell = S.AttentionWrapper(R.BasicRNNCell(4), eval(mechanisms, globals(), {"m": memory, "n": MEMORY_LENGTHS}), **options)
    print("  output_size", cell.output_size)
    state = cell.zero_state(3, tf.float32).clone(cell_state=tf.constant(MEMORY[:, 0]))
    for time in range(2):
        output, state = cell(tf.constant(TRUTH[:, time]), state)
    return stacked([output, state])


for mechanisms, options in [
    ("S.LuongAttention(4, m, n, scale=True)", dict(attention_layer_size=3, alignment_history=True)),
    ("S.LuongAttention(4, m, probability_fn=S.hardmax)", dict(cell_input_fn=lambda x, a: x)),
    ("S.BahdanauAttention(3, m, n, True, score_mask_value=-1.0)", dict(output_attention=False, name="w")),
    ("S.BahdanauAttention(3, m, custom_key_value_fn=lambda k, v: (k, k))", dict(attention_layer=tf.layers.Dense(2, tf.tanh))),
    ("S.BahdanauMonotonicAttention(3, m, n, True, score_bias_init=-2.0)", {}),
    ("S.BahdanauMonotonicAttention(3, m, n, mode='hard')", {}),
    ("S.LuongMonotonicAttention(4, m, n, True, sigmoid_noise=1.0, sigmoid_noise_seed=1, mode='recursive')", {}),
    ("[S.BahdanauAttention(3, m), S.BahdanauAttention(2, m, n)]", dict(attention_layer_size=[2, 3], alignment_history=True)),
    ("Located(3, m, n)", {}),
    ("Dot(m, n)", {}),
]:
    check(mechanisms, lambda: attend(mechanisms, **options))


def search(width=3, convert=tf.constant, history=True, steps=6, **options):
    memory, lengths = S.tile_batch((convert(MEMORY), convert(MEMORY_LENGTHS)), width)
    inner = R.MultiRNNCell([R.LSTMCell(4)])
    cell = S.AttentionWrapper(inner, S.BahdanauAttention(3, memory, lengths), 4, history)
    starts = convert([0, 1, 2])
    state = cell.zero_state(tf.size(starts) * width, tf.float32)
    decoder = S.BeamSearchDecoder(cell, TABLE, starts, END, state, width, tf.layers.Dense(6), **options)
    return stacked(S.dynamic_decode(decoder, maximum_iterations=steps))


for END, source in [
    (1, "search()"),
    (2, "search(convert=unknown_batch, length_penalty_weight=0.8)"),
    (3, "search(coverage_penalty_weight=0.3, length_penalty_weight=1.0, history=False)"),
    (4, "search(8, reorder_tensor_arrays=False, steps=3)"),
]:
    check(source, lambda: eval(source), gradients=False)


class Counter(S.Decoder):
    batch_size, output_size, output_dtype = 2, {"n": tf.TensorShape([])}, {"n": tf.int32}

    def initialize(self, name=None):
        return tf.constant([False, False]), tf.constant([0, 2]), tf.constant(0)

    def step(self, time, inputs, state, name=None):
        return {"n": inputs}, state + 1, inputs + 1, tf.equal(inputs, 3)

    def finalize(self, outputs, final_state, sequence_lengths):
        return {"n": -outputs["n"]}, final_state


check("a decoder of one's own", lambda: S.dynamic_decode(Counter(), impute_finished=True))


def functions():
    random = np.random.RandomState(0)
    ids, parents = random.randint(0, 7, (6, 4, 3)), random.randint(0, 3, (6, 4, 3))
    ids, parents = tf.constant(ids, tf.int32), tf.constant(parents, tf.int32)
    lengths = tf.constant(random.randint(1, 7, (4, 3)))
    return [
        S.gather_tree(ids, parents, [6, 0, 3, 9], 2),
        beam_search_decoder.gather_tree_from_array(ids, parents, lengths),
        S.tile_batch(tf.constant([[1, 2], [3, 4]]), 2),
        S.safe_cumprod([[0.5, 0.0, 0.3]], axis=1, exclusive=True),
        helper.categorical_sample(tf.constant(TABLE), sample_shape=[2], seed=1),
        helper.bernoulli_sample(logits=tf.constant(TABLE[0]), seed=1),
    ]


def losses():
    logits, targets = tf.constant(TRUTH), tf.constant([[0, 1, 2, 3]] * 3)
    weights = tf.constant([[1, 2, 0.5, 1], [1, 0, 0, 0], [0, 0, 0, 0]])
    flags = [(1, 1, 0, 0), (1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 0, 0), (0, 0, 1, 1), (0, 0, 1, 0), (0, 0, 0, 1)]
    custom = S.sequence_loss(logits, targets, weights, softmax_loss_function=lambda labels, logits: logits[:, 0])
    return [S.sequence_loss(logits, targets, weights, *map(bool, each)) for each in flags] + [custom]


check("functions", functions)
check("losses", losses)


def wrapper(lengths=MEMORY_LENGTHS, units=4):
    return S.AttentionWrapper(R.GRUCell(4), S.LuongAttention(units, tf.constant(MEMORY), unknown_batch(lengths)))


refuses("batch of another size", lambda: wrapper().zero_state(tf.placeholder_with_default(6, []), tf.float32))
refuses("the encoder's state", lambda: wrapper()(tf.ones([3, 2]), tf.ones([3, 4])))
refuses("empty memory", lambda: decode(Echo(), wrapper([1, 0, 1])))
refuses("query of another size", lambda: decode(Echo(), wrapper(units=3)))
refuses("clone of another shape", lambda: wrapper().zero_state(3, tf.float32).clone(cell_state=tf.ones([3, 5])))
refuses("state not tiled", lambda: S.BeamSearchDecoder(R.GRUCell(4), TABLE, [0, 1], 1, tf.ones([2, 4]), 3))
refuses("function as layer", lambda: S.BasicDecoder(R.GRUCell(4), Echo(), None, tf.tanh))
refuses("sum and average", lambda: S.sequence_loss(tf.ones([1, 1, 2]), tf.constant([[0]]), tf.ones([1, 1]), sum_over_batch=True))
