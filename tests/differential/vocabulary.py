"""What generated programs are made of.

A layer is an expression in `h` that suits any `h` of its rank, so a program that loses a layer is
still a program. `<a|b>` is a choice, and `CELL` stands for one of `CELLS`.
"""

import dataclasses

ACTIVATIONS = [
    "tf.nn.relu(h)",
    "tf.nn.<relu|relu6|elu|selu>(h)",
    "tf.<tanh|sigmoid>(h)",
    "tf.nn.<softplus|softsign|softmax|log_softmax>(h)",
    "tf.nn.leaky_relu(h, <0.2|1.5|-0.5>)",
    "tf.<maximum|maximum|minimum>(<h, 0.2 * h|1.5 * h, h|h, h * -0.5|h, weight(depth(h)) * h>)",
    "tf.<maximum|minimum>(<0.1, h|h, 0.1>)",
    "tf.clip_by_value(h, -0.4, 0.6)",
    "h * <tf.sigmoid(h)|tf.tanh(tf.nn.softplus(h))|tf.nn.relu6(h + 3) * (1 / 6)>",
    # GELU as people spell it, and what only looks like it.
    "<0.5 * h * (1 + tf.erf(h / 2**0.5))|h * (0.5 * (1.0 + tf.erf(h / tf.sqrt(2.0))))"
    "|h * 0.5 * (1.0 + tf.erf(h * 0.7071067811865476))|0.5 * h * (1 + tf.erf(h / 2))>",
    "0.5 * h * (1 + tf.tanh(np.sqrt(2 / np.pi) * (h + <0.044715|0.044715|0.4> * "
    "<tf.pow(h, 3)|h * h * h>)))",
    "h * (0.5 * (1.0 + tf.tanh(<np.sqrt(2 / np.pi)|0.7978845608|0.6> * "
    "(h + 0.044715 * tf.pow(h, <3|3|3|2>)))))",
    "<tf.abs(h)|tf.log(1 + tf.square(h))|tf.exp(-h * h) - 1|tf.where(h < 0.1, -h, h * 0.5)>",
]
SHIFTS = [
    "tf.nn.bias_add(h, weight(depth(h)))",
    "tf.nn.bias_add(h, weight(depth(h)))",
    "h <+|-|*> weight(<depth(h)|depth(h)|1|1, depth(h)>)",
    "<normalize(h, [len(h.shape) - 1])|normalize(h, [-1])|layer_norm(h, 0.05, 'rsqrt')"
    "|layer_norm(h, 0.2, 'sqrt')|layer_norm(h, 0.1, 'uncentred')>",
]
ANY_RANK = [
    "normalize(h, [<-1|0|1>])",
    "h - tf.reduce_<mean|sum>(h, -1, keepdims=True) * 0.3",
    "tf.identity(h)",
    "tf.concat([h, -h], -1)[..., 1 : depth(h) + 1]",
    "tf.cast(tf.tanh(tf.cast(h, tf.float64)), tf.float32)",
    "tf.reverse(h, [<0|-1>])",
    "h + tf.stop_gradient(h) * 0.5",
    "tf.cumsum(h, -1) * 0.5",
    "tf.gather(h, random.randint(depth(h), size=depth(h)), axis=len(h.shape) - 1)",
    "h * tf.random_uniform([depth(h)], 0.5, 1, seed=<1|2>)",
]


@dataclasses.dataclass(frozen=True)
class Rank:
    """The layers for one rank of `h`. Those of `same` and `shifts` keep its shape."""

    same: list
    reshaping: list
    shifts: list


