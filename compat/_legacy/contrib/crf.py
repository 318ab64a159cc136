"""`tf.contrib.crf`: a linear-chain conditional random field (Lafferty et al., 2001).

Potentials are `[batch, time, tags]`, and `transition_params[i, j]` scores tag `j` after tag `i`.
"""

from typing import Any

import numpy as np
import tensorflow as tf

from compat._legacy.contrib.rnn.base import SingleState, Step, v1, width
from compat._types import Scope, TensorLike
from compat.runtime.internals.sequence import RNNCell


class _Lattice(SingleState, RNNCell):
    def __init__(self, transition_params: TensorLike) -> None:
        super().__init__()
        self._transition_params = tf.convert_to_tensor(transition_params)
        self._num_units = width(self._transition_params.shape)

    def _extended(self, scores: tf.Tensor) -> tf.Tensor:
        """Scores each step from a tag (axis 1) to a tag (axis 2)."""
        return scores[:, :, None] + self._transition_params


class CrfForwardRnnCell(_Lattice):
    """A step of the forward algorithm. Output and state are the log sums over paths to each tag."""

    def __call__(self, inputs: tf.Tensor, state: tf.Tensor, scope: Scope | None = None) -> Step:
        sums = inputs + tf.reduce_logsumexp(self._extended(state), 1)
        return sums, sums


class CrfDecodeForwardRnnCell(_Lattice):
    """A Viterbi step. The output is each tag's best predecessor, and the state its best score."""

    def __call__(self, inputs: tf.Tensor, state: tf.Tensor, scope: Scope | None = None) -> Step:
        steps = self._extended(state)
        return tf.argmax(steps, 1, tf.int32), inputs + tf.reduce_max(steps, 1)


class CrfDecodeBackwardRnnCell(SingleState, RNNCell):
    """A step back along the best path. The input is the predecessors, and the state one tag."""

    def __init__(self, num_tags: int) -> None:
        super().__init__()
        self._num_tags = num_tags
        self._num_units = 1

    def __call__(self, inputs: tf.Tensor, state: tf.Tensor, scope: Scope | None = None) -> Step:
        tags = tf.gather(inputs, state, batch_dims=1)
        return tags, tags


def _sweep(cell: _Lattice, potentials: tf.Tensor, lengths: TensorLike, dtype: tf.DType) -> Step:
    """Runs `cell` over every transition. Output `t` belongs to the step from `t` to `t + 1`."""
    # One step of padding keeps the loop from being empty when the sequences have one element.
    following = tf.pad(potentials[:, 1:], [[0, 0], [0, 1], [0, 0]])
    transitions = tf.maximum(tf.cast(lengths, tf.int32) - 1, 0)
    return v1.nn.dynamic_rnn(cell, following, transitions, potentials[:, 0], dtype)


def _masked_sum(scores: tf.Tensor, counts: TensorLike) -> tf.Tensor:
    within = tf.sequence_mask(counts, tf.shape(scores)[1])
    return tf.reduce_sum(tf.where(within, scores, tf.zeros_like(scores)), 1)


def _tags_within(tag_indices: TensorLike, lengths: TensorLike) -> tf.Tensor:
    """Replaces the padding, which may hold anything, with tag 0."""
    tags = tf.cast(tag_indices, tf.int32)
    return tags * tf.sequence_mask(lengths, tf.shape(tags)[1], tf.int32)


def crf_unary_score(
    tag_indices: TensorLike, sequence_lengths: TensorLike, inputs: TensorLike
) -> tf.Tensor:
    """Sums the potentials of the given tags over each sequence."""
    inputs = tf.convert_to_tensor(inputs)
    tags = _tags_within(tag_indices, sequence_lengths)
    return _masked_sum(tf.gather(inputs, tags, batch_dims=2), sequence_lengths)


def crf_binary_score(
    tag_indices: TensorLike, sequence_lengths: TensorLike, transition_params: TensorLike
) -> tf.Tensor:
    """Sums the transitions between the given tags over each sequence."""
    tags = _tags_within(tag_indices, sequence_lengths)
    pairs = tags[:, :-1] * tf.shape(transition_params)[1] + tags[:, 1:]
    scores = tf.gather(tf.reshape(transition_params, [-1]), pairs)
    return _masked_sum(scores, tf.cast(sequence_lengths, tf.int32) - 1)


