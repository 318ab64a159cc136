"""Beam search, with the length and coverage penalties of Wu et al. (2016)."""

import math
from typing import Any, NamedTuple

import tensorflow as tf

from compat._legacy.contrib.rnn.base import Size, v1
from compat._legacy.contrib.seq2seq import beams
from compat._legacy.contrib.seq2seq.decoding import Decoder, checked_output_layer, projected_size
from compat._legacy.contrib.seq2seq.helpers import Embedding, embedder, with_rank
from compat._legacy.contrib.seq2seq.wrapper import AttentionWrapperState
from compat._types import FloatLike, IntLike, Nest, TensorLike
from compat.runtime import logs
from compat.runtime.internals.sequence import Layer, RNNCell, assert_like_rnncell

_map = tf.nest.map_structure


class BeamSearchDecoderState(NamedTuple):
    cell_state: Any
    log_probs: Any
    finished: Any
    lengths: Any
    accumulated_attention_probs: Any


class BeamSearchDecoderOutput(NamedTuple):
    scores: Any
    predicted_ids: Any
    parent_ids: Any


class FinalBeamSearchDecoderOutput(NamedTuple):
    """The whole sequences, best beam first, and the record of each step of the search."""

    predicted_ids: Any
    beam_search_decoder_output: Any


def _is_zero(weight: FloatLike) -> bool:
    return bool(tf.get_static_value(weight) == 0)


def _has_rows(value: tf.Tensor | tf.TensorArray) -> bool:
    """Tells a tensor with a batch axis from a scalar or a `TensorArray`, which beams share."""
    if isinstance(value, tf.TensorArray):
        return False
    if value.shape.rank is None:
        raise ValueError(f"Beam search needs the rank of {value}. Give it one with set_shape.")
    return value.shape.rank > 0


def length_penalty(sequence_lengths: TensorLike, penalty_factor: FloatLike) -> FloatLike:
    """Returns `((5 + length) / 6) ** penalty_factor`, by which a log-probability is divided."""
    if _is_zero(penalty_factor):
        return 1.0
    return ((5 + tf.cast(sequence_lengths, tf.float32)) / 6) ** penalty_factor


def mask_probs(probs: tf.Tensor, eos_token: IntLike, finished: tf.Tensor) -> tf.Tensor:
    """Makes `eos_token` certain for finished beams, in `[batch, beam, token]` log-probabilities."""
    is_end = tf.equal(tf.range(tf.shape(probs)[2]), eos_token)
    certain = tf.where(is_end, tf.zeros([], probs.dtype), probs.dtype.min)
    return tf.where(finished[:, :, None], certain, probs)


def _alignments(cell_state: Nest) -> tf.Tensor:
    """Returns the mean alignments of the attention wrappers in a state."""
    states = [cell_state] if isinstance(cell_state, AttentionWrapperState) else cell_state
    found = [
        _mean(tf.nest.flatten(state.alignments))
        for state in (states if isinstance(states, tuple | list) else ())
        if isinstance(state, AttentionWrapperState)
    ]
    if not found:
        raise ValueError("coverage_penalty_weight needs a cell with an AttentionWrapper.")
    return _mean(found)


def _mean(tensors: list[tf.Tensor]) -> tf.Tensor:
    return tf.add_n(tensors) / len(tensors)


