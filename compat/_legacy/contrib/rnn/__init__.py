"""`tf.contrib.rnn`: the cells and wrappers that TensorFlow no longer ships."""
