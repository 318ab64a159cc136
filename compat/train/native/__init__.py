"""Native steps: Python callables and `tf.function`s under the same loop and hooks as graphs."""