def beam_search_step(
    time: tf.Tensor,
    logits: tf.Tensor,
    next_cell_state: Nest,
    beam_state: BeamSearchDecoderState,
    batch_size: IntLike,
    beam_width: int,
    end_token: IntLike,
    length_penalty_weight: FloatLike,
    coverage_penalty_weight: FloatLike,
) -> tuple[BeamSearchDecoderOutput, BeamSearchDecoderState]:
    """Extends every beam by every token, and keeps the best `beam_width` of each sequence."""
    finished, vocabulary = beam_state.finished, tf.shape(logits)[2]
    alive = tf.logical_not(finished)
    step = mask_probs(tf.nn.log_softmax(logits), end_token, finished)
    log_probs = beam_state.log_probs[:, :, None] + step

    # The end token counts towards a beam's length, but only once that beam has been chosen.
    grows = alive[:, :, None] & tf.not_equal(tf.range(vocabulary), end_token)
    lengths = beam_state.lengths[:, :, None] + tf.cast(grows, tf.int64)
    scores = log_probs / tf.cast(length_penalty(lengths, length_penalty_weight), log_probs.dtype)
    coverage = beam_state.accumulated_attention_probs
    if not _is_zero(coverage_penalty_weight):
        coverage += _alignments(next_cell_state) * tf.cast(alive, coverage.dtype)[:, :, None]
        capped = tf.where(coverage > 0, tf.minimum(coverage, 1), 1)  # Padding is never attended.
        penalty = coverage_penalty_weight * tf.reduce_sum(tf.math.log(capped), 2)
        scores += (penalty * tf.cast(finished, penalty.dtype))[:, :, None]

    def flat(candidates: tf.Tensor) -> tf.Tensor:
        return tf.reshape(candidates, [batch_size, -1])

    best_scores, best = tf.math.top_k(flat(scores), beam_width)
    for tensor in (best_scores, best):
        tensor.set_shape(finished.shape)
    parents, tokens = best // vocabulary, best % vocabulary

    def inherited(value: tf.Tensor | tf.TensorArray) -> tf.Tensor | tf.TensorArray:
        if not _has_rows(value):
            return value
        chosen = tf.gather(value, parents, batch_dims=1)
        chosen.set_shape(value.shape)
        return chosen

    state = BeamSearchDecoderState(
        _map(inherited, next_cell_state),
        tf.gather(flat(log_probs), best, batch_dims=1),
        inherited(finished) | tf.equal(tokens, end_token),
        inherited(beam_state.lengths + tf.cast(alive, tf.int64)),
        _map(inherited, coverage),
    )
    return BeamSearchDecoderOutput(best_scores, tokens, parents), state


