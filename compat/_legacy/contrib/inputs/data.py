"""The transformations of `tf.contrib.data` that `tf.data.experimental` never had."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf

from compat._types import IntLike, Nest, ShapeLike
from compat.runtime.internals.patches import legacy

_data = tf.compat.v1.data
# A shape for each part of an element, in the element's structure.
Shapes = ShapeLike | Sequence["Shapes"] | Mapping[str, "Shapes"]
Transformation = Callable[[tf.data.Dataset], tf.data.Dataset]


def _each(dataset: tf.data.Dataset, function: Callable[[Any], Any]) -> Callable[..., Any]:
    """Maps over whole elements, where `Dataset.map` would unpack a tuple."""
    unpacked = type(dataset.element_spec) is tuple
    return lambda *parts: function(parts if unpacked else parts[0])


def assert_element_shape(expected_shapes: Shapes) -> Transformation:
    def apply(dataset: tf.data.Dataset) -> tf.data.Dataset:
        def checked(element: Nest) -> Nest:
            shapes = legacy.flatten_up_to(element, expected_shapes)
            parts = map(tf.ensure_shape, tf.nest.flatten(element), shapes)
            return tf.nest.pack_sequence_as(element, list(parts))

        return dataset.map(tf.autograph.experimental.do_not_convert(_each(dataset, checked)))

    return apply


def batch_and_drop_remainder(batch_size: IntLike) -> Transformation:
    return lambda dataset: dataset.batch(batch_size, drop_remainder=True)


def padded_batch_and_drop_remainder(
    batch_size: IntLike, padded_shapes: Shapes, padding_values: Nest | None = None
) -> Transformation:
    return lambda dataset: dataset.padded_batch(batch_size, padded_shapes, padding_values, True)


def read_batch_features(
    file_pattern: str | Sequence[str],
    batch_size: int,
    features: Mapping[str, tf.io.FixedLenFeature | tf.io.VarLenFeature],
    reader: Callable[..., tf.data.Dataset] = _data.TFRecordDataset,
    reader_args: Sequence[Any] | None = None,
    randomize_input: bool = True,
    num_epochs: int | None = None,
    capacity: int = 10000,
) -> dict[str, Any]:
    """Returns the next batch of parsed `Example`s."""
    dataset = _data.experimental.make_batched_features_dataset(
        file_pattern,
        batch_size,
        features,
        reader,
        reader_args=reader_args,
        shuffle=randomize_input,
        num_epochs=num_epochs,
        shuffle_buffer_size=capacity,
    )
    return _data.make_one_shot_iterator(dataset).get_next()


def reduce_dataset(dataset: tf.data.Dataset, reducer: tf.data.experimental.Reducer) -> Nest:
    start = reducer.init_func(tf.constant(0, tf.int64))
    return reducer.finalize_func(dataset.reduce(start, reducer.reduce_func))


def sliding_window_batch(
    window_size: IntLike,
    stride: IntLike | None = None,
    window_shift: IntLike | None = None,
    window_stride: IntLike = 1,
) -> Transformation:
    """Batches each full window. `stride` is the earlier name of `window_shift`."""
    if stride is not None and window_shift is not None:
        raise ValueError("Give window_shift or its earlier name, stride, but not both.")
    shift = next(value for value in (window_shift, stride, 1) if value is not None)

    def batch(window: tf.data.Dataset | tuple[Any, ...] | dict[str, Any]) -> tf.data.Dataset:
        return _data.Dataset.zip(window).batch(window_size)

    def apply(dataset: tf.data.Dataset) -> tf.data.Dataset:
        windows = dataset.window(window_size, shift, window_stride, drop_remainder=True)
        return windows.flat_map(tf.autograph.experimental.do_not_convert(_each(windows, batch)))

    return apply


def sloppy_interleave(
    map_func: Callable[..., tf.data.Dataset], cycle_length: int, block_length: int = 1
) -> Transformation:
    return _data.experimental.parallel_interleave(map_func, cycle_length, block_length, True)
