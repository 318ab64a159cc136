"""The private API of Keras 2 (`tf_keras`)."""
