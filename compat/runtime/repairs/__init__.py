"""Keeps today's TensorFlow from computing something other than what a graph says."""

from __future__ import annotations

import tensorflow as tf

from compat.runtime.internals.op_defs import FunctionDef

__all__ = ["repair"]


def repair(definition: FunctionDef, graph: tf.Graph | None = None) -> bool:
    """Edits a function in place, and returns whether it changed.

    Args:
        definition: A function that has not been registered yet.
        graph: The graph whose ops its nodes were copied from, under the same names, if any.
    """
    compared = {name for n in definition.node_def if n.op == "Maximum" for name in n.input}
    scaled = [n for n in definition.node_def if n.op == "Mul" and f"{n.name}:z:0" in compared]
    for node in scaled:  # maximum(x, a * x) would become a leaky ReLU, whatever `a` is
        node.attr["_grappler_do_not_remove"].b = True
    return bool(scaled)
