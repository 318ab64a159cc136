# api: 1
"""`tf.pad` along each axis of a batch of images, followed by a convolution."""
import numpy as np
import tensorflow as tf

PADDINGS = [
    ("height and width", [[0, 0], [1, 1], [1, 1], [0, 0]]),
    ("channels", [[0, 0], [0, 0], [0, 0], [1, 0]]),
    ("height, width and channels", [[0, 0], [1, 1], [1, 1], [1, 0]]),
    ("batch", [[1, 0], [0, 0], [0, 0], [0, 0]]),
]
for name, padding in PADDINGS:
    for biased in (False, True):
        with tf.Graph().as_default(), tf.Session() as session:
            x = tf.placeholder(tf.float32, [None, 4, 4, 3])
            kernel = tf.Variable(np.ones([3, 3, 3 + sum(padding[3]), 2], "float32"))
            y = tf.nn.conv2d(tf.pad(x, padding), kernel, [1, 1, 1, 1], "VALID")
            y = (tf.nn.bias_add(y, tf.Variable([1.0, 2.0])) if biased else y) * 0.5
            session.run(tf.global_variables_initializer())
            try:
                value = session.run(y, {x: np.ones([2, 4, 4, 3])})
                result = "shape %s, sum %.1f" % (value.shape, value.sum())
            except tf.errors.OpError as error:
                result = type(error).__name__
            print("%s%s: %s" % (name, ", with a bias" if biased else "", result))
