"""Old functions and methods of TensorFlow and Keras that the tables put back."""
