"""Tensors with a beam axis: repeating a batch for it, and following beams back in time."""

import tensorflow as tf

from compat._legacy.contrib.rnn.base import v1
from compat._legacy.contrib.seq2seq.helpers import with_rank
from compat._types import IntLike, Nest, TensorLike


def tile_batch(t: Nest, multiplier: IntLike, name: str | None = None) -> Nest:
    """Repeats each row of every tensor in `t`, so that `[a, b]` becomes `[a, a, b, b]`."""

    def repeat(tensor: TensorLike) -> tf.Tensor:
        tensor = tf.convert_to_tensor(tensor)
        if not tensor.shape.rank:
            raise ValueError(f"tile_batch needs a batch axis, but got the shape {tensor.shape}.")
        rows, *inner = tensor.shape.as_list()
        copies = tf.tile(tensor[:, None], [1, multiplier, *[1] * len(inner)])
        shape = tf.shape(tensor)
        repeated = tf.reshape(copies, tf.concat([[shape[0] * multiplier], shape[1:]], 0))
        times = tf.get_static_value(multiplier)
        repeated.set_shape([None if rows is None or times is None else rows * times, *inner])
        return repeated

    with v1.name_scope(name, "tile_batch"):
        return tf.nest.map_structure(repeat, t)


def _ancestors(parent_ids: tf.Tensor, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the beam that each final beam passed through at each step, and the steps in use."""
    time, batch, beams = tf.unstack(tf.shape(parent_ids), 3)
    in_use = tf.range(time)[:, None, None] < tf.cast(lengths, tf.int32)[:, None]
    own = tf.broadcast_to(tf.range(beams), [batch, beams])
    # A step past the end leads each beam to itself. One such step starts the scan.
    parents = tf.concat([tf.where(in_use, tf.cast(parent_ids, tf.int32), own), own[None]], 0)
    later = tf.scan(
        lambda beam, parent: tf.ensure_shape(tf.gather(parent, beam, batch_dims=1), own.shape),
        parents,
        own,
        reverse=True,
    )
    return later[1:], in_use


def gather_tree(
    step_ids: TensorLike,
    parent_ids: TensorLike,
    max_sequence_lengths: TensorLike,
    end_token: IntLike,
    name: str | None = None,
) -> tf.Tensor:
    """Returns the whole sequence of each final beam, from `[time, batch, beam]` steps and parents.

    Everything after a sequence's first `end_token`, or its maximum length, is `end_token`.
    """
    with v1.name_scope(name, "GatherTree"):
        step_ids = with_rank("step_ids", step_ids, (3,))
        beams, in_use = _ancestors(
            with_rank("parent_ids", parent_ids, (3,)),
            with_rank("max_sequence_lengths", max_sequence_lengths, (1,)),
        )
        end = tf.cast(end_token, step_ids.dtype)
        tokens = tf.gather(step_ids, beams, batch_dims=2)
        ends_so_far = tf.cumsum(tf.cast(tf.equal(tokens, end), tf.int32))
        tokens = tf.where(in_use & (ends_so_far < 1), tokens, end)
        tokens.set_shape(step_ids.shape)
        return tokens


def gather_tree_from_array(
    t: TensorLike, parent_ids: TensorLike, sequence_length: TensorLike
) -> tf.Tensor:
    """Puts a record, `[time, batch * beam, ...]` or `[time, batch, beam, ...]`, in final order.

    `sequence_length` is `[batch, beam]`. Steps past a beam's length stay where they are.
    """
    t, lengths = tf.convert_to_tensor(t), tf.cast(sequence_length, tf.int32)
    beams, _ = _ancestors(tf.convert_to_tensor(parent_ids), tf.reduce_max(lengths, 1))
    shape = tf.shape(parent_ids)
    beams = tf.where(tf.range(shape[0])[:, None, None] < lengths, beams, tf.range(shape[2]))
    by_beam = tf.reshape(t, [shape[0], shape[1], shape[2], -1])
    ordered = tf.reshape(tf.gather(by_beam, beams, batch_dims=2), tf.shape(t))
    ordered.set_shape(t.shape)
    return ordered
