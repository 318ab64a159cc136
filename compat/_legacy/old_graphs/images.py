"""The rewrite of `DecodeImage`, into a choice among the decoders of each format."""

import tensorflow as tf

from compat._legacy.old_graphs.editing import Edit, Rewrite


def _decode_image(edit: Edit) -> None:
    dtype, channels = edit.dtype("dtype"), edit["channels"]
    gif, rest = _split(edit, edit.inputs[0], b"GIF")
    bmp, rest = _split(edit, rest, b"BM")
    png, jpeg = _split(edit, rest, b"\x89PNG")

    frames = edit.add("DecodeGif", gif)
    if not edit["expand_animations"].b:
        zero = edit.constant(0)
        types = {"Tparams": tf.uint8, "Tindices": tf.int32, "Taxis": tf.int32}
        frames = edit.add("GatherV2", frames, zero, zero, **types)
    depth = tf.uint8 if dtype == tf.uint8 else tf.uint16
    decoded = [
        (frames, tf.uint8),
        (edit.add("DecodeBmp", bmp, channels=channels), tf.uint8),
        (edit.add("DecodePng", png, channels=channels, dtype=depth), depth),
        (edit.add("DecodeJpeg", jpeg, channels=channels), tf.uint8),
    ]
    images = [_scaled(edit, image, source, dtype) for image, source in decoded]
    edit.become("Identity", edit.add("Merge", *images, T=dtype, N=len(images)), T=dtype)


def _split(edit: Edit, contents: str, magic: bytes) -> tuple[str, str]:
    """Returns two tensors, of which the first is live if `contents` starts with `magic`."""
    start = edit.add("Substr", contents, edit.constant(0), edit.constant(len(magic)), T=tf.int32)
    matches = edit.add("Equal", start, edit.constant(magic, tf.string), T=tf.string)
    other, matching = edit.add_many("Switch", contents, matches, T=tf.string)
    return matching, other


def _scaled(edit: Edit, image: str, source: tf.DType, target: tf.DType) -> str:
    if source == target:
        return image
    factor = edit.constant(1 / source.max if target.is_floating else 256, target)
    return edit.add("Mul", edit.cast(image, source, target), factor, T=target)


REWRITES: dict[str, Rewrite] = {"DecodeImage": _decode_image}
