"""Whatever replaces code of TensorFlow or Keras."""
