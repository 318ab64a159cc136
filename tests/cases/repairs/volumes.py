# api: 1
"""3-D windows that skip elements, a padded filter's gradient, and ties in max pooling."""
import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)


def show(name, shape, layer, values=None, dtype=tf.float32, gradients=True):
    values = rng.randn(*shape) if values is None else values
    for declared in (shape, [None] * 4 + shape[4:]):
        x = tf.placeholder(dtype, declared)
        y, weights = layer(x)
        weighted = y * tf.reshape(tf.cast(tf.range(tf.size(y)) % 5 + 1, dtype), tf.shape(y))
        fetches = [y] + (tf.gradients(weighted, [x] + weights) if gradients else [])
        with tf.Session() as sess:
            found = sess.run(fetches, {x: values})
        sums = [np.abs(v).ravel().dot(np.arange(v.size) % 7 + 1) for v in found]
        print(name, found[0].shape, *["%.1f" % total for total in sums])


def conv(window, strides):
    def layer(x):
        shape = window + [int(x.shape[-1]), 8]
        w = tf.constant(np.random.RandomState(1).randn(*shape), x.dtype)
        return tf.nn.conv3d(x, w, [1] + strides + [1], "SAME"), [w]

    return layer


def pool(function, window, strides, padding="SAME"):
    return lambda x: (function(x, [1] + window + [1], [1] + strides + [1], padding), [])


for window, strides in (([1, 1, 1], [4, 4, 4]), ([3, 1, 2], [1, 3, 5])):
    shape = [2, 8, 9, 10, 3]
    show("conv", shape, conv(window, strides))
    show("conv of doubles", shape, conv(window, strides), dtype=tf.float64)
    show("max", shape, pool(tf.nn.max_pool3d, window, strides))
    show("mean", shape, pool(tf.nn.avg_pool3d, window, strides))
    show("patches", shape, pool(tf.extract_volume_patches, window, strides), gradients=False)

show("deep window", [3, 7, 4, 3, 3], conv([7, 3, 3], [2, 2, 2]))
show("cube", [1, 7, 7, 7, 16], conv([7, 7, 7], [2, 2, 2]))
show("short volume", [2, 2, 2, 5, 4], conv([3, 4, 2], [1, 1, 1]))

scan = np.round(rng.rand(2, 4, 6, 6, 2))
show("ties", [2, 4, 6, 6, 2], pool(tf.nn.max_pool3d, [2, 2, 2], [2, 2, 2], "VALID"), scan)
show("overlapping ties", [2, 4, 6, 6, 2], pool(tf.nn.max_pool3d, [1, 3, 3], [1, 2, 2]), scan)
