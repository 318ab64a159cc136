"""The weighted cross-entropy of a batch of sequences."""

from collections.abc import Callable

import tensorflow as tf

from compat._legacy.contrib.rnn.base import v1
from compat._legacy.contrib.seq2seq.helpers import with_rank
from compat._types import TensorLike


def sequence_loss(
    logits: TensorLike,
    targets: TensorLike,
    weights: TensorLike,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    sum_over_timesteps: bool = False,
    sum_over_batch: bool = False,
    softmax_loss_function: Callable[..., tf.Tensor] | None = None,
    name: str | None = None,
) -> tf.Tensor:
    """Returns the `[batch, time]` losses times `weights`, reduced over the chosen axes.

    An `average_*` divides by the sum of the weights, and a `sum_*` by how many are not zero.
    """
    averaged = [
        axis for axis, on in enumerate((average_across_batch, average_across_timesteps)) if on
    ]
    summed = [axis for axis, on in enumerate((sum_over_batch, sum_over_timesteps)) if on]
    if averaged and summed:
        raise ValueError(
            "sum_over_batch and sum_over_timesteps need both average_across_batch=False and "
            "average_across_timesteps=False."
        )
    with v1.name_scope(name, "sequence_loss"):
        logits = with_rank("logits", logits, (3,))
        targets = with_rank("targets", targets, (2,))
        weights = with_rank("weights", weights, (2,))
        loss_function = softmax_loss_function or tf.nn.sparse_softmax_cross_entropy_with_logits
        classes = logits.shape.with_rank(3).as_list()[2] or tf.shape(logits)[2]
        flat = loss_function(
            labels=tf.reshape(targets, [-1]), logits=tf.reshape(logits, [-1, classes])
        )
        losses = tf.reshape(flat * tf.reshape(weights, [-1]), tf.shape(logits)[:2])
        losses.set_shape(logits.shape[:2])
        if averaged:
            return tf.reduce_sum(losses, averaged) / (tf.reduce_sum(weights, averaged) + 1e-12)
        if summed:
            counts = tf.math.count_nonzero(weights, summed, dtype=losses.dtype)
            return tf.math.divide_no_nan(tf.reduce_sum(losses, summed), counts)
        return losses
