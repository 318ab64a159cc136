"""Opens stored graphs that hold ops of `tf.contrib` or TensorFlow Addons, whose kernels are gone.

As a graph is imported, each such node is replaced by core ops that compute the same values.
"""
