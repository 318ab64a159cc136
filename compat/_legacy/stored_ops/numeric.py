"""Stand-ins for beam search, greedy matching and the activations of TensorFlow Addons."""

import tensorflow as tf


def gather_tree(
    step_ids: tf.Tensor, parent_ids: tf.Tensor, lengths: tf.Tensor, end_token: tf.Tensor
) -> tf.Tensor:
    from compat._legacy.contrib.seq2seq import beams  # Loads Keras, which the other ops do without.

    step_ids, parent_ids = (tf.ensure_shape(ids, [None] * 3) for ids in (step_ids, parent_ids))
    tokens = beams.gather_tree(step_ids, parent_ids, tf.ensure_shape(lengths, [None]), end_token)
    return tf.reshape(tokens, tf.shape(step_ids))


def bipartite_match(
    distance_mat: tf.Tensor,
    num_valid_rows: tf.Tensor | float,
    top_k: int = -1,
    name: str = "bipartite_match",
) -> tuple[tf.Tensor, tf.Tensor]:
    """Pairs rows with columns, nearest first. Returns each row's column and each column's row.

    What stays single gets -1. A negative `num_valid_rows` or `top_k` sets no limit.
    """
    with tf.compat.v1.name_scope(name, "bipartite_match"):
        distances = tf.ensure_shape(tf.cast(distance_mat, tf.float32), [None, None])
        height, width = tf.unstack(tf.shape(distances))
        valid = tf.cast(tf.reshape(num_valid_rows, []), tf.int32)
        valid = tf.where(valid < 0, height, tf.minimum(valid, height))
        pairs = tf.minimum(valid, width)
        if top_k > 0:
            pairs = tf.minimum(pairs, top_k)

        def pair(columns: tf.Tensor, rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            free = tf.where((columns[:valid, None] < 0) & (rows < 0))
            nearest = tf.argmin(tf.gather_nd(distances, free))
            row, column = tf.unstack(tf.cast(free[nearest], tf.int32), 2)
            return (
                tf.tensor_scatter_nd_update(columns, [[row]], [column]),
                tf.tensor_scatter_nd_update(rows, [[column]], [row]),
            )

        single = (tf.fill([height], -1), tf.fill([width], -1))
        columns, rows = tf.while_loop(lambda *_: True, pair, single, maximum_iterations=pairs)
        return tf.reshape(columns, [height]), tf.reshape(rows, [width])


def gelu(x: tf.Tensor, *, approximate: bool = True) -> tf.Tensor:
    return tf.nn.gelu(x, approximate)


def hardshrink(x: tf.Tensor, *, lower: float = -0.5, upper: float = 0.5) -> tf.Tensor:
    return tf.where((x < lower) | (x > upper), x, tf.zeros_like(x))


def lisht(x: tf.Tensor) -> tf.Tensor:
    return x * tf.tanh(x)


def mish(x: tf.Tensor) -> tf.Tensor:
    return x * tf.tanh(tf.nn.softplus(x))


def softshrink(x: tf.Tensor, *, lower: float = -0.5, upper: float = 0.5) -> tf.Tensor:
    return x - tf.clip_by_value(x, lower, upper)


def tanhshrink(x: tf.Tensor) -> tf.Tensor:
    return x - tf.tanh(x)
