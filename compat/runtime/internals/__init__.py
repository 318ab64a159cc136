"""Every use of TensorFlow's private API, so that a new release means one place to look.

Each module serves one layer of the library and holds no logic of its own.
"""
