# api: 1
"""Workers forked after functions were traced run those functions, and so does the parent later."""
import gc
import multiprocessing

import tensorflow as tf
from tensorflow.python.framework import function


@tf.function
def double(x):
    return x * 2


@function.Defun(tf.float32)
def cube(x):
    return x * x * x


def first(dataset):
    return dataset.make_one_shot_iterator().get_next()


with tf.python_io.TFRecordWriter("data.tfrecord") as writer:
    writer.write(b"7")
x = tf.placeholder(tf.float32, [])
with tf.Graph().as_default():
    tf.data.Dataset.range(3).map(lambda n: n + 1)  # is dropped before anything runs
gc.collect()
fetches = [
    first(tf.data.TFRecordDataset("data.tfrecord").map(tf.strings.to_number)),
    first(tf.data.Dataset.from_generator(lambda: [5], tf.int32)),
    first(tf.data.Dataset.range(9).filter(lambda n: n > 2).map(double).flat_map(tf.data.Dataset.range).skip(4)),
    tf.gradients(double(x) + cube(x), x)[0],
]
stored = tf.get_default_graph().as_graph_def()


def work(results):
    with tf.Session(config=tf.ConfigProto(inter_op_parallelism_threads=2)) as session:
        results.put([float(value) for value in session.run(fetches, {x: 2})])


forking = multiprocessing.get_context("fork")
results = forking.Queue()
for _ in range(2):
    worker = forking.Process(target=work, args=(results,), daemon=True)
    worker.start()
    print("worker", results.get(timeout=120))
    worker.join()
work(results)
print("parent", results.get())
with tf.Graph().as_default(), tf.Session() as session:
    tf.import_graph_def(stored, name="")
    print("imported", session.run(fetches[2].name))
