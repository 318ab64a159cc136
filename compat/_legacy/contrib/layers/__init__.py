"""The parts of `tf.contrib.layers` that tf-slim lacks."""
