"""The parts of `tf.contrib` that read and prepare input."""