IMAGES = Rank(
    same=[
        "conv(h, <1|2|3>, depth(h))",
        "conv(h, <1|2|3>, depth(h))",
        "tf.nn.atrous_conv2d(h, weight(2, 2, depth(h), depth(h)), <1|2>, 'SAME')",
        "tf.nn.depthwise_conv2d(h, weight(<1, 1|2, 3|3, 3>, depth(h), 1), [1] * 4, 'SAME')",
    ],
    reshaping=[
        "conv(h, <1|1|2|3>, <1|2|3|8>, <1|2|2|3>, '<SAME|VALID>')",
        "conv(tf.pad(h, [[<0|0|0|1>, 0], [<0|1|3>, 1], [1, <0|2>], [<0|0|1>, 0]]), <1|3>, <2|4>, "
        "<1|2>, 'VALID')",
        "tf.nn.<avg|max>_pool(h, [1, <2, 2|3, 3|1, 2>, 1], [1, <1, 1|2, 2>, 1], 'SAME')",
        "layer(tf.layers.batch_normalization, conv(h, <1|3>, <2|8>, <1|1|2>), momentum=0.8, "
        "epsilon=0.05, training=<True|False|flag>, <fused=True|fused=False|scale=False>)",
        "layer(tf.layers.batch_normalization, layer(tf.layers.conv2d, h, <3|4>, <1|3>, "
        "padding='same', use_bias=<True|False>), epsilon=0.05, training=<True|False|flag>)",
        "<tf.transpose(h, [0, 2, 1, 3])|h[:, ::2]|tf.tile(h, [1, 1, 2, 1])>",
    ],
    shifts=[*SHIFTS, "batch_norm(h, False)", "batch_norm(h, <True|False>)", "normalize(h, [1, 2])"],
)
VECTORS = Rank(
    same=[
        "tf.matmul(h, weight(depth(h), depth(h))<||, transpose_b=True>)",
        "tf.einsum('bi,ij->bj', h, weight(depth(h), depth(h)))",
    ],
    reshaping=["tf.matmul(h, weight(depth(h), <1|2|5|9|17|40>))"],
    shifts=SHIFTS,
)
SEQUENCES = Rank(
    same=["tf.nn.conv1d(h, weight(<1|3>, depth(h), depth(h)), 1, 'SAME')"],
    reshaping=["layer(tf.layers.dense, h, <1|4|9>)", "attend(h)"],
    shifts=SHIFTS,
)
EMBEDDING = (
    "embed(h, <3|11|60>, <1|4|7>, '<once|once|once|twice|tied|sharded|clipped>', tf.int<32|64>)"
)
# `turn` changes from run to run, and with it the length of the sequences.
CROPPING = "h[:, : 5 - turn % 4]"
CELLS = [
    "cells.BasicLSTMCell(<1|3|8>)",
    "cells.<BasicLSTM|LSTM>Cell(<2|5>, <forget_bias=0.0|forget_bias=2.5|activation=tf.nn.softsign"
    "|state_is_tuple=False>)",
    "cells.LSTMCell(4<||, use_peepholes=True|, cell_clip=0.3|, num_proj=3>)",
    "cells.GRUCell(<1|3|8>)",
    "cells.<GRU|GRU|BasicRNN>Cell(4<||, activation=tf.nn.softsign>)",
]
RECURRENCES = [
    "rnn(h, CELL, '<outputs|state|both>')",
    "rnn(h, CELL, '<outputs|state|both>', sequence_length=lengths(h))",
    "rnn(h, CELL, '<outputs|state|both>', start=<True|False>, time_major=<True|False>, "
    "<swap_memory=True|parallel_iterations=1|sequence_length=lengths(h)>)",
    "rnn(h, <cells.MultiRNNCell([CELL, CELL])|cells.ResidualWrapper(cells.GRUCell(depth(h)))"
    "|cells.DropoutWrapper(CELL, output_keep_prob=0.8, seed=4)>, 'both', parallel_iterations=1)",
    "<both_ways(h, CELL, CELL, None)|both_ways(h, CELL, CELL, lengths(h))|unrolled(h, CELL)"
    "|scanned(h, 3)|looped_lstm(h, 3, 'ijfo')|looped_lstm(h, 2, 'fioj')>",
]
# From sequences to vectors.
POOLINGS = ["h[:, -1]", "tf.reduce_mean(h, 1)", "tf.reshape(h, [-1, depth(h)])"]
# `BODY` is some layers that keep the shape.
WRAPPERS = [
    "h + BODY",
    "h + BODY",
    "tf.cond(<flag|tf.logical_not(flag)>, lambda: BODY, lambda: h * 0.5)",
    "tf.cond(flag, lambda: -h, lambda: BODY)",
    "tf.while_loop(lambda i, h: i < 2, lambda i, h: (i + 1, tf.reshape(BODY, tf.shape(h))), "
    "(0, h), (tf.TensorShape([]), h.shape))[1]",
    "tf.function(frozen(lambda h: BODY), autograph=False)(h)",
]
OPTIMIZERS = [
    "GradientDescentOptimizer(0.01)",
    "MomentumOptimizer(0.003, 0.6, use_nesterov=<True|False>)",
    # With a smaller epsilon, Adam makes a whole step of a gradient that is only rounding error.
    "AdamOptimizer(0.003, <0.9|0.5>, <0.999|0.9>, epsilon=0.01)",
    "AdamOptimizer(<0.003|0.001 * tf.cast(turn % 3, tf.float32)>, epsilon=0.003)",
    "AdagradOptimizer(0.01<||, 0.5>)",
    "<ProximalAdagrad|RMSProp|Adadelta>Optimizer(0.004)",
    "GradientDescentOptimizer(tf.train.exponential_decay(0.01, counter, 5, 0.5))",
]
UPDATES = ["minimize(loss)", "minimize(loss)", "apply_gradients(clipped(gradients(loss)))"]
# What a program does once its step is hot, to a graph that was never finalised. Then it trains on.
AFTERTHOUGHTS = [
    "session.run([v.assign(v * 0.5) for v in tf.trainable_variables()[:2]])",
    "for v in tf.global_variables()[-2:]: v.load(session.run(v) * 0.5, session)",
    "session.run(tf.variables_initializer(tf.global_variables()[::2]))",
    "record('norm', session.run(tf.global_norm(tf.trainable_variables())))",
    "late = tf.train.Saver(); late.restore(session, late.save(session, folder + '/late'))",
    "record('fed', session.run(loss, {scale: 2.0, **feed(data)}))",
]
LOSSES = [
    "tf.reduce_mean(tf.square(h - 0.3))",
    "tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels=tf.ones_like(h), logits=h))",
    "tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits("
    "labels=tf.zeros(tf.shape(h)[:1], tf.int32), logits=h))",
]
# Each gives `x`, and `feed(values)`. The first is the simplest, here and below.
INPUTS = [
    "x = tf.placeholder(tf.float32, [<None|None|len(data)>, *data.shape[1:]])\n"
    "feed = lambda values: {<x|x|x.name>: "
    "<values|values.tolist()|values.astype('float64')|np.asfortranarray(values)>}",
    "x = tf.placeholder_with_default(data, [None, *data.shape[1:]])\n"
    "feed = lambda values: {} if values is data else {x: values}",
    "x = tf.tanh(tf.constant(data))\nfeed = lambda values: {} if values is data else {x: values}",
]
DATASET = (
    "dataset = tf.data.Dataset.from_tensor_slices(data)"
    "<.repeat().batch(2)|.batch(2).repeat()|.repeat().batch(3, True)|.batch(2).cache().repeat()"
    "|.shuffle(4, seed=3, reshuffle_each_iteration=False).batch(2).repeat()>MAP<||.prefetch(1)>\n"
    "iterator = tf.data.make_initializable_iterator(dataset)\n"
    "setup.append(iterator.initializer)\n"
    "x = iterator.get_next()\n"
    "feed = lambda values: {} if values is data else {x: np.resize(values, [len(values) "
    "if x.shape.as_list()[0] is None else 3, *values.shape[1:]])}"
)
FETCHES = [
    "h",
    "[h, <loss|first|tf.shape(first)|tf.size(h)>]",
    "{'h': h.name, 'more': (<x|first|h.op>, [tf.shape(h), <counter|tf.constant('text')>])}",
    "(h, h, tf.<is_nan|is_finite>(h), tf.trainable_variables()[:2])",
    "[tf.SparseTensor([[0, 1]], tf.reshape(h, [-1])[:1], [1, 2]), h]",
    "[h, loss, first]",
]
