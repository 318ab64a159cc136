"""What remains of `tf.contrib.learn`, for use with `tf.estimator`."""
