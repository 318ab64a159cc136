"""Losses over lists of time steps, and one model built for several lengths."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from compat._legacy.contrib.rnn.base import v1

LossFunction = Callable[..., tf.Tensor]
"""Takes one step's `labels` and `logits` by keyword, and returns a loss for each example."""


def _cross_entropy(labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    return tf.nn.sparse_softmax_cross_entropy_with_logits(tf.reshape(labels, [-1]), logits)


def sequence_loss_by_example(
    logits: Sequence[Any],
    targets: Sequence[Any],
    weights: Sequence[Any],
    average_across_timesteps: bool = True,
    softmax_loss_function: LossFunction | None = None,
    name: str | None = None,
) -> tf.Tensor:
    """Returns each example's weighted cross-entropy, summed or averaged over the steps."""
    if not len(logits) == len(targets) == len(weights):
        raise ValueError(
            "logits, targets and weights must have one entry for each step, but have "
            f"{len(logits)}, {len(targets)} and {len(weights)}."
        )
    loss = softmax_loss_function or _cross_entropy
    with v1.name_scope(name, "sequence_loss_by_example"):
        total = tf.add_n(
            [loss(labels=y, logits=x) * weight for x, y, weight in zip(logits, targets, weights)]
        )
        if not average_across_timesteps:
            return total
        return total / (tf.add_n([tf.cast(weight, total.dtype) for weight in weights]) + 1e-12)


def sequence_loss(
    logits: Sequence[Any],
    targets: Sequence[Any],
    weights: Sequence[Any],
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    softmax_loss_function: LossFunction | None = None,
    name: str | None = None,
) -> tf.Tensor:
    """Returns `sequence_loss_by_example`, summed or averaged over the batch."""
    with v1.name_scope(name, "sequence_loss"):
        total = tf.reduce_sum(
            sequence_loss_by_example(
                logits, targets, weights, average_across_timesteps, softmax_loss_function
            )
        )
        if not average_across_batch:
            return total
        return total / tf.cast(tf.shape(targets[0])[0], total.dtype)


def model_with_buckets(
    encoder_inputs: Sequence[Any],
    decoder_inputs: Sequence[Any],
    targets: Sequence[Any],
    weights: Sequence[Any],
    buckets: Sequence[tuple[int, int]],
    seq2seq: Callable[[Any, Any], Any],
    softmax_loss_function: LossFunction | None = None,
    per_example_loss: bool = False,
    name: str | None = None,
) -> tuple[list[Any], list[tf.Tensor]]:
    """Builds `seq2seq` on shared variables for each `(source, target)` pair of lengths.

    Returns each bucket's outputs, and each bucket's loss.
    """
    for label, steps, side in (
        ("encoder_inputs", encoder_inputs, 0),
        ("targets", targets, 1),
        ("weights", weights, 1),
    ):
        if len(steps) < buckets[-1][side]:
            raise ValueError(f"{label} has {len(steps)} steps, too few for bucket {buckets[-1]}.")
    loss: LossFunction = sequence_loss_by_example if per_example_loss else sequence_loss
    outputs: list[Any] = []
    losses = []
    with v1.name_scope(name, "model_with_buckets"):
        for source, target in buckets:
            with v1.variable_scope(v1.get_variable_scope(), reuse=bool(outputs) or None):
                logits, _ = seq2seq(encoder_inputs[:source], decoder_inputs[:target])
                outputs.append(logits)
                losses.append(
                    loss(
                        logits,
                        targets[:target],
                        weights[:target],
                        softmax_loss_function=softmax_loss_function,
                    )
                )
    return outputs, losses
