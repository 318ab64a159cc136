"""The parts of `tf.contrib` that no library ships any more."""
