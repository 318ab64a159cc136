"""Attention mechanisms: multiplicative (Luong et al., 2015) and additive (Bahdanau et al., 2015).

Published subclasses read the underscored attributes, so those keep their old names.
"""

import math
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from compat._legacy.contrib.rnn.base import Size, Step, kept, v1, width
from compat._types import FloatLike, IntLike, Nest, TensorLike
from compat.runtime.internals.sequence import Dense, Layer, zero_state_tensors

Function = Callable[..., Any]


def _length(tensor: tf.Tensor, axis: int) -> IntLike:
    """Returns the length of `axis` as an integer if it is known, or else as a tensor."""
    return tf.compat.dimension_value(tensor.shape[axis]) or tf.shape(tensor)[axis]


def _mask(
    tensor: tf.Tensor, lengths: TensorLike | None, mask: TensorLike | None
) -> TensorLike | None:
    if lengths is not None and mask is not None:
        raise ValueError("Give memory_sequence_length or memory_mask, not both.")
    return mask if lengths is None else tf.sequence_mask(lengths, tf.shape(tensor)[1])


def prepare_memory(
    memory: Nest,
    memory_sequence_length: TensorLike | None = None,
    memory_mask: TensorLike | None = None,
    check_inner_dims_defined: bool = True,
) -> Any:
    """Zeroes the padding of each `[batch, time, ...]` tensor in `memory`."""

    def prepare(part: TensorLike) -> tf.Tensor:
        part = tf.convert_to_tensor(part)
        if check_inner_dims_defined and not part.shape[2:].is_fully_defined():
            raise ValueError(
                f"Only the batch and time of memory may be unknown, but its shape is {part.shape}."
            )
        mask = _mask(part, memory_sequence_length, memory_mask)
        if mask is None:
            return part
        masked = part * tf.cast(mask, part.dtype)[(..., *[None] * (part.shape.rank - 2))]
        masked.set_shape(part.shape)
        return masked

    return tf.nest.map_structure(prepare, memory)


def maybe_mask_score(
    score: tf.Tensor,
    memory_sequence_length: TensorLike | None = None,
    memory_mask: TensorLike | None = None,
    score_mask_value: FloatLike | None = None,
) -> tf.Tensor:
    """Gives the padding `score_mask_value`. An empty memory is an error when the graph runs."""
    mask = _mask(score, memory_sequence_length, memory_mask)
    if mask is None:
        return score
    checks = []
    if memory_sequence_length is not None:
        message = "Every memory_sequence_length must be greater than zero."
        checks.append(v1.assert_positive(memory_sequence_length, message=message))
    with tf.control_dependencies(checks):
        return v1.where(mask, score, score_mask_value * tf.ones_like(score))


def luong_score(
    query: tf.Tensor, keys: tf.Tensor, scale: tf.Tensor | tf.Variable | None
) -> tf.Tensor:
    """Returns the dot product of the query with each key, times `scale` unless that is None."""
    if not query.shape[-1:].is_compatible_with(keys.shape[-1:]):
        raise ValueError(
            f"The query has size {query.shape[-1]}, and the keys {keys.shape[-1]}. "
            "Set the mechanism's num_units to the size of the cell's output."
        )
    score = tf.squeeze(tf.matmul(query[:, None], keys, transpose_b=True), 1)
    return score if scale is None else scale * score


def bahdanau_score(
    processed_query: tf.Tensor,
    keys: tf.Tensor,
    attention_v: tf.Tensor | tf.Variable,
    attention_g: tf.Tensor | tf.Variable | None = None,
    attention_b: tf.Tensor | tf.Variable | None = None,
) -> tf.Tensor:
    """Returns `v · tanh(key + query)`; given `g` and `b`, with `v` of length `g` and a bias."""
    hidden = keys + processed_query[:, None]
    if attention_g is not None and attention_b is not None:
        hidden += attention_b
        attention_v = attention_g * attention_v / tf.norm(attention_v)
    return tf.reduce_sum(attention_v * tf.tanh(hidden), 2)


def hardmax(logits: TensorLike, name: str | None = None) -> tf.Tensor:
    """Returns a one-hot vector at the largest entry of the last axis."""
    logits = tf.convert_to_tensor(logits)
    return tf.one_hot(tf.argmax(logits, -1), _length(logits, -1), dtype=logits.dtype, name=name)


class AttentionMechanism:
    """Called with `(query, state)`, returns `(alignments, next_state)` over its `values`."""

    @property
    def alignments_size(self) -> IntLike:
        raise NotImplementedError(f"{type(self).__name__} must define alignments_size.")

    @property
    def state_size(self) -> Size:
        raise NotImplementedError(f"{type(self).__name__} must define state_size.")


