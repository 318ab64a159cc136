"""The transformations of `tf.contrib.data` that `tf.data.experimental` never had."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from compat.runtime.internals import legacy

_data = tf.compat.v1.data
Transformation = Callable[[Any], Any]


def _each(dataset: Any, function: Callable[[Any], Any]) -> Any:
    """Maps over whole elements, where `Dataset.map` would unpack a tuple."""
    unpacked = type(dataset.element_spec) is tuple
    return lambda *parts: function(parts if unpacked else parts[0])


def assert_element_shape(expected_shapes: Any) -> Transformation:
    def apply(dataset: Any) -> Any:
        def checked(element: Any) -> Any:
            shapes = legacy.flatten_up_to(element, expected_shapes)
            parts = map(tf.ensure_shape, tf.nest.flatten(element), shapes)
            return tf.nest.pack_sequence_as(element, list(parts))

        return dataset.map(tf.autograph.experimental.do_not_convert(_each(dataset, checked)))

    return apply


def batch_and_drop_remainder(batch_size: Any) -> Transformation:
    return lambda dataset: dataset.batch(batch_size, drop_remainder=True)


def padded_batch_and_drop_remainder(
    batch_size: Any, padded_shapes: Any, padding_values: Any = None
) -> Transformation:
    return lambda dataset: dataset.padded_batch(batch_size, padded_shapes, padding_values, True)


def read_batch_features(
    file_pattern: Any,
    batch_size: int,
    features: Any,
    reader: Any = _data.TFRecordDataset,
    reader_args: Any = None,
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


def reduce_dataset(dataset: Any, reducer: Any) -> Any:
    start = reducer.init_func(tf.constant(0, tf.int64))
    return reducer.finalize_func(dataset.reduce(start, reducer.reduce_func))


def sliding_window_batch(
    window_size: Any, stride: Any = None, window_shift: Any = None, window_stride: Any = 1
) -> Transformation:
    """Batches each full window. `stride` is the earlier name of `window_shift`."""
    if stride is not None and window_shift is not None:
        raise ValueError("Give window_shift or its earlier name, stride, but not both.")
    shift = next(value for value in (window_shift, stride, 1) if value is not None)

    def batch(window: Any) -> Any:
        return _data.Dataset.zip(window).batch(window_size)

    def apply(dataset: Any) -> Any:
        windows = dataset.window(window_size, shift, window_stride, drop_remainder=True)
        return windows.flat_map(tf.autograph.experimental.do_not_convert(_each(windows, batch)))

    return apply


def sloppy_interleave(map_func: Any, cycle_length: int, block_length: int = 1) -> Transformation:
    return _data.experimental.parallel_interleave(map_func, cycle_length, block_length, True)
