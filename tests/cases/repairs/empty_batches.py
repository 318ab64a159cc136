# api: 1
"""A batch with no images goes through convolutions, pooling and their gradients."""
import numpy as np
import tensorflow as tf

random = np.random.RandomState(0)
constant = lambda *shape: tf.constant(random.uniform(-1, 1, shape).astype("float32"))
conv = lambda x, *args, **options: tf.nn.conv2d(x, constant(3, 2, 3, 5), *args, **options)
pool = lambda x: tf.nn.max_pool(x, [1, 3, 2, 1], [1, 2, 2, 1], "SAME")
slope = lambda y: tf.gradients(y * y, x)[0]

x = tf.placeholder(tf.float32, [None, None, 6, 3])
layer = tf.nn.relu(tf.nn.bias_add(conv(tf.pad(x, [[0, 0], [1, 2], [0, 0], [0, 0]]), [1] * 4, "VALID"), constant(5)))
twice = tf.nn.conv2d(tf.nn.bias_add(conv(x, [1] * 4, "SAME"), constant(5)), constant(1, 1, 5, 2), [1] * 4, "SAME")
called = tf.function(lambda h: pool(conv(h, [1] * 4, "SAME")), autograph=False)
fetches = [
    ("valid", conv(x, [1, 2, 3, 1], "VALID")),
    ("same", conv(x, [1, 2, 4, 1], "SAME")),
    ("explicit", conv(x, [1, 2, 1, 1], [[0, 0], [2, 1], [0, 3], [0, 0]])),
    ("dilated", conv(x, [1] * 4, "VALID", dilations=[1, 2, 3, 1])),
    ("layer", layer),
    ("two layers", twice),
    ("depthwise", tf.nn.depthwise_conv2d(x, constant(3, 3, 3, 2), [1, 2, 2, 1], "VALID")),
    ("3-D", tf.nn.conv3d(x[:, None], constant(1, 3, 2, 3, 4), [1, 1, 2, 1, 1], "VALID")),
    ("gradient of pooling", slope(pool(x))),
    ("gradient of a pooled layer", slope(pool(layer))),
    ("gradient in 3-D", slope(tf.nn.max_pool3d(x[:, None], [1, 1, 2, 2, 1], [1] * 5, "VALID"))),
    ("gradient in a branch", slope(tf.cond(tf.size(x) >= 0, lambda: pool(x), lambda: x))),
    ("in a function", called(x)),
    ("gradient of a function", slope(called(x))),
]
with tf.Session() as session:
    for count in (0, 2):
        values = session.run([t for _, t in fetches], {x: random.uniform(-1, 1, [count, 7, 6, 3])})
        for (name, _), value in zip(fetches, values):
            print("%s: %s, %.3f" % (name, value.shape, np.abs(value).sum()))
