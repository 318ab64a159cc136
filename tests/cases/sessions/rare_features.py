"""Less common ops and feeds, which each lean on the runtime in a way of their own."""
# api: 1
import threading

import numpy as np
import tensorflow as tf


def text(value):
    """Formats a fetched value the same way on every Python and NumPy version."""
    if isinstance(value, (np.ndarray, np.generic)):
        return text(value.tolist())
    if isinstance(value, float):
        return "%.5g" % value
    if isinstance(value, dict):
        return "{%s}" % ", ".join("%s: %s" % (key, text(value[key])) for key in sorted(value))
    if isinstance(value, (list, tuple)):
        brackets = "[%s]" if isinstance(value, list) else "(%s)"
        return brackets % ", ".join(text(item) for item in value)
    return repr(value) if isinstance(value, bytes) else str(value)


def show(label, value):
    print("%s: %s" % (label, text(value)))


def attempt(label, action, *args, **kwargs):
    """Shows what a call returns, or the class of the exception it raises."""
    try:
        result = action(*args, **kwargs)
    except Exception as error:
        result = "raises " + type(error).__name__
    show(label, result)


def scenario(function):
    """Runs the function now, in a fresh graph; a failure does not stop later scenarios."""
    show("scenario", function.__name__)
    try:
        with tf.Graph().as_default():
            function()
    except Exception as error:
        show("unexpected", type(error).__name__)


def both_ways(build):
    """Shows three runs in a plain session and in a monitored one, whose graph is finalised."""
    with tf.Graph().as_default():
        fetches = build()
        with tf.Session() as sess:
            sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
            show("plain", [sess.run(fetches) for _ in range(3)])
        with tf.train.MonitoredSession() as sess:
            show("monitored", [sess.run(fetches) for _ in range(3)])


@scenario
def moving_average_read_after_its_update():
    def build():
        value = tf.Variable(0.0)
        average = tf.train.ExponentialMovingAverage(0.5)
        with tf.control_dependencies([value.assign_add(4.0)]):
            update = average.apply([value])
        with tf.control_dependencies([update]):
            return tf.identity(average.average(value))

    both_ways(build)


@scenario
def step_and_rate_fetched_with_the_update():
    def build():
        weight, step = tf.Variable([1.0, 2.0]), tf.train.get_or_create_global_step()
        rate = tf.train.polynomial_decay(0.25, step, 10)
        loss = tf.reduce_sum(tf.matmul([weight], [[1.0], [1.0]]) ** 2)
        return [tf.train.MomentumOptimizer(rate, 0.5).minimize(loss, step), step, rate, loss, weight]

    both_ways(build)


@scenario
def accumulated_gradients():
    def build():
        weight, total = tf.Variable(1.0), tf.Variable(0.0, trainable=False)
        added = total.assign_add(tf.gradients(weight * weight, weight)[0])
        with tf.control_dependencies([weight.assign_sub(added * 0.125)]):
            return [weight.read_value(), tf.accumulate_n([added, added])]

    both_ways(build)


@scenario
def variable_that_changes_shape():
    def build():
        grown = tf.Variable([1], validate_shape=False)
        return tf.assign(grown, tf.concat([grown, [7]], 0), validate_shape=False)

    both_ways(build)


@scenario
def seeded_shuffling_queue():
    queue = tf.RandomShuffleQueue(10, 0, tf.int32, shapes=[[]], seed=3)
    with tf.Session() as sess:
        sess.run(queue.enqueue_many([list(range(8))]))
        show("order", [sess.run(queue.dequeue()), sess.run(queue.dequeue_many(7))])


@scenario
def shared_names_and_containers():
    one, two = (tf.FIFOQueue(3, tf.int32, shared_name="same") for _ in range(2))
    with tf.container("other"):
        apart = tf.FIFOQueue(3, tf.int32, shared_name="same")
    with tf.Session() as sess:
        sess.run(one.enqueue(1))
        show("sizes", sess.run([two.size(), apart.size()]))


