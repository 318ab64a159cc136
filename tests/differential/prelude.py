# ruff: noqa: F821
# A generated program starts with those of these functions that it uses.
# The worker provides tf, np, Session, record and folder.


def uniform(*shape):
    return random.uniform(-1, 1, shape).astype("float32")


def constant(*shape):
    return tf.constant(uniform(*shape))


def initial(*shape):
    return uniform(*shape) * np.float32(1.5 / np.sqrt(np.prod(shape[:-1]) + 1))


def weight(*shape):
    value, kind = initial(*shape), kinds[random.randint(len(kinds))]
    if kind == "constant":
        return tf.constant(value)
    with tf.init_scope():
        return tf.Variable(value, use_resource=kind == "resource")


def frozen(function):
    @tf.autograph.experimental.do_not_convert
    def call(h):
        usual, kinds[:] = kinds[:], ["constant"]
        h = function(h)
        kinds[:] = usual
        return h

    return call


def chain(h, *layers):
    for layer in layers:
        h = layer(h)
    return h


def depth(h):
    return int(h.shape[-1])


def conv(h, size, filters, stride=1, padding="SAME"):
    if padding == "VALID":
        size = min(size, int(h.shape[1]), int(h.shape[2]))
    kernel = weight(size, size, depth(h), filters)
    return tf.nn.conv2d(h, kernel, [1, stride, stride, 1], padding)


def batch_norm(h, training):
    n = depth(h)
    moments = () if training else (constant(n), uniform(n) + 1.5)
    return tf.nn.fused_batch_norm(
        h, weight(n), weight(n), *moments, epsilon=0.1, is_training=training
    )[0]


def normalize(h, axes):
    mean, variance = tf.nn.moments(h, axes, keep_dims=True)
    return tf.nn.batch_normalization(h, mean, variance, weight(depth(h)), weight(depth(h)), 0.1)


def scope():
    """For layers that make their own variables. The trained ones start at random, biases too."""

    def at_random(getter, name, shape=None, **options):
        if options.get("trainable") is not False:
            options["initializer"] = tf.constant_initializer(initial(*map(int, shape)))
        return getter(name, shape=shape, **options)

    resource = kinds[random.randint(len(kinds))] != "reference"
    return tf.variable_scope(None, "layer", custom_getter=at_random, use_resource=resource)


def layer(function, *arguments, **options):
    with scope():
        return function(*arguments, **options)


def layer_norm(h, epsilon, spelling):
    centred = h - tf.reduce_mean(h, -1, keepdims=True)
    variance = tf.reduce_mean(tf.square(centred), -1, keepdims=True)
    if spelling == "rsqrt":
        h = centred * tf.rsqrt(variance + epsilon)
    elif spelling == "sqrt":
        h = centred / tf.sqrt(variance + epsilon)
    else:  # only looks like one
        h = h * tf.rsqrt(variance + epsilon)
    return h * weight(depth(h)) + weight(depth(h))


def embed(h, rows, size, use, dtype):
    ids = tf.cast(tf.where(tf.is_finite(h), tf.abs(h), tf.zeros_like(h))[..., 0] * 97, dtype) % rows
    table = weight(rows, size)
    if use == "sharded":
        return tf.nn.embedding_lookup([table, weight(rows, size)], ids * 2 + ids % 2) * 2
    h = tf.nn.embedding_lookup(table, ids, max_norm=0.3 if use == "clipped" else None) * 2
    if use == "twice":
        return h + tf.gather(table, ids // 2)
    return h + tf.reduce_mean(table, 0) if use == "tied" else h


def lengths(h):
    """From the full length down to none."""
    return (tf.shape(h)[1] - tf.range(tf.shape(h)[0]) * 2) % (tf.shape(h)[1] + 1)


def with_state(outputs, state):
    parts = [tf.reduce_mean(part, -1)[:, None, None] for part in tf.nest.flatten(state)]
    return outputs + tf.add_n([part * (0.5 + i) for i, part in enumerate(parts)])


def rnn(h, cell, result, start=False, time_major=False, **options):
    state = cell.zero_state(tf.shape(h)[0], tf.float32)
    if start:
        options["initial_state"] = tf.nest.map_structure(lambda s: s + weight(depth(s)), state)
    swap = (lambda t: tf.transpose(t, [1, 0, 2])) if time_major else (lambda t: t)
    outputs, state = layer(
        tf.nn.dynamic_rnn, cell, swap(h), dtype=tf.float32, time_major=time_major, **options
    )
    if result == "state":
        return tf.nest.flatten(state)[-1][:, None]
    return with_state(swap(outputs), state) if result == "both" else swap(outputs)


def both_ways(h, forward, backward, sizes):
    outputs, state = layer(
        tf.nn.bidirectional_dynamic_rnn, forward, backward, h, sizes, dtype=tf.float32
    )
    return with_state(tf.concat(outputs, -1), state)


def unrolled(h, cell):
    steps = [h[:, 0], h[:, -1]]
    return tf.stack(layer(tf.nn.static_rnn, cell, steps, dtype=tf.float32)[0], 1)


def scanned(h, size):
    kernel, start = weight(depth(h) + size, size), tf.zeros([tf.shape(h)[0], size])
    steps = tf.transpose(h, [1, 0, 2])
    states = tf.scan(lambda s, x: tf.tanh(tf.concat([x, s], 1) @ kernel), steps, start)
    return tf.transpose(states, [1, 0, 2])


def looped_lstm(h, size, gates):
    kernel, bias = weight(depth(h) + size, 4 * size), weight(4 * size)

    def step(t, c, m, outputs):
        z = dict(zip(gates, tf.split(tf.concat([h[:, t], m], 1) @ kernel + bias, 4, 1)))
        c = c * tf.sigmoid(z["f"] + 1.0) + tf.sigmoid(z["i"]) * tf.tanh(z["j"])
        m = tf.tanh(c) * tf.sigmoid(z["o"])
        return t + 1, c, m, outputs.write(t, m)

    count, zeros = tf.shape(h)[1], tf.zeros([tf.shape(h)[0], size])
    outputs = tf.TensorArray(tf.float32, count, element_shape=[None, size])
    outputs = tf.while_loop(lambda t, *_: t < count, step, (0, zeros, zeros, outputs))[-1]
    return tf.transpose(outputs.stack(), [1, 0, 2])


def attend(h):
    scores = tf.matmul(layer(tf.layers.dense, h, depth(h)), h, transpose_b=True)
    return h + tf.matmul(tf.nn.softmax(scores * 0.5 + tf.tanh(h[:, None, :, 0])), h)


def gradients(loss):
    found = zip(tf.gradients(loss, tf.trainable_variables()), tf.trainable_variables())
    return [(gradient, variable) for gradient, variable in found if gradient is not None]


def clipped(pairs):
    found, variables = zip(*pairs)
    return list(zip(tf.clip_by_global_norm(found, 0.3)[0], variables))


def changes(before, after):
    return {name: after[name] - before[name] for name in before}
