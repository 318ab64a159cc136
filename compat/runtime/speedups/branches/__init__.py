"""Runs a small step without its `tf.cond`s, where flags such as `is_training` decide them all."""