class BeamSearchDecoder(Decoder):
    """Keeps the `beam_width` best continuations of each sequence.

    `initial_state`, and any memory that the cell attends to, must come from `tile_batch`. With
    `reorder_tensor_arrays`, each `TensorArray` of the final state becomes a tensor in beam order.
    """

    def __init__(
        self,
        cell: RNNCell,
        embedding: Embedding,
        start_tokens: TensorLike,
        end_token: IntLike,
        initial_state: Nest,
        beam_width: int,
        output_layer: Layer | None = None,
        length_penalty_weight: FloatLike = 0.0,
        coverage_penalty_weight: FloatLike = 0.0,
        reorder_tensor_arrays: bool = True,
    ) -> None:
        assert_like_rnncell("cell", cell)
        self._cell = cell
        self._embedding_fn = embedder(embedding)
        self._end_token = with_rank("end_token", end_token, (0,), tf.int32)
        self._beam_width = beam_width
        self._output_layer = checked_output_layer(output_layer)
        self._length_penalty_weight = length_penalty_weight
        self._coverage_penalty_weight = coverage_penalty_weight
        self._reorder_tensor_arrays = reorder_tensor_arrays

        start_tokens = with_rank("start_tokens", start_tokens, (1,), tf.int32)
        self._batch_size = tf.size(start_tokens)
        self._start_tokens = tf.tile(start_tokens[:, None], [1, beam_width])
        self._start_inputs = self._embedding_fn(self._start_tokens)
        self._initial_cell_state = self._split_state(initial_state)
        # All beams start alike, so only the first takes part in the first step.
        self._finished = tf.broadcast_to(tf.range(beam_width) > 0, [self._batch_size, beam_width])
        self._finished.set_shape(self._start_tokens.shape)

    @property
    def batch_size(self) -> IntLike:
        return self._batch_size

    @property
    def tracks_own_finished(self) -> bool:
        return True

    def _rnn_output_size(self) -> Size:
        return projected_size(self._cell, self._output_layer)

    @property
    def output_size(self) -> BeamSearchDecoderOutput:
        per_beam = tf.TensorShape([tf.get_static_value(self._beam_width)])
        return BeamSearchDecoderOutput(per_beam, per_beam, per_beam)

    @property
    def output_dtype(self) -> BeamSearchDecoderOutput:
        return BeamSearchDecoderOutput(self._score_dtype(), tf.int32, tf.int32)

    def _score_dtype(self) -> tf.DType:
        return tf.nest.flatten(self._initial_cell_state)[0].dtype

    def _regrouped(
        self, t: tf.Tensor, axes: int, leading: list[Any], s: Size | tf.Tensor | None
    ) -> tf.Tensor:
        """Reshapes the first `axes` axes to `leading`. `s` may tell more about the other axes."""
        inner = t.shape[axes:]
        if s is not None and not tf.is_tensor(s) and inner.is_compatible_with(tf.TensorShape(s)):
            inner = inner.merge_with(tf.TensorShape(s))
        result = tf.reshape(t, tf.concat([leading, tf.shape(t)[axes:]], 0))
        result.set_shape(tf.TensorShape(map(tf.get_static_value, leading)).concatenate(inner))
        return result

    def _split_batch_beams(self, t: tf.Tensor, s: Size | tf.Tensor | None = None) -> tf.Tensor:
        rows = tf.compat.dimension_value(t.shape[0])
        batch, width = map(tf.get_static_value, (self._batch_size, self._beam_width))
        if rows and batch and width and rows != batch * width:
            raise ValueError(
                f"Beam search needs batch_size * beam_width = {batch * width} rows, but got the "
                f"shape {t.shape}. Repeat the initial state with tf.contrib.seq2seq.tile_batch."
            )
        return self._regrouped(t, 1, [self._batch_size, self._beam_width], s)

    def _merge_batch_beams(self, t: tf.Tensor, s: Size | tf.Tensor | None = None) -> tf.Tensor:
        return self._regrouped(t, 2, [self._batch_size * self._beam_width], s)

    def _maybe_split_batch_beams(
        self, t: tf.Tensor | tf.TensorArray, s: Size | tf.Tensor | None
    ) -> tf.Tensor | tf.TensorArray:
        return self._split_batch_beams(t, s) if _has_rows(t) else t

    def _maybe_merge_batch_beams(
        self, t: tf.Tensor | tf.TensorArray, s: Size | tf.Tensor | None
    ) -> tf.Tensor | tf.TensorArray:
        return self._merge_batch_beams(t, s) if _has_rows(t) else t

    def _split_state(self, state: Nest) -> Nest:
        return _map(self._maybe_split_batch_beams, state, self._cell.state_size)

    def initialize(self, name: str | None = None) -> tuple[Any, Any, Any]:
        coverage: Any = ()
        if not _is_zero(self._coverage_penalty_weight):
            coverage = _alignments(self._initial_cell_state)
        state = BeamSearchDecoderState(
            self._initial_cell_state,
            tf.cast(tf.where(self._finished, -math.inf, 0.0), self._score_dtype()),
            self._finished,
            tf.zeros_like(self._finished, tf.int64),
            coverage,
        )
        return self._finished, self._start_inputs, state

    def step(
        self, time: tf.Tensor, inputs: Nest, state: Any, name: str | None = None
    ) -> tuple[Any, ...]:
        with v1.name_scope(name, "BeamSearchDecoderStep"):
            outputs, cell_state = self._cell(
                _map(self._merge_batch_beams, inputs),
                _map(self._maybe_merge_batch_beams, state.cell_state, self._cell.state_size),
            )
            logits = _map(self._split_batch_beams, outputs)
            if self._output_layer is not None:
                logits = self._output_layer(logits)
            output, next_state = beam_search_step(
                time,
                logits,
                self._split_state(cell_state),
                state,
                self._batch_size,
                self._beam_width,
                self._end_token,
                self._length_penalty_weight,
                self._coverage_penalty_weight,
            )
            for old, new in zip(tf.nest.flatten(state), tf.nest.flatten(next_state)):
                if tf.is_tensor(new):
                    new.set_shape(old.shape)
            inputs = v1.cond(
                tf.reduce_all(next_state.finished),
                lambda: self._start_inputs,
                lambda: self._embedding_fn(output.predicted_ids),
                strict=True,
            )
        return output, next_state, inputs, next_state.finished

    def _maybe_sort_array_beams(
        self, t: tf.Tensor | tf.TensorArray, parent_ids: TensorLike, sequence_length: TensorLike
    ) -> tf.Tensor | tf.TensorArray:
        if not isinstance(t, tf.TensorArray):
            return t
        if not t.element_shape.rank:
            logs.warn_once(
                "A TensorArray in the cell's state has no beam axis in its element_shape, so beam "
                "search leaves it unordered."
            )
            return t
        return beams.gather_tree_from_array(t.stack(), parent_ids, sequence_length)

    def finalize(
        self, outputs: Any, final_state: Any, sequence_lengths: TensorLike
    ) -> tuple[Any, Any]:
        parents, lengths = outputs.parent_ids, final_state.lengths
        longest = tf.reduce_max(lengths, 1)
        tokens = beams.gather_tree(outputs.predicted_ids, parents, longest, self._end_token)
        if self._reorder_tensor_arrays:
            ordered = _map(
                lambda t: self._maybe_sort_array_beams(t, parents, lengths), final_state.cell_state
            )
            final_state = final_state._replace(cell_state=ordered)
        return FinalBeamSearchDecoderOutput(tokens, outputs), final_state
