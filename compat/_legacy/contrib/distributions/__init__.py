"""The commoner distributions that only `tf.contrib.distributions` had."""
