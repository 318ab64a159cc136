"""Keeps `tf.pad` from being merged into a convolution that would not honour it.

The merged kernels ignore the padding of the batch and of the channels, and in three dimensions
also the convolution's own. Merging the padding of a filter aborts the process.
"""

from __future__ import annotations

from compat.runtime.repairs.editing import Editor, NodeDef, text


def repair(editor: Editor) -> None:
    for node in editor.floating("Pad"):
        if not _merges_rightly(editor, node):
            editor.fence_output(node, "output")


def _merges_rightly(editor: Editor, pad: NodeDef) -> bool:
    """Whether it pads only the height and width of images, for 2-D convolutions alone."""
    padded, amounts = f"{pad.name}:output:0", editor.constant(pad.input[1])
    if amounts is None or len(amounts) != 4 or amounts[[0, 3]].any() or editor.is_result(padded):
        return False
    return all(
        user.op == "Conv2D"
        and user.input[1] != padded
        and text(user, "data_format", "NHWC") == "NHWC"
        for user in editor.users(padded)
    )
