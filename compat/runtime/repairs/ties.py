"""Gives a TF1 program 1.15's gradient of 3-D max pooling, which goes to all of a window's maxima.

oneDNN's goes to the first alone. A scan with a plain background is full of such ties.
"""

from __future__ import annotations

from compat.runtime.repairs import nan_rules
from compat.runtime.repairs.editing import Editor, runs_on_cpu


def repair(editor: Editor) -> None:
    if not nan_rules.are_in_force():
        return
    for node in filter(runs_on_cpu, editor.floating("MaxPool3DGrad")):
        editor.fence_input(node, 1)  # oneDNN takes the gradient only straight after its pooling
