"""Keeps a normalisation that is written with `tf.nn.moments` from becoming one oneDNN op.

Such an op is chosen when the scale and the offset are constants, as in a frozen graph. It has its
own epsilon, and its own idea of the axes that the variance, the scale and the offset run along.
"""

from __future__ import annotations

from compat.runtime.repairs.editing import Editor

# Grappler makes the first of these out of the others.
_SQUARES = ("SquaredDifference", "Square", "Pow")


def repair(editor: Editor) -> None:
    for node in editor.floating("Mean"):
        squares = editor.producer(node.input[0])
        if squares is not None and squares.op in _SQUARES:
            editor.fence_input(node)
