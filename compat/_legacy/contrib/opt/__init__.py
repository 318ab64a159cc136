"""`tf.contrib.opt`: the optimizers that TensorFlow no longer ships."""
