# api: 1
"""A model, its optimizer and its savers are built once, and each forked worker trains a copy."""
import multiprocessing

import tensorflow as tf

rows = tf.data.Dataset.range(4).map(lambda n: tf.fill([2], tf.to_float(n))).batch(2).repeat()
x = rows.make_one_shot_iterator().get_next()
loss = tf.reduce_mean(tf.square(tf.layers.dense(x, 1, kernel_initializer=tf.ones_initializer())))
step = tf.train.MomentumOptimizer(0.01, 0.9).minimize(loss, tf.train.get_or_create_global_step())
tf.add_to_collection(tf.GraphKeys.SAVERS, tf.train.Saver(sharded=True))
tf.summary.FileWriter("logs", tf.get_default_graph()).close()
tf.train.export_meta_graph("model.meta")


def work(results):
    with tf.train.MonitoredTrainingSession(checkpoint_dir="model") as session:
        losses = [float(session.run([step, loss])[1]) for _ in range(2)]
    results.put((losses, tf.train.latest_checkpoint("model")))


forking = multiprocessing.get_context("fork")
results = forking.Queue()
for _ in range(2):
    worker = forking.Process(target=work, args=(results,), daemon=True)
    worker.start()
    print(*results.get(timeout=120))
    worker.join()