@scenario
def staging_and_accumulators():
    from tensorflow.python.ops import data_flow_ops

    area = data_flow_ops.StagingArea([tf.float32])
    accumulator = tf.ConditionalAccumulator(tf.float32, [])
    barrier = data_flow_ops.Barrier([tf.int32], [[]])
    with tf.Session() as sess:
        sess.run([area.put([tf.constant(2.0)]), barrier.insert_many(0, ["k"], [5])])
        for value in (1.0, 2.0):
            sess.run(accumulator.apply_grad(value))
        show("taken", sess.run([area.get(), accumulator.take_grad(2), barrier.take_many(1)[2]]))


@scenario
def table_and_iterator_in_a_checkpoint():
    table = tf.lookup.experimental.DenseHashTable(tf.int64, tf.float32, -1.0, -1, -2)
    iterator = tf.data.Dataset.range(9).map(lambda n: n * 2).make_one_shot_iterator()
    tf.add_to_collection(tf.GraphKeys.SAVEABLE_OBJECTS, tf.data.experimental.make_saveable_from_iterator(iterator))
    element, key = iterator.get_next(), tf.constant([3], tf.int64)
    put, get = table.insert(key, [0.5]), table.lookup(key)
    tf.train.get_or_create_global_step()
    for _ in range(2):
        with tf.train.MonitoredTrainingSession(checkpoint_dir="state") as sess:
            show("before", sess.run(get))
            show("elements", [sess.run([element, put])[0] for _ in range(2)])
            raw = sess._sess._sess._sess._sess
            tf.get_collection(tf.GraphKeys.SAVERS)[0].save(raw, "state/model.ckpt", 5)


@scenario
def functions_and_custom_gradients():
    from tensorflow.python.framework import function

    @function.Defun(tf.float32, tf.float32)
    def slope(x, incoming):
        return 10 * incoming

    @function.Defun(tf.float32, grad_func=slope)
    def square(x):
        return x * x

    @function.Defun(tf.float32)
    def cube(x):
        return square(x) * x

    x = tf.placeholder(tf.float32, [])
    eager = tf.py_function(lambda value: value * value, [x], tf.float32)
    outputs = [square(x), cube(x), eager]
    with tf.Session() as sess:
        show("values", sess.run(outputs, {x: 3}))
        show("gradients", sess.run([tf.gradients(y, x)[0] for y in outputs[::2]], {x: 3}))


@scenario
def unusual_feeds():
    grid = np.arange(6).reshape(2, 3)
    with tf.Session() as sess:
        for dtype, value in [
            (tf.float32, grid.T), (tf.float32, grid[:, ::2].astype(">f4")), (tf.int32, np.matrix(grid)),
            (tf.float16, 0.5), (tf.complex64, [1j]), (tf.bool, [0, 2]), (tf.uint8, range(3)),
            (tf.string, np.array(["a", "bc"])), (tf.string, np.array([b"a\0b"])), (tf.string, b"a\0"),
            (tf.int64, np.int32(4)), (tf.float32, None), (tf.float64, np.zeros((0, 2))),
        ]:
            x = tf.placeholder(dtype)
            attempt(dtype.name, sess.run, tf.identity(x), {x: value})
        x = tf.placeholder(tf.string)
        attempt("number as text", sess.run, tf.identity(x), {x: 3})


@scenario
def run_within_a_python_function():
    inner = tf.constant(20)
    with tf.Session() as sess:
        show("nested", sess.run(tf.py_func(lambda: sess.run(inner) + np.int32(1), [], tf.int32)))


@scenario
def read_order_with_resource_variables():
    count = tf.Variable(0.0, use_resource=True)
    x = tf.placeholder(tf.float32, [])
    before = count * x
    with tf.control_dependencies([before]):
        bump = count.assign_add(1.0)
    with tf.Session() as sess:
        sess.run(count.initializer)
        show("pairs", [sess.run([before, bump], {x: 1}) for _ in range(3)])
        attempt("a handle's op", sess.run, count.handle.op)


@scenario
def program_ends_with_threads_still_feeding():
    def numbers():
        while True:
            yield 1

    global survivor
    element = tf.data.Dataset.from_generator(numbers, tf.int32, []).prefetch(2).make_one_shot_iterator().get_next()
    batch = tf.train.batch([element], 2)
    survivor = tf.Session()
    tf.train.start_queue_runners(survivor)
    show("batch", survivor.run(batch))
