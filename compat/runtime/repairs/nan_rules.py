"""Gives a TF1 program 1.15's results for the ops that dropped a NaN then, and pass it on today.

`maximum(floor, NaN)` was the floor, `minimum` was alike, and `sign(NaN)`, which is the gradient of
`abs`, was 0. Programs lean on these to stay finite. A NaN in the first operand always came through.
`reduce_max` and `reduce_min` skipped a NaN wherever it stood.
"""

from __future__ import annotations

import math

import numpy as np
import tensorflow as tf

from compat.runtime.repairs.editing import Editor, NodeDef, dtype_of

_IN_PLACE_OF_NAN = {"Max": -math.inf, "Min": math.inf, "Sign": 0.0}
_in_force = False


def use_tf1_nan_rules() -> None:
    """Applies the rules in every later session of the process. TensorFlow 2.15 had today's."""
    global _in_force
    _in_force = True


def are_in_force() -> bool:
    return _in_force


def repair(editor: Editor) -> None:
    if not _in_force:
        return
    for node in editor.floating("Maximum", "Minimum"):
        if _second_alone_may_be_nan(editor, *node.input[:2]):
            _replace_nan(editor, node, 1, -math.inf if node.op == "Maximum" else math.inf)
    for op_type, value in _IN_PLACE_OF_NAN.items():
        for node in editor.floating(op_type):
            _replace_nan(editor, node, 0, value)


def _second_alone_may_be_nan(editor: Editor, first: str, second: str) -> bool:
    """False for the commonest uses: a constant bound, and a leaky ReLU written out."""
    if (bound := editor.constant(second)) is not None:
        return bool(np.isnan(bound).any())
    if _factor(editor, first, second) is not None:
        return False
    factor = _factor(editor, second, first)
    slope = None if factor is None else editor.constant(factor)
    return slope is None or not (np.isfinite(slope).all() and slope.all())


def _factor(editor: Editor, product: str, tensor: str) -> str | None:
    """What `tensor` is multiplied by to give `product`, if that is how it comes about."""
    node = editor.producer(product)
    if node is None or node.op != "Mul" or tensor not in node.input[:2]:
        return None
    return node.input[1 if node.input[0] == tensor else 0]


def _replace_nan(editor: Editor, node: NodeDef, index: int, value: float) -> None:
    # The runtime can differentiate these ops within a `Defun`, unlike `IsNan` and `SelectV2`.
    tensor = node.input[index]
    is_number = editor.add(node, "Equal", tensor, tensor, output="z")
    shape = editor.add_shape(node, tensor)
    filler = editor.add_constant(node, value, dtype_of(node), shape)
    filled = editor.add(node, "Fill", shape, filler, index_type=tf.int32)
    node.input[index] = editor.add(node, "Select", is_number, tensor, filled)
