"""What the library assumes of Keras 3 beyond its public face."""
