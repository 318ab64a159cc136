"""Rewrites of fused batch normalisation, whose kernels take more today than they did."""

import tensorflow as tf

from compat._legacy.old_graphs.editing import Edit, Rewrite


def _normalisation(edit: Edit) -> None:
    if edit["exponential_avg_factor"].f != 1:
        return
    inputs = edit.inputs
    if edit["is_training"].b:  # The moving averages play no part, and 1.15 refuses them.
        inputs = inputs[:3] + [edit.constant([], tf.float32)] * 2
    _in_four_dimensions(edit, inputs, images=1)


def _gradient(edit: Edit) -> None:
    edit.forget_shapes(3)  # 1.15 infers other shapes for the two unused outputs.
    _in_four_dimensions(edit, edit.inputs, images=2)


def _in_four_dimensions(edit: Edit, inputs: list[str], images: int) -> None:
    """Gives the op `inputs`, with the first `images` of them in a layout that 1.15 takes."""
    layout = edit["data_format"].s
    if layout not in (b"NDHWC", b"NCDHW") and not _normalises_layer(edit):
        if inputs != edit.inputs:
            edit.become(edit.op, *inputs)
        return

    dtype, last = edit.dtype("T"), layout.endswith(b"C")
    forth = [0, *range(2, len(layout)), 1]
    back = [0, len(layout) - 1, *range(1, len(layout) - 1)]

    def moved(tensor: str, order: list[int]) -> str:
        return tensor if last else edit.add("Transpose", tensor, edit.constant(order), T=dtype)

    tensors = [moved(tensor, forth) for tensor in inputs[:images]]
    channels = edit.add("Shape", inputs[images], T=tf.float32)
    flat = edit.add(
        "ConcatV2", edit.constant([-1, 1, 1]), channels, edit.constant(0), N=2, T=tf.int32
    )
    rows = [edit.add("Reshape", tensor, flat, T=dtype) for tensor in tensors]
    settings = {name: edit[name] for name in ("T", "epsilon", "is_training")}
    if edit.op[-2:] in ("V2", "V3"):
        settings["U"] = edit["U"]
    result, *others = edit.add_many(edit.op, *rows, *inputs[images:], **settings)
    result = edit.add("Reshape", result, edit.add("Shape", tensors[0], T=dtype), T=dtype)
    edit.forward([moved(result, back), *others], [dtype] + [tf.float32] * len(others))


def _normalises_layer(edit: Edit) -> bool:
    """Today's `LayerNormalization` is NCHW with a filled scale. 1.15 has NCHW on a GPU alone."""
    scale = edit.source(edit.inputs[2 if "Grad" in edit.op else 1])
    return edit["data_format"].s == b"NCHW" and scale is not None and scale.op in ("Fill", "Const")


REWRITES: dict[str, Rewrite] = {
    f"FusedBatchNorm{form}{version}": rewrite
    for form, rewrite in [("", _normalisation), ("Grad", _gradient)]
    for version in ("", "V2", "V3")
}