class BaseAttentionMechanism(AttentionMechanism):
    """Holds the masked memory as `values`, and its image under `memory_layer` as `keys`.

    `probability_fn(score, state)` turns the masked scores into alignments.
    """

    def __init__(
        self,
        query_layer: Layer | None,
        memory: Nest,
        probability_fn: Function,
        memory_sequence_length: TensorLike | None = None,
        memory_layer: Layer | None = None,
        check_inner_dims_defined: bool = True,
        score_mask_value: FloatLike | None = None,
        custom_key_value_fn: Function | None = None,
        name: str | None = None,
    ) -> None:
        if not callable(probability_fn):
            raise TypeError(f"probability_fn must be a function, not {probability_fn!r}.")
        self._query_layer = query_layer
        self._memory_layer = memory_layer
        padding = -math.inf if score_mask_value is None else score_mask_value
        self._probability_fn = lambda score, prev: probability_fn(
            maybe_mask_score(score, memory_sequence_length, score_mask_value=padding), prev
        )
        with v1.name_scope(name, "BaseAttentionMechanismInit"):
            values = prepare_memory(memory, memory_sequence_length, None, check_inner_dims_defined)
            keys = values if memory_layer is None else memory_layer(values)
            if custom_key_value_fn is not None:
                keys, values = custom_key_value_fn(keys, values)
            self._keys, self._values = keys, values
            self._batch_size, self._alignments_size = _length(keys, 0), _length(keys, 1)
        self.dtype = keys.dtype

    @property
    def query_layer(self) -> Layer | None:
        return self._query_layer

    @property
    def memory_layer(self) -> Layer | None:
        return self._memory_layer

    @property
    def keys(self) -> tf.Tensor:
        return self._keys

    @property
    def values(self) -> tf.Tensor:
        return self._values

    @property
    def batch_size(self) -> IntLike:
        return self._batch_size

    @property
    def alignments_size(self) -> IntLike:
        return self._alignments_size

    @property
    def state_size(self) -> Size:
        return self._alignments_size

    def initial_alignments(self, batch_size: IntLike, dtype: tf.DType) -> tf.Tensor:
        return zero_state_tensors(self._alignments_size, batch_size, dtype)

    def initial_state(self, batch_size: IntLike, dtype: tf.DType) -> Nest:
        return self.initial_alignments(batch_size, dtype)


def projection(name: str, units: int, dtype: tf.DType | None) -> Layer:
    return Dense(units, name=name, use_bias=False, dtype=dtype)


def weight(mechanism: AttentionMechanism, name: str, *description: Any) -> tf.Variable:
    return kept(mechanism, name, lambda: v1.get_variable(name, *description))


def multiplicative_scores(mechanism: Any, query: tf.Tensor) -> tf.Tensor:
    """Scores the keys of a Luong mechanism, with variables from the current scope."""
    scale = None
    if mechanism._scale:
        scale = weight(mechanism, "attention_g", (), query.dtype, v1.ones_initializer())
    return luong_score(query, mechanism._keys, scale)


def additive_scores(mechanism: Any, query: tf.Tensor) -> tf.Tensor:
    """Scores the keys of a Bahdanau mechanism, with variables from the current scope."""
    units, dtype = width(mechanism._keys.shape), query.dtype
    if mechanism.query_layer is not None:
        query = mechanism.query_layer(query)
    weights = [weight(mechanism, "attention_v", [units], dtype)]
    if mechanism._normalize:
        weights += [
            weight(mechanism, "attention_g", (), dtype, v1.constant_initializer(units**-0.5)),
            weight(mechanism, "attention_b", [units], dtype, v1.zeros_initializer()),
        ]
    return bahdanau_score(query, mechanism._keys, *weights)


def _stateless(probability_fn: Function | None) -> Function:
    return lambda score, _: (probability_fn or tf.nn.softmax)(score)


class LuongAttention(BaseAttentionMechanism):
    """Scores by dot product, with a learned factor if `scale`. The query has size `num_units`."""

    def __init__(
        self,
        num_units: int,
        memory: Nest,
        memory_sequence_length: TensorLike | None = None,
        scale: bool = False,
        probability_fn: Function | None = None,
        score_mask_value: FloatLike | None = None,
        dtype: tf.DType | None = None,
        custom_key_value_fn: Function | None = None,
        name: str = "LuongAttention",
    ) -> None:
        super().__init__(
            None,
            memory,
            _stateless(probability_fn),
            memory_sequence_length,
            projection("memory_layer", num_units, dtype),
            score_mask_value=score_mask_value,
            custom_key_value_fn=custom_key_value_fn,
            name=name,
        )
        self._num_units, self._scale, self._name = num_units, scale, name

    def __call__(self, query: tf.Tensor, state: Nest) -> Step:
        with v1.variable_scope(None, "luong_attention"):
            score = multiplicative_scores(self, query)
        alignments = self._probability_fn(score, state)
        return alignments, alignments


class BahdanauAttention(BaseAttentionMechanism):
    """Scores by a hidden layer of `num_units`, with weight normalisation if `normalize`."""

    def __init__(
        self,
        num_units: int,
        memory: Nest,
        memory_sequence_length: TensorLike | None = None,
        normalize: bool = False,
        probability_fn: Function | None = None,
        score_mask_value: FloatLike | None = None,
        dtype: tf.DType | None = None,
        custom_key_value_fn: Function | None = None,
        name: str = "BahdanauAttention",
    ) -> None:
        super().__init__(
            projection("query_layer", num_units, dtype),
            memory,
            _stateless(probability_fn),
            memory_sequence_length,
            projection("memory_layer", num_units, dtype),
            score_mask_value=score_mask_value,
            custom_key_value_fn=custom_key_value_fn,
            name=name,
        )
        self._num_units, self._normalize, self._name = num_units, normalize, name

    def __call__(self, query: tf.Tensor, state: Nest) -> Step:
        with v1.variable_scope(None, "bahdanau_attention"):
            score = additive_scores(self, query)
        alignments = self._probability_fn(score, state)
        return alignments, alignments
