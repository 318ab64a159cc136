"""Stand-ins for the ops that warp, recolour and label images."""

import functools

import numpy as np
import tensorflow as tf

_RGB_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]])


def resampler(data: tf.Tensor, warp: tf.Tensor, name: str = "resampler") -> tf.Tensor:
    """Samples `[batch, height, width, channels]` bilinearly at `[batch, ..., 2]` points `(x, y)`.

    Outside the image, every pixel is 0.
    """
    with tf.compat.v1.name_scope(name, "resampler"):
        data = tf.ensure_shape(tf.convert_to_tensor(data), [None] * 4)
        warp = tf.convert_to_tensor(warp, data.dtype)
        shape = tf.shape(data)
        x, y = tf.unstack(tf.reshape(_by_point(warp), [shape[0], -1, 2]), axis=2)
        pixels = tf.reshape(data, [shape[0], -1, shape[3]])
        terms = [
            tf.gather(pixels, row * shape[2] + column, batch_dims=1) * (across * down)[:, :, None]
            for column, across in _neighbours(x, shape[2])
            for row, down in _neighbours(y, shape[1])
        ]
        return tf.reshape(tf.add_n(terms), tf.concat([tf.shape(warp)[:-1], shape[3:]], 0))


def _by_point(warp: tf.Tensor) -> tf.Tensor:
    return tf.ensure_shape(tf.reshape(warp, [-1, tf.shape(warp)[-1]]), [None, 2])


def _neighbours(position: tf.Tensor, size: tf.Tensor) -> list[tuple[tf.Tensor, tf.Tensor]]:
    """Returns the index and the weight of the pixel on either side, along one axis."""
    limit = tf.cast(size, position.dtype)
    near = (position > -1) & (position < limit)
    position = tf.where(near, position, tf.zeros_like(position))
    below = tf.stop_gradient(tf.floor(position))
    return [
        (
            tf.clip_by_value(tf.cast(index, tf.int32), 0, size - 1),
            weight * tf.cast(near & (index >= 0) & (index < limit), weight.dtype),
        )
        for index, weight in ((below, below + 1 - position), (below + 1, position - below))
    ]


def resampler_gradients(data: tf.Tensor, warp: tf.Tensor, upstream: tf.Tensor) -> list[tf.Tensor]:
    gradients = tf.gradients(resampler(data, warp), [data, warp], upstream)
    return [tf.reshape(g, tf.shape(like)) for g, like in zip(gradients, (data, warp))]


def project(
    images: tf.Tensor,
    transforms: tf.Tensor,
    output_shape: tf.Tensor | None = None,
    *,
    interpolation: str,
    fill_mode: str = "CONSTANT",
) -> tf.Tensor:
    result = tf.raw_ops.ImageProjectiveTransformV2(
        images=images,
        transforms=transforms,
        output_shape=tf.shape(images)[1:3] if output_shape is None else output_shape,
        interpolation=interpolation,
        fill_mode=fill_mode,
    )
    return tf.reshape(result, tf.shape(images)) if output_shape is None else result


def adjust_hsv_in_yiq(
    image: tf.Tensor,
    delta_hue: tf.Tensor | float = 0,
    scale_saturation: tf.Tensor | float = 1,
    scale_value: tf.Tensor | float = 1,
    name: str | None = None,
) -> tf.Tensor:
    """Turns the hue by an angle in radians, and scales saturation and value, in YIQ space."""
    with tf.compat.v1.name_scope(name, "adjust_hsv_in_yiq"):
        image = tf.convert_to_tensor(image)
        hue, saturation, value = (
            tf.cast(setting, tf.float32) for setting in (delta_hue, scale_saturation, scale_value)
        )
        cos, sin = saturation * tf.cos(hue), saturation * tf.sin(hue)
        change = value * tf.stack([[1.0, 0.0, 0.0], [0.0, cos, -sin], [0.0, sin, cos]])
        back, there = (
            tf.constant(m, tf.float32) for m in (np.linalg.inv(_RGB_TO_YIQ), _RGB_TO_YIQ)
        )
        colours = tf.image.convert_image_dtype(image, tf.float32)
        colours = tf.reshape(colours, [-1, tf.shape(image)[-1]])
        changed = tf.matmul(colours, back @ change @ there, transpose_b=True)
        return tf.image.convert_image_dtype(tf.reshape(changed, tf.shape(image)), image.dtype)


def label_components(images: tf.Tensor) -> tf.Tensor:
    """Gives each patch of equal, adjoining, non-zero pixels a number of its own, and the rest 0."""
    images = tf.ensure_shape(images, [None] * 3)
    own = tf.reshape(tf.range(tf.size(images, tf.int64)), tf.shape(images))
    sides = [(shift, axis) for axis in (1, 2) for shift in (-1, 1)]
    # Rolling wraps round, and the neighbour from the far edge has its index on the wrong side.
    joined = [
        tf.equal(tf.roll(images, shift, axis), images)
        & ((own - tf.roll(own, shift, axis)) * shift > 0)
        for shift, axis in sides
    ]

    def spread(labels: tf.Tensor, _: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        offers = [tf.where(j, tf.roll(labels, *side), labels) for j, side in zip(joined, sides)]
        lowest = tf.reshape(functools.reduce(tf.minimum, offers), [-1])
        # Passing each offer to the pixel's label, not only to the pixel, crosses a patch in jumps.
        flat = tf.reshape(labels, [-1])
        flat = tf.tensor_scatter_nd_min(tf.minimum(flat, lowest), flat[:, None], lowest)
        lowered = tf.reshape(tf.gather(flat, flat), tf.shape(labels))
        return lowered, tf.reduce_any(lowered < labels)

    labels, _ = tf.while_loop(lambda _, changed: changed, spread, (own, True))
    return (labels + 1) * tf.cast(tf.not_equal(images, tf.zeros_like(images)), tf.int64)


def connected_components(images: tf.Tensor) -> tf.Tensor:
    """Numbers the patches of an image, or of a batch of them, from 1 in order of appearance."""
    with tf.name_scope("connected_components"):
        images = tf.convert_to_tensor(images)
        if images.shape.rank not in (2, 3):
            raise TypeError(f"images must have a known rank of 2 or 3, not {images.shape.rank}.")
        labels = label_components(images if images.shape.rank == 3 else images[None])
        _, numbers = tf.unique(tf.pad(tf.reshape(labels, [-1]), [[1, 0]]))
        return tf.reshape(numbers[1:], tf.shape(images))
