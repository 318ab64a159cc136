"""What adapters and Estimator assume of Keras 3 beyond its public face."""
