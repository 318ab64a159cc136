"""TensorFlow 1 sessions, hooks and Estimators on current TensorFlow."""
