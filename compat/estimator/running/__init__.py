"""Runs a built graph: training, evaluation and prediction."""