def crf_sequence_score(
    inputs: TensorLike,
    tag_indices: TensorLike,
    sequence_lengths: TensorLike,
    transition_params: TensorLike,
) -> tf.Tensor:
    """Returns the unnormalised score of each tag sequence."""
    unary = crf_unary_score(tag_indices, sequence_lengths, inputs)
    return unary + crf_binary_score(tag_indices, sequence_lengths, transition_params)


def crf_log_norm(
    inputs: TensorLike, sequence_lengths: TensorLike, transition_params: TensorLike
) -> tf.Tensor:
    """Returns the log of the sum over all tag sequences, which is 0 for an empty sequence."""
    inputs = tf.convert_to_tensor(inputs)
    _, sums = _sweep(CrfForwardRnnCell(transition_params), inputs, sequence_lengths, inputs.dtype)
    total = tf.reduce_logsumexp(sums, 1)
    return tf.where(tf.greater(sequence_lengths, 0), total, tf.zeros_like(total))


def crf_multitag_sequence_score(
    inputs: TensorLike,
    tag_bitmap: TensorLike,
    sequence_lengths: TensorLike,
    transition_params: TensorLike,
) -> tf.Tensor:
    """Returns the log of the sum over the tag sequences that `tag_bitmap` allows."""
    inputs = tf.convert_to_tensor(inputs)
    allowed = tf.where(tag_bitmap, inputs, tf.constant(-np.inf, inputs.dtype))
    return crf_log_norm(allowed, sequence_lengths, transition_params)


def crf_log_likelihood(
    inputs: TensorLike,
    tag_indices: TensorLike,
    sequence_lengths: TensorLike,
    transition_params: TensorLike | None = None,
) -> tuple[tf.Tensor, TensorLike]:
    """Returns each sequence's log-likelihood, and the transitions: by default a new variable."""
    inputs = tf.convert_to_tensor(inputs)
    if transition_params is None:
        transition_params = v1.get_variable("transitions", [width(inputs.shape)] * 2)
    score = crf_sequence_score(inputs, tag_indices, sequence_lengths, transition_params)
    return score - crf_log_norm(inputs, sequence_lengths, transition_params), transition_params


def crf_decode(
    potentials: TensorLike, transition_params: TensorLike, sequence_length: TensorLike
) -> Step:
    """Returns the best tags, `[batch, time]` and padded with zeros, and their scores."""
    potentials = tf.convert_to_tensor(potentials)
    lengths = tf.maximum(tf.cast(sequence_length, tf.int32), 1)
    cell = CrfDecodeForwardRnnCell(transition_params)
    predecessors, scores = _sweep(cell, potentials, lengths, tf.int32)

    def step_back(tags: tf.Tensor, step: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        best_before, has_next = step
        earlier = tf.where(has_next, tf.gather(best_before, tags, batch_dims=1), tags)
        return tf.ensure_shape(earlier, tags.shape)

    time = tf.shape(potentials)[1]
    has_next = tf.transpose(tf.sequence_mask(lengths - 1, time))
    last = tf.argmax(scores, 1, tf.int32)
    path = tf.scan(step_back, (tf.transpose(predecessors, [1, 0, 2]), has_next), last, reverse=True)
    tags = _tags_within(tf.transpose(path), lengths)
    tags.set_shape(potentials.shape[:2])
    return tags, tf.reduce_max(scores, 1)


def viterbi_decode(score: np.ndarray, transition_params: np.ndarray) -> tuple[list[Any], Any]:
    """Returns the best tags for one `[time, tags]` NumPy array of potentials, and their score."""
    score = np.asarray(score)
    best, predecessors = score[0], []
    for potentials in score[1:]:
        steps = best[:, None] + transition_params
        predecessors.append(steps.argmax(0))
        best = (potentials + steps.max(0)).astype(score.dtype)
    path = [int(best.argmax())]
    for best_before in reversed(predecessors):
        path.append(int(best_before[path[-1]]))
    return path[::-1], best.max()
