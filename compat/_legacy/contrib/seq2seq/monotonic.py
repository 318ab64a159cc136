"""Attention that moves only forward through the memory (Raffel et al., 2017)."""

import functools
from typing import Any

import numpy as np
import tensorflow as tf

from compat._legacy.contrib.rnn.base import Step, v1
from compat._legacy.contrib.seq2seq import attention
from compat._types import FloatLike, IntLike, Nest, TensorLike


def safe_cumprod(x: TensorLike, *args: Any, **kwargs: Any) -> tf.Tensor:
    """`tf.cumprod` of probabilities, taken in log space so that its gradient stays finite."""
    x = tf.convert_to_tensor(x)
    logs = tf.math.log(tf.clip_by_value(x, np.finfo(x.dtype.as_numpy_dtype).tiny, 1))
    return tf.exp(tf.cumsum(logs, *args, **kwargs))


def _recursive(stop: tf.Tensor, previous: tf.Tensor) -> tf.Tensor:
    # The chance of reaching an entry: by passing the one before it, or by starting there.
    passed = tf.pad(1 - stop[:, :-1], [[0, 0], [1, 0]])
    start = tf.zeros_like(stop[:, 0])
    reached = tf.scan(
        lambda before, entry: tf.ensure_shape(before * entry[0] + entry[1], start.shape),
        (tf.transpose(passed), tf.transpose(previous)),
        start,
    )
    return stop * tf.transpose(reached)


def _parallel(stop: tf.Tensor, previous: tf.Tensor) -> tf.Tensor:
    passed = safe_cumprod(1 - stop, axis=1, exclusive=True)
    return stop * passed * tf.cumsum(previous / tf.clip_by_value(passed, 1e-10, 1), axis=1)


def _hard(stop: tf.Tensor, previous: tf.Tensor) -> tf.Tensor:
    ahead = stop * tf.cumsum(previous, axis=1)
    return ahead * tf.math.cumprod(1 - ahead, axis=1, exclusive=True)


_MODES = {"recursive": _recursive, "parallel": _parallel, "hard": _hard}


def monotonic_attention(
    p_choose_i: TensorLike, previous_attention: TensorLike, mode: str
) -> tf.Tensor:
    """Returns where a scan stops that starts from `previous_attention`, both `[batch, time]`.

    `p_choose_i` is the chance of stopping at each entry; in mode "hard" it must be 0 or 1.
    """
    if mode not in _MODES:
        raise ValueError(f"mode must be one of {list(_MODES)}, not {mode!r}.")
    return _MODES[mode](tf.convert_to_tensor(p_choose_i), tf.convert_to_tensor(previous_attention))


def monotonic_probability_fn(
    score: tf.Tensor,
    previous_alignments: tf.Tensor,
    sigmoid_noise: float,
    mode: str,
    seed: int | None = None,
) -> tf.Tensor:
    """Turns scores into monotonic alignments, after adding noise of deviation `sigmoid_noise`."""
    if sigmoid_noise > 0:
        score += sigmoid_noise * tf.random.normal(tf.shape(score), dtype=score.dtype, seed=seed)
    stop = tf.cast(score > 0, score.dtype) if mode == "hard" else tf.sigmoid(score)
    return monotonic_attention(stop, previous_alignments, mode)


class BaseMonotonicAttentionMechanism(attention.BaseAttentionMechanism):
    """A mechanism that starts at the first entry of the memory."""

    _score_bias_init: float

    def initial_alignments(self, batch_size: IntLike, dtype: tf.DType) -> tf.Tensor:
        return tf.one_hot(tf.zeros([batch_size], tf.int32), self._alignments_size, dtype=dtype)

    def _align(self, score: tf.Tensor, state: tf.Tensor) -> Step:
        start = v1.constant_initializer(self._score_bias_init)
        bias = attention.weight(self, "attention_score_bias", (), score.dtype, start)
        alignments = self._probability_fn(score + bias, state)
        return alignments, alignments


def _scan(sigmoid_noise: float, mode: str, seed: int | None) -> attention.Function:
    return functools.partial(
        monotonic_probability_fn, sigmoid_noise=sigmoid_noise, mode=mode, seed=seed
    )


class BahdanauMonotonicAttention(BaseMonotonicAttentionMechanism):
    """Monotonic attention with the scores of `BahdanauAttention` plus a learned bias."""

    def __init__(
        self,
        num_units: int,
        memory: Nest,
        memory_sequence_length: TensorLike | None = None,
        normalize: bool = False,
        score_mask_value: FloatLike | None = None,
        sigmoid_noise: float = 0.0,
        sigmoid_noise_seed: int | None = None,
        score_bias_init: float = 0.0,
        mode: str = "parallel",
        dtype: tf.DType | None = None,
        name: str = "BahdanauMonotonicAttention",
    ) -> None:
        super().__init__(
            attention.projection("query_layer", num_units, dtype),
            memory,
            _scan(sigmoid_noise, mode, sigmoid_noise_seed),
            memory_sequence_length,
            attention.projection("memory_layer", num_units, dtype),
            score_mask_value=score_mask_value,
            name=name,
        )
        self._num_units, self._normalize, self._name = num_units, normalize, name
        self._score_bias_init = score_bias_init

    def __call__(self, query: tf.Tensor, state: tf.Tensor) -> Step:
        with v1.variable_scope(None, "bahdanau_monotonic_attention"):
            return self._align(attention.additive_scores(self, query), state)


class LuongMonotonicAttention(BaseMonotonicAttentionMechanism):
    """Monotonic attention with the scores of `LuongAttention` plus a learned bias."""

    def __init__(
        self,
        num_units: int,
        memory: Nest,
        memory_sequence_length: TensorLike | None = None,
        scale: bool = False,
        score_mask_value: FloatLike | None = None,
        sigmoid_noise: float = 0.0,
        sigmoid_noise_seed: int | None = None,
        score_bias_init: float = 0.0,
        mode: str = "parallel",
        dtype: tf.DType | None = None,
        name: str = "LuongMonotonicAttention",
    ) -> None:
        super().__init__(
            None,
            memory,
            _scan(sigmoid_noise, mode, sigmoid_noise_seed),
            memory_sequence_length,
            attention.projection("memory_layer", num_units, dtype),
            score_mask_value=score_mask_value,
            name=name,
        )
        self._num_units, self._scale, self._name = num_units, scale, name
        self._score_bias_init = score_bias_init

    def __call__(self, query: tf.Tensor, state: tf.Tensor) -> Step:
        with v1.variable_scope(None, "luong_monotonic_attention"):
            return self._align(attention.multiplicative_scores(self, query), state)
