"""What makes old code run: the runner, the import hooks, and the old names and behaviour.

Importing any of it changes nothing. `install` does, when it is called.
"""
