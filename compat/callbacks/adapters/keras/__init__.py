"""Keras's loops as hosts, and its callbacks as guests."""
