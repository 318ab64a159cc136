"""Gives legacy code the NumPy, SciPy, pandas and Python that it was written for.

`tables` says what changes, and `shims` holds the code that its rows name. `callers` tells legacy
code from current libraries, which keep today's behaviour. Nothing here imports a library: a row
waits until the program does.
"""
