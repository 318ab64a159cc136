"""What `import keras` gives under api 1: Keras 2.0 to 2.3, made of Keras 2's parts."""
