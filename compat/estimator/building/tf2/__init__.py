"""Runs a `model_fn` that is written with Keras 3 and `GradientTape`."""
