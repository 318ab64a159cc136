"""Puts serialised graphs into the terms of TensorFlow 1.15, so that it and its servers load them.

For an old call, today's Python often builds a later op, or one with later attributes. Only copies
that leave the process are changed. Each node keeps its name, and each tensor its name and value.

`exits` wraps TensorFlow's writers, `downgrade` walks a graph, and `vocabulary` knows what 1.15 had.
The other modules hold the rewrites, by op, and `editing` the means that they share.
"""
