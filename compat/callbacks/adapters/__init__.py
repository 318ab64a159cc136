"""Runs hooks, Keras callbacks and Paddle-style callbacks under each other's loops.

A *host* is what a loop sees: it turns that loop's events into the neutral ones of `Guest`. A
*guest* turns those into the events of one style. Three of each make the six directions.
"""

from compat.callbacks.adapters.entry import as_hook, as_keras_callback, as_paddle_callback

__all__ = ["as_hook", "as_keras_callback", "as_paddle_callback"]
