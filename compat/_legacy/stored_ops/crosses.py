"""The stand-in for the feature crosses of `tf.contrib.layers`."""

from collections.abc import Sequence

import tensorflow as tf

_FIRST_HASH = 0xDECAFCAFFE
_MIXER = 0x9E3779B97F4A7800


def cross(
    *inputs: tf.Tensor, N: int, hashed_output: bool, num_buckets: int, hash_key: int | None = None
) -> list[tf.Tensor]:
    """Takes the indices, values and shapes of `N` sparse columns, and then the dense columns.

    Only the op's second version has a `hash_key`, and hashes as TensorFlow does today.
    """
    indices, values, shapes = (list(inputs[i * N : (i + 1) * N]) for i in range(3))
    dense = list(inputs[3 * N :])
    if not hashed_output:  # Today's op joins only strings.
        values, dense = ([_as_text(column) for column in kind] for kind in (values, dense))
    places, crossed, shape = tf.raw_ops.SparseCross(
        indices=indices,
        values=values,
        shapes=shapes,
        dense_inputs=dense,
        hashed_output=hashed_output,
        num_buckets=num_buckets,
        hash_key=hash_key or 0,
        out_type=tf.int64 if hashed_output else tf.string,
        internal_type=tf.int64 if hashed_output else tf.string,
    )
    if hashed_output and hash_key is None:
        columns = [
            *(
                tf.RaggedTensor.from_value_rowids(value, index[:, 0], shape[0], validate=False)
                for index, value in zip(indices, values)
            ),
            *(tf.RaggedTensor.from_tensor(tf.ensure_shape(d, [None, None])) for d in dense),
        ]
        buckets = tf.constant(num_buckets or tf.int64.max, tf.uint64)
        crossed = tf.cast(_first_version_hashes(columns, places) % buckets, tf.int64)
    return [places, crossed, shape]


def _first_version_hashes(columns: Sequence[tf.RaggedTensor], places: tf.Tensor) -> tf.Tensor:
    # A cross's position in its row is a number whose digits choose one value of each column.
    rows, position = tf.unstack(places, 2, axis=1)
    chosen = []
    for column in reversed(columns):
        count = tf.gather(column.row_lengths(), rows)
        at = tf.gather(column.row_starts(), rows) + position % count
        chosen.append(tf.gather(_as_numbers(tf.reshape(column.values, [-1])), at))
        position //= count
    state = tf.constant(_FIRST_HASH, tf.uint64)
    for number in reversed(chosen):
        shifted = tf.bitwise.left_shift(state, 10) + tf.bitwise.right_shift(state, 4)
        state = tf.bitwise.bitwise_xor(state, number + tf.constant(_MIXER, tf.uint64) + shifted)
    return state


def _as_text(values: tf.Tensor) -> tf.Tensor:
    return values if values.dtype == tf.string else tf.as_string(values)


def _as_numbers(values: tf.Tensor) -> tf.Tensor:
    return tf.bitcast(tf.fingerprint(values) if values.dtype == tf.string else values, tf.uint64)
