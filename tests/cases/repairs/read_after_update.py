# api: 1
"""An op that waits for the update of a reference variable sees the new value."""
import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)


def variable(*shape):
    return tf.Variable(rng.randn(*shape).astype(np.float32))


def slow_one():
    """Takes long enough for any op that does not wait to run first."""
    ones = tf.Variable(np.ones([200, 200], np.float32))
    return tf.reduce_mean(tf.matmul(tf.matmul(ones, ones), ones)) / 40000


def show(name, shape, other_shape, layer):
    for order in ("control", "data", "branch", "loop"):
        with tf.Graph().as_default():
            v, other = variable(*shape), variable(*other_shape)
            update = tf.assign_add(v, slow_one() * 3 * rng.randn(*shape).astype(np.float32))
            with tf.control_dependencies([update]):
                late = tf.identity(other)
                if order == "control":
                    y = layer(v, other)
            if order == "data":
                y = layer(v, late)
            elif order == "branch":
                y = tf.cond(tf.constant(True), lambda: layer(v, late), lambda: -layer(v, late))
            elif order == "loop":
                y = tf.map_fn(lambda factor: factor * layer(v, late), tf.constant([1.0, 2.0]))
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                found = [sess.run(y).ravel() for _ in range(2)]
        print(name, order, *["%.2f" % np.abs(a).dot(np.arange(a.size) % 7 + 1) for a in found])


def pooling_gradient(image, slope):
    pooled = tf.nn.max_pool(image, [1, 2, 2, 1], [1, 2, 2, 1], "VALID")
    return tf.gradients(pooled, pooled.op.inputs[0], slope)[0]


show("maximum", [9], [9], lambda v, w: tf.maximum(w, v))
show("minimum", [9], [1], lambda v, w: tf.minimum(w, v))
show("volume", [1, 8, 8, 8, 1], [2, 2, 2, 1, 1], lambda v, w: tf.nn.conv3d(v, w, [1, 4, 4, 4, 1], "SAME"))
show("one image", [1, 6, 6, 2], [3, 3, 2, 2], lambda v, w: tf.nn.conv2d(v, w, [1] * 4, "SAME"))

with tf.Graph().as_default():
    weights, image = variable(6), variable(2, 4, 4, 8)
    goal = np.float32([1, -2, 3, -4, 5, 0.5])
    loss = slow_one() * (tf.nn.l2_loss(weights - goal) + tf.reduce_sum(tf.sin(3 * image)))
    with tf.control_dependencies([tf.train.GradientDescentOptimizer(0.5).minimize(loss)]):
        projected = tf.assign(weights, tf.maximum(0.0, weights))
        seen = [tf.reduce_max(image), tf.reduce_min(image), tf.reduce_sum(tf.sign(image))]
        seen.append(tf.reduce_sum(pooling_gradient(image, tf.ones([2, 2, 2, 8])) * image))
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for _ in range(3):
            print("projected", *["%.3f" % n for n in np.hstack(sess.run([projected, seen]))])
