"""A sentence classifier, as it was written for TensorFlow 1.15."""

import sentences
import tensorflow as tf

tf.flags.DEFINE_string("model_dir", "model", "Where checkpoints go.")
tf.flags.DEFINE_float("learning_rate", 0.02, "Adam's learning rate.")
FLAGS = tf.flags.FLAGS


def model_fn(features, labels, mode):
    embedded = tf.contrib.layers.embed_sequence(features, sentences.WORDS, 8, scope="words")
    cell = tf.contrib.rnn.BasicLSTMCell(16)
    _, state = tf.nn.dynamic_rnn(cell, embedded, dtype=tf.float32)
    logits = tf.contrib.layers.fully_connected(state.h, 2, activation_fn=None)
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    if mode == tf.estimator.ModeKeys.EVAL:
        metrics = {"accuracy": tf.metrics.accuracy(labels, tf.argmax(logits, 1))}
        return tf.estimator.EstimatorSpec(mode, loss=loss, eval_metric_ops=metrics)
    optimizer = tf.train.AdamOptimizer(FLAGS.learning_rate)
    train_op = optimizer.minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


def batches(count, seed):
    return tf.data.Dataset.from_tensor_slices(sentences.load(count, seed)).batch(32)


def main(_):
    config = tf.estimator.RunConfig(tf_random_seed=1)
    classifier = tf.estimator.Estimator(model_fn, FLAGS.model_dir, config)
    classifier.train(lambda: batches(960, seed=0), max_steps=30)
    metrics = classifier.evaluate(lambda: batches(256, seed=1))
    print("loss {loss:.4f}, accuracy {accuracy:.4f}".format(**metrics))


if __name__ == "__main__":
    tf.app.run()
