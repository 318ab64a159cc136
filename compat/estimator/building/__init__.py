"""Turns `input_fn` and `model_fn` into a graph, on one device or several."""
