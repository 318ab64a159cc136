"""Models, functions and objects in files that an older Keras or Python wrote."""
