# api: 1
"""Expressions that TensorFlow rewrites wrongly, at the top level and in each kind of function."""
import numpy as np
import tensorflow as tf
from tensorflow.python.framework import function

random = np.random.RandomState(0)


def constant(*shape):
    return tf.constant(random.uniform(-1, 1, shape).astype("float32"))


def conv(x, size=3, padding="SAME"):
    return tf.nn.conv2d(x, constant(size, size, int(x.shape[-1]), 4), [1] * 4, padding)


def layer(x):
    return tf.nn.bias_add(conv(x), constant(4))


def batch_norm(x):
    moments = constant(4), constant(4) + 2
    return tf.nn.fused_batch_norm(x, constant(4), constant(4), *moments, is_training=False)[0]


def normalize(x, axes, *shape):
    mean, variance = tf.nn.moments(x, axes, keep_dims=True)
    return tf.nn.batch_normalization(x, mean, variance, constant(*shape), constant(*shape), 0.3)


def spoiled(x):
    """NaN for the few elements below -0.9."""
    return tf.log(x + 0.9)


def mish(x):
    return x * tf.tanh(tf.nn.softplus(x))


def pad_3d(x, amounts, padding):
    padded = tf.pad(x[..., None], amounts + [[0, 0]])
    return tf.nn.conv3d(padded, constant(2, 2, 2, 1, 3), [1] * 5, padding)


def pointwise_gradient(x, padding):
    images, kernel = tf.tile(x[..., :3], [2, 7, 7, 1]), constant(1, 1, 3, 2)
    return tf.gradients(tf.nn.conv2d(images, kernel, [1, 2, 2, 1], padding) ** 2, kernel)[0]


def empty_gradients(x):
    kernel, bias = constant(3, 3, 4, 4), constant(4)
    none = tf.boolean_mask(x, x[:, 0, 0, 0] > 5)
    y = tf.nn.bias_add(tf.nn.conv2d(none, kernel, [1] * 4, "SAME"), bias)
    return tf.add(*tf.gradients(y * y, [kernel, bias]))


EXPRESSIONS = [
    ("relu of NaN", lambda x: tf.nn.relu(layer(spoiled(x)))),
    ("relu6 past idle ops", lambda x: tf.nn.relu6(tf.identity(layer(spoiled(x)) * 1.0))),
    ("slope after a skip", lambda x: tf.nn.leaky_relu(layer(x) + x, 0.01)),
    ("maximum of a quotient", lambda x: tf.maximum(x, x / 0.5)),
    ("mish after a norm", lambda x: mish(batch_norm(conv(x)))),
    ("padded batch", lambda x: conv(tf.pad(x, [[1, 0], [0, 0], [0, 0], [0, 0]]), 3, "VALID")),
    ("padded batch in 3-D", lambda x: pad_3d(x, [[1, 0], [0, 0], [0, 0], [0, 0]], "VALID")),
    ("padded twice in 3-D", lambda x: pad_3d(x, [[0, 0], [1, 0], [0, 2], [1, 1]], "SAME")),
    ("padded filter", lambda x: tf.nn.conv2d(x, tf.pad(x[:, :2], [[0, 0], [0, 1], [0, 0], [0, 0]]), [1] * 4, "VALID")),
    ("pointwise, same", lambda x: pointwise_gradient(x, "SAME")),
    ("pointwise, valid", lambda x: pointwise_gradient(x, "VALID")),
    ("empty batch", empty_gradients),
    ("layer norm", lambda x: normalize(x[0], [2], 4)),
    ("layer norm, one scale", lambda x: normalize(x[0], [2])),
    ("instance norm, one scale", lambda x: normalize(x, [1, 2])),
    ("instance norm, other axes", lambda x: normalize(x, [2, 3], 4)),
    ("bias of higher rank", lambda x: tf.matmul(x[0, 0], constant(4, 4)) + constant(1, 1, 4)),
    ("larger mask", lambda x: tf.matmul(x[:1], x[1:]) * 0.3 + x[:, :1]),
    ("softmax of NaN", lambda x: tf.nn.softmax(spoiled(x))),
    ("floor", lambda x: tf.maximum(0.1, spoiled(x))),
    ("ceiling", lambda x: tf.minimum(x[0], spoiled(x))),
    ("NaN comes first", lambda x: tf.maximum(spoiled(x), x)),
    ("sign", lambda x: tf.sign(spoiled(x))),
]


def in_dataset(expression, x):
    mapped = tf.autograph.experimental.do_not_convert(lambda x: expression(x) * 0.5)
    iterator = tf.data.make_initializable_iterator(tf.data.Dataset.from_tensors(x).map(mapped))
    with tf.control_dependencies([iterator.initializer]):
        return iterator.get_next()


def in_branch(expression, x):
    tf.enable_control_flow_v2()
    y = tf.cond(x[0, 0, 0, 0] < 5, lambda: expression(x) * 0.5, lambda: x)
    tf.disable_control_flow_v2()
    return y


def in_loop(expression, x):
    return tf.map_fn(lambda x: expression(x) * 0.5, x[None])[0]


def describe(value):
    numbers = np.nan_to_num(value).ravel()
    total = np.abs(numbers * np.linspace(1, 2, numbers.size)).sum()
    return "%s, %d NaNs, %.3f" % (value.shape, np.isnan(value).sum(), total)


images = random.uniform(-1, 1, [2, 4, 4, 4])
PLACES = [("graph", lambda expression, x: expression(x) * 0.5), ("dataset", in_dataset), ("branch", in_branch), ("loop", in_loop)]
for place, put in PLACES:
    with tf.Graph().as_default(), tf.Session() as session:
        inputs = [tf.placeholder(tf.float32, images.shape) for _ in EXPRESSIONS]
        results = [put(expression, x) for (_, expression), x in zip(EXPRESSIONS, inputs)]
        for (name, _), value in zip(EXPRESSIONS, session.run(results, dict.fromkeys(inputs, images))):
            print("%s, %s: %s" % (place, name, describe(value)))

with tf.Graph().as_default(), tf.Session() as session:
    x = tf.placeholder(tf.float32, images.shape)

    @function.Defun(tf.float32)
    def differentiated(h):
        return tf.maximum(0.1, h) * tf.sign(h) + tf.nn.relu(h) * tf.nn.softmax(h)

    apart = tf.function(tf.nn.relu, autograph=False)(layer(spoiled(x))) * 0.5
    missing = tf.placeholder(tf.float32, images.shape)
    masked = tf.where(tf.is_nan(missing), tf.zeros_like(x), tf.abs(x - missing))
    fetches = {
        "gradient of a Defun": tf.gradients(differentiated(x), x)[0],
        "pattern across a call": apart,
        "gradient of a masked L1 loss": tf.gradients(masked, x)[0],
    }
    values = session.run(fetches, {x: images, missing: np.where(images < 0, np.nan, 0.5)})
    for name in sorted(values):
        print("%s: %s" % (name, describe(values[name])))
