"""Keeps today's TensorFlow from computing something other than what a graph says.

Grappler and the oneDNN layout pass rewrite a function after it has left us, and some of their
rewrites are wrong, as are some kernels. Each module here prevents one kind of fault. These are not
speed-ups: they always run.
"""

from __future__ import annotations

import tensorflow as tf

from compat.runtime.internals import execution
from compat.runtime.internals.op_defs import FunctionDef
from compat.runtime.repairs import (
    activations,
    broadcasts,
    filter_gradients,
    nan_rules,
    normalization,
    padding,
    small_batches,
    softmax,
    ties,
    windows,
)
from compat.runtime.repairs.editing import Editor
from compat.runtime.repairs.nan_rules import use_tf1_nan_rules

__all__ = ["repair", "use_tf1_nan_rules"]

_FOR_ONEDNN = (
    activations,
    broadcasts,
    filter_gradients,
    normalization,
    padding,
    softmax,
    small_batches,
    ties,
)


def repair(definition: FunctionDef, graph: tf.Graph | None = None) -> bool:
    """Edits a function in place, and returns whether it changed.

    Args:
        definition: A function that has not been registered yet.
        graph: The graph whose ops its nodes were copied from, under the same names, if any.
    """
    editor = Editor(definition, graph)
    nan_rules.repair(editor)
    windows.repair(editor)
    for kind in _FOR_ONEDNN if execution.uses_onednn() else ():
        kind.repair(editor)
    return editor.finish()
