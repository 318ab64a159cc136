"""What TensorFlow accepted, or knew about shapes, and no longer does."""
