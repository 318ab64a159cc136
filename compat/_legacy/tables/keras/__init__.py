"""The tables of Keras, inside TensorFlow and on its own."""
