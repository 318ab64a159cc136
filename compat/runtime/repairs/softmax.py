"""Gives NaN for the whole of a softmax that has a NaN or an infinity among its logits.

oneDNN's kernel gives 0 for the other classes, so that a model which has diverged looks confident.
"""

from __future__ import annotations

import tensorflow as tf

from compat.runtime.repairs.editing import Editor, dtype_of


def repair(editor: Editor) -> None:
    for node in editor.floating("Softmax"):
        if dtype_of(node) == tf.float64:  # which oneDNN does not take
            continue
        # Within a `Defun`, the runtime would fail to differentiate the `Max`.
        logits, result = editor.add(node, "StopGradient", node.input[0]), f"{node.name}:softmax:0"
        axis = editor.add_constant(node, -1, tf.int32, logits)
        largest = editor.add(node, "Max", logits, axis, Tidx=tf.int32)
        editor.last_added().attr["keep_dims"].b = True
        zero_or_nan = editor.add(node, "Sub", largest, largest, output="z")
        editor.replace(result, editor.add(node, "AddV2", result, zero_or_nan, output="z"))
