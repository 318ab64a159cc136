"""The projective transforms of `tf.contrib.image`.

A transform is the first eight entries of the 3 x 3 matrix from output to input coordinates.
"""

import functools
from typing import Any

import tensorflow as tf

from compat._types import TensorLike

v1 = tf.compat.v1


def _as_batch(images: tf.Tensor) -> tf.Tensor:
    rank = images.shape.rank
    if rank not in (2, 3, 4):
        raise TypeError(f"images must have a known rank of 2, 3 or 4, not {rank}.")
    return images if rank == 4 else images[None] if rank == 3 else images[None, :, :, None]


def transform(
    images: TensorLike,
    transforms: TensorLike,
    interpolation: str = "NEAREST",
    output_shape: TensorLike | None = None,
    name: str | None = None,
) -> tf.Tensor:
    """Applies one transform to every image, or one to each. What comes from outside is 0."""
    with v1.name_scope(name, "transform"):
        images = tf.convert_to_tensor(images)
        batch = _as_batch(images)
        result = tf.raw_ops.ImageProjectiveTransformV2(
            images=batch,
            transforms=tf.reshape(tf.cast(transforms, tf.float32), [-1, 8]),
            output_shape=tf.shape(batch)[1:3] if output_shape is None else output_shape,
            interpolation=interpolation.upper(),
        )
        if output_shape is None:
            result.set_shape(batch.shape)
        rank = images.shape.rank
        return result if rank == 4 else result[0] if rank == 3 else result[0, :, :, 0]


def _affine(*entries: Any) -> tf.Tensor:
    zeros = tf.zeros_like(entries[2])
    return tf.stack([zeros + entry for entry in (*entries, 0, 0)], 1)


def angles_to_projective_transforms(
    angles: TensorLike, image_height: TensorLike, image_width: TensorLike, name: str | None = None
) -> tf.Tensor:
    """For anticlockwise turns, in radians, about the image's centre."""
    with v1.name_scope(name, "angles_to_projective_transforms"):
        angles = tf.reshape(tf.cast(angles, tf.float32), [-1])
        x, y = ((tf.cast(side, tf.float32) - 1) / 2 for side in (image_width, image_height))
        cos, sin = tf.cos(angles), tf.sin(angles)
        return _affine(cos, -sin, x - (cos * x - sin * y), sin, cos, y - (sin * x + cos * y))


def translations_to_projective_transforms(
    translations: TensorLike, name: str | None = None
) -> tf.Tensor:
    with v1.name_scope(name, "translations_to_projective_transforms"):
        shifts = tf.reshape(tf.cast(translations, tf.float32), [-1, 2])
        return _affine(1, 0, -shifts[:, 0], 0, 1, -shifts[:, 1])


def rotate(
    images: TensorLike, angles: TensorLike, interpolation: str = "NEAREST", name: str | None = None
) -> tf.Tensor:
    shape = tf.shape(_as_batch(tf.convert_to_tensor(images)))
    turns = angles_to_projective_transforms(angles, shape[1], shape[2])
    return transform(images, turns, interpolation, name=name or "rotate")


def translate(
    images: TensorLike,
    translations: TensorLike,
    interpolation: str = "NEAREST",
    name: str | None = None,
) -> tf.Tensor:
    shifts = translations_to_projective_transforms(translations)
    return transform(images, shifts, interpolation, name=name or "translate")


def flat_transforms_to_matrices(transforms: TensorLike) -> tf.Tensor:
    entries = tf.pad(tf.reshape(transforms, [-1, 8]), [[0, 0], [0, 1]], constant_values=1)
    return tf.reshape(entries, [-1, 3, 3])


def matrices_to_flat_transforms(transform_matrices: TensorLike) -> tf.Tensor:
    entries = tf.reshape(transform_matrices, [-1, 9])
    return entries[:, :8] / entries[:, 8:]


def compose_transforms(*transforms: Any) -> tf.Tensor:
    matrices = map(flat_transforms_to_matrices, transforms)
    return matrices_to_flat_transforms(functools.reduce(tf.matmul, matrices))
