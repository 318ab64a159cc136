"""Passes and executors that change how long a step takes, and never its result."""
