"""Every cell and wrapper of tf.contrib.rnn: variable names, outputs, states and gradients."""
# api: 1
import traceback
import zlib

import numpy as np
import tensorflow as tf
from tensorflow.contrib.rnn.python.ops import core_rnn_cell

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


R = tf.contrib.rnn
X = data("x", 2, 3, 6)
LENGTHS = [3, 2]


def unrolled(make, inputs=X):
    """Runs two steps, so that the second reuses the variables and sees a state."""
    cell = make()
    print("  sizes", [tf.TensorShape(s).as_list() for s in nest.flatten([cell.state_size, cell.output_size])])
    steps = [nest.map_structure(lambda x: tf.constant(x[:, t]), inputs) for t in range(2)]
    return tf.nn.static_rnn(cell, steps, dtype=tf.float32)


def plain(units=4):
    return R.BasicRNNCell(units)


for source in """
AttentionCellWrapper(R.LSTMCell(4), 3, 5, 7)
AttentionCellWrapper(plain(), 2, input_size=3, state_is_tuple=False)
CompiledWrapper(plain())
CoupledInputForgetGateLSTMCell(4, True, num_proj=3, proj_clip=0.2, num_unit_shards=2)
CoupledInputForgetGateLSTMCell(4, layer_norm=True, norm_gain=0.5, state_is_tuple=False)
GLSTMCell(4, num_proj=2, number_of_groups=2)
GRUBlockCell(4)
GridLSTMCell(2, True, cell_clip=0.4, feature_size=4, frequency_skip=2, num_frequency_blocks=[2])
GridLSTMCell(2, True, True, feature_size=2, frequency_skip=1, num_frequency_blocks=[1, 2], start_freqindex_list=[0, 3], end_freqindex_list=[2, 6], couple_input_forget_gates=True)
BidirectionalGridLSTMCell(2, False, True, feature_size=4, frequency_skip=2, num_frequency_blocks=[2], backward_slice_offset=1)
BidirectionalGridLSTMCell(2, False, True, feature_size=4, frequency_skip=2, num_frequency_blocks=[2], backward_slice_offset=-1)
GRUBlockCellV2(cell_size=4)
HighwayWrapper(plain(6))
HighwayWrapper(plain(6), False, 2.0)
IndRNNCell(4)
IndyGRUCell(4)
IndyLSTMCell(4, 0.5)
InputProjectionWrapper(plain(), 3, tf.nn.relu)
IntersectionRNNCell(4, 4)
LSTMBlockCell(4)
LSTMBlockCell(4, 0.5, 0.3, True)
LayerNormBasicLSTMCell(4, norm_shift=0.1)
LayerNormBasicLSTMCell(4, layer_norm=False, dropout_keep_prob=0.6, dropout_prob_seed=3)
NASCell(4, 3, True)
OutputProjectionWrapper(plain(), 3)
SRUCell(4)
UGRNNCell(4)
""".strip().split("\n"):
    check(source, lambda: unrolled(lambda: eval("R." + source)))

check("CudnnCompatibleGRUCell", lambda: unrolled(lambda: tf.contrib.cudnn_rnn.CudnnCompatibleGRUCell(4)))
check("CudnnCompatibleLSTMCell", lambda: unrolled(lambda: tf.contrib.cudnn_rnn.CudnnCompatibleLSTMCell(4)))
check("EmbeddingWrapper", lambda: unrolled(lambda: R.EmbeddingWrapper(plain(), 5, 3), np.int32([[1, 4], [0, 1]])))
check("PhasedLSTMCell", lambda: unrolled(lambda: R.PhasedLSTMCell(8, True), (data("t", 2, 2, 1), X)))
for n, cls in enumerate([R.Conv1DLSTMCell, R.Conv2DLSTMCell, R.Conv3DLSTMCell], 1):
    options = dict(input_shape=[3] * n + [1], output_channels=2, kernel_shape=[2] * n)
    check(cls.__name__, lambda: unrolled(lambda: cls(**options), data("x", 2, 2, *options["input_shape"])))


def skipping():
    cell = R.ConvLSTMCell(1, [3, 1], 2, [2], use_bias=False, skip_connection=True)
    return cell(tf.constant(data("x", 2, 3, 1)), cell.zero_state(2, tf.float32))[0]


check("ConvLSTMCell with a skip connection", skipping)
check(
    "TimeFreqLSTMCell",
    lambda: R.TimeFreqLSTMCell(2, True, feature_size=4, frequency_skip=2)(tf.constant(X[:, 0]), tf.constant(data("s", 2, 8))),
)


class Handwritten(R.RNNCell):
    state_size = output_size = 4

    def call(self, inputs, state):
        with tf.variable_scope("gate"):
            gate = core_rnn_cell._linear([inputs, state], 4, True, tf.constant_initializer(1.0))
        state = tf.sigmoid(gate) * core_rnn_cell._Linear(inputs, 4, False)(inputs)
        return state, state


def partitioned():
    with tf.variable_scope("split", partitioner=tf.fixed_size_partitioner(2)):
        return unrolled(lambda: R.OutputProjectionWrapper(Handwritten(), 2))


check("_linear under a partitioner", partitioned)


def fused():
    steps = tf.constant(X.transpose(1, 0, 2))
    cell = R.LSTMBlockFusedCell(4, use_peephole=True, cell_clip=0.5)
    first = cell(steps, dtype=tf.float32)
    return [
        first,
        cell(steps, initial_state=first[1], sequence_length=tf.constant([0, 2])),
        R.TimeReversedFusedRNN(R.LSTMBlockFusedCell(2))(steps, dtype=tf.float32, sequence_length=LENGTHS),
        R.FusedRNNCellAdaptor(plain())(tf.unstack(steps), dtype=tf.float32, scope="static"),
        R.TimeReversedFusedRNN(R.FusedRNNCellAdaptor(plain(), True))(steps, dtype=tf.float32),
    ]


check("fused", fused)
check(
    "stack_bidirectional_dynamic_rnn",
    lambda: R.stack_bidirectional_dynamic_rnn(
        [R.LSTMBlockCell(3), R.GRUBlockCell(2)],
        [R.LayerNormBasicLSTMCell(3), plain(2)],
        tf.constant(X),
        dtype=tf.float32,
        sequence_length=LENGTHS,
    ),
)
check(
    "stack_bidirectional_rnn",
    lambda: R.stack_bidirectional_rnn(
        [plain(3), plain(2)],
        [plain(3), plain(2)],
        tf.unstack(X, axis=1),
        [tf.ones([2, 3]), tf.ones([2, 2])],
        dtype=tf.float32,
        scope="deep",
    ),
)

refuses("no size", lambda: R.GRUBlockCell())
refuses("not a cell", lambda: R.OutputProjectionWrapper(None, 2))
refuses("uneven groups", lambda: R.GLSTMCell(5, number_of_groups=2))
refuses("uneven stacks", lambda: R.stack_bidirectional_rnn([plain()], [], [X[0]], dtype=tf.float32))
refuses("no dtype", lambda: R.LSTMBlockFusedCell(2)(tf.constant(X)))
