"""Keeps activations out of the fusions in which oneDNN gets them wrong."""

from __future__ import annotations

from compat.runtime.repairs.editing import Editor

_BATCH_NORMS = ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")


def repair(editor: Editor) -> None:
    # Fused into a layer, a ReLU turns NaN into 0. After a layer and a sum, a leaky one gets the
    # slope 0.2, whatever its own.
    for node in editor.floating("Relu", "Relu6", "LeakyRelu"):
        editor.fence_input(node)
    # `maximum(x, a * x)` becomes a leaky ReLU, which is the minimum if `a` is above 1.
    for node in editor.floating("Maximum"):
        if all(editor.constant(tensor) is None for tensor in node.input[:2]):
            editor.fence_input(node)
    # A convolution and a batch norm are fused with a tanh or a mish, for which there is no kernel.
    for node in editor.floating(*_BATCH_NORMS):
        if "is_training" in node.attr and not node.attr["is_training"].b:
            editor.fence_output(node, "y")
