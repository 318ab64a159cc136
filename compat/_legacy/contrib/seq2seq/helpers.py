"""Helpers, which choose a decoder's next input from its last output.

Published subclasses read the underscored attributes, so those keep their old names.
"""

import abc
from collections.abc import Callable
from typing import Any, TypeAlias

import tensorflow as tf

from compat._legacy.contrib.rnn.base import v1
from compat._types import FloatLike, IntLike, Nest, ShapeLike, TensorLike

# A table with a row for each id, or a function from ids to their vectors.
Embedding: TypeAlias = tf.Tensor | tf.Variable | Callable[[tf.Tensor], Nest]
Start = tuple[tf.Tensor, Any]
"""Which sequences are finished, and the first input."""
Next = tuple[tf.Tensor, Nest, Nest]
"""Which sequences are finished, the next input, and the next state."""


def with_rank(
    name: str, value: TensorLike, ranks: tuple[int, ...], dtype: tf.DType | None = None
) -> tf.Tensor:
    """Returns the argument `name` as a tensor, which must have one of `ranks`."""
    tensor = tf.convert_to_tensor(value, dtype, name=name)
    if tensor.shape.rank not in (*ranks, None):
        wanted = " or ".join(map(str, ranks))
        raise ValueError(f"{name} must have rank {wanted}, but has shape {tensor.shape}.")
    return tensor


def embedder(embedding: Embedding) -> Callable[[tf.Tensor], Any]:
    """Returns a function from ids to inputs, given one or a table."""
    if callable(embedding):
        return embedding
    return lambda ids: v1.nn.embedding_lookup(embedding, ids)


def unstack_ta(inp: tf.Tensor) -> tf.TensorArray:
    """Returns a `TensorArray` of the steps of a time-major tensor."""
    steps = tf.TensorArray(inp.dtype, tf.shape(inp)[0], element_shape=inp.shape[1:])
    return steps.unstack(inp)


def bernoulli_sample(
    probs: Any = None,
    logits: TensorLike | None = None,
    dtype: tf.DType = tf.int32,
    sample_shape: TensorLike = (),
    seed: int | None = None,
) -> tf.Tensor:
    """Draws `sample_shape` coin flips for each probability."""
    probs = tf.sigmoid(logits) if probs is None else tf.convert_to_tensor(probs)
    shape = tf.concat([_as_shape(sample_shape), tf.shape(probs)], 0)
    return tf.cast(tf.random.uniform(shape, dtype=probs.dtype, seed=seed) < probs, dtype)


def categorical_sample(
    logits: TensorLike,
    dtype: tf.DType = tf.int32,
    sample_shape: TensorLike = (),
    seed: int | None = None,
) -> tf.Tensor:
    """Draws `sample_shape` classes for each row of logits."""
    logits, shape = tf.convert_to_tensor(logits), _as_shape(sample_shape)
    rows = tf.reshape(logits, [-1, tf.shape(logits)[-1]])
    draws = tf.transpose(tf.random.categorical(rows, tf.reduce_prod(shape), dtype, seed))
    draws = tf.reshape(draws, tf.concat([shape, tf.shape(logits)[:-1]], 0))
    if isinstance(sample_shape, tuple) and not sample_shape:
        draws.set_shape(logits.shape[:-1])
    return draws


def _as_shape(sizes: TensorLike) -> tf.Tensor:
    return tf.reshape(tf.convert_to_tensor(sizes, tf.int32), [-1])


class Helper(abc.ABC):
    """What `BasicDecoder` calls: `initialize` once, then `sample` and `next_inputs` each step."""

    @property
    @abc.abstractmethod
    def batch_size(self) -> IntLike:
        """The number of sequences, as a scalar."""

    @property
    @abc.abstractmethod
    def sample_ids_shape(self) -> tf.TensorShape:
        """The shape of one sequence's sample."""

    @property
    @abc.abstractmethod
    def sample_ids_dtype(self) -> tf.DType:
        """The type of the samples."""

    @abc.abstractmethod
    def initialize(self, name: str | None = None) -> Start:
        """Returns which sequences are finished from the start, and the first input."""

    @abc.abstractmethod
    def sample(self, time: tf.Tensor, outputs: Nest, state: Nest, name: str | None = None) -> Nest:
        """Returns the samples for this step's outputs."""

    @abc.abstractmethod
    def next_inputs(
        self, time: tf.Tensor, outputs: Nest, state: Nest, sample_ids: Nest, name: str | None = None
    ) -> Next:
        """Returns which sequences are finished, the next input and the next state."""


class DescribedHelper(Helper):
    """A helper that knows its sizes from attributes, and by default samples the likeliest class."""

    _batch_size: Any = None
    _sample_ids_shape = tf.TensorShape([])
    _sample_ids_dtype = tf.int32

    @property
    def batch_size(self) -> IntLike:
        if self._batch_size is None:
            raise ValueError("The batch size is known only once initialize has been called.")
        return self._batch_size

    @property
    def sample_ids_shape(self) -> tf.TensorShape:
        return self._sample_ids_shape

    @property
    def sample_ids_dtype(self) -> tf.DType:
        return self._sample_ids_dtype

    def sample(self, time: tf.Tensor, outputs: Nest, state: Nest, name: str | None = None) -> Nest:
        return tf.argmax(_logits(outputs), -1, tf.int32, name)


def _logits(outputs: Nest) -> tf.Tensor:
    if not tf.is_tensor(outputs):
        raise TypeError(f"This helper needs the outputs to be one tensor of logits, not {outputs}.")
    return outputs


class CustomHelper(DescribedHelper):
    """A helper made of three functions, which are called with keyword arguments."""

    def __init__(
        self,
        initialize_fn: Callable[[], Start],
        sample_fn: Callable[..., Any],
        next_inputs_fn: Callable[..., Next],
        sample_ids_shape: ShapeLike | None = None,
        sample_ids_dtype: tf.DType | None = None,
    ) -> None:
        self._initialize_fn = initialize_fn
        self._sample_fn = sample_fn
        self._next_inputs_fn = next_inputs_fn
        self._sample_ids_shape = tf.TensorShape(sample_ids_shape or [])
        self._sample_ids_dtype = sample_ids_dtype or tf.int32

    def initialize(self, name: str | None = None) -> Start:
        finished, inputs = self._initialize_fn()
        if self._batch_size is None:
            self._batch_size = tf.size(finished)
        return finished, inputs

    def sample(self, time: tf.Tensor, outputs: Nest, state: Nest, name: str | None = None) -> Nest:
        return self._sample_fn(time=time, outputs=outputs, state=state)

    def next_inputs(
        self, time: tf.Tensor, outputs: Nest, state: Nest, sample_ids: Nest, name: str | None = None
    ) -> Next:
        return self._next_inputs_fn(time=time, outputs=outputs, state=state, sample_ids=sample_ids)


class GreedyEmbeddingHelper(DescribedHelper):
    """Feeds back the embedding of the likeliest token, until that is `end_token`."""

    def __init__(self, embedding: Embedding, start_tokens: TensorLike, end_token: IntLike) -> None:
        self._embedding_fn = embedder(embedding)
        self._start_tokens = with_rank("start_tokens", start_tokens, (1,), tf.int32)
        self._end_token = with_rank("end_token", end_token, (0,), tf.int32)
        self._batch_size = tf.size(self._start_tokens)
        self._start_inputs = self._embedding_fn(self._start_tokens)

    def initialize(self, name: str | None = None) -> Start:
        return tf.fill([self._batch_size], False), self._start_inputs

    def next_inputs(
        self, time: tf.Tensor, outputs: Nest, state: Nest, sample_ids: Nest, name: str | None = None
    ) -> Next:
        finished = tf.equal(sample_ids, self._end_token)
        inputs = v1.cond(
            tf.reduce_all(finished),
            lambda: self._start_inputs,
            lambda: self._embedding_fn(sample_ids),
            strict=True,
        )
        return finished, inputs, state


class SampleEmbeddingHelper(GreedyEmbeddingHelper):
    """Feeds back the embedding of a token drawn from the softmax of the outputs."""

    def __init__(
        self,
        embedding: Embedding,
        start_tokens: TensorLike,
        end_token: IntLike,
        softmax_temperature: FloatLike | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(embedding, start_tokens, end_token)
        self._softmax_temperature = softmax_temperature
        self._seed = seed

    def sample(self, time: tf.Tensor, outputs: Nest, state: Nest, name: str | None = None) -> Nest:
        logits = _logits(outputs)
        if self._softmax_temperature is not None:
            logits /= self._softmax_temperature
        return categorical_sample(logits, seed=self._seed)


class InferenceHelper(DescribedHelper):
    """Feeds back `next_inputs_fn(sample_fn(outputs))`, until `end_fn` of the sample is true."""

    def __init__(
        self,
        sample_fn: Callable[[Any], Any],
        sample_shape: ShapeLike,
        sample_dtype: tf.DType,
        start_inputs: TensorLike,
        end_fn: Callable[[Any], Any],
        next_inputs_fn: Callable[[Any], Any] | None = None,
    ) -> None:
        self._sample_fn = sample_fn
        self._sample_ids_shape = tf.TensorShape(sample_shape)
        self._sample_ids_dtype = sample_dtype
        self._start_inputs = tf.convert_to_tensor(start_inputs)
        self._end_fn = end_fn
        self._next_inputs_fn = next_inputs_fn
        self._batch_size = tf.shape(self._start_inputs)[0]

    def initialize(self, name: str | None = None) -> Start:
        return tf.fill([self._batch_size], False), self._start_inputs

    def sample(self, time: tf.Tensor, outputs: Nest, state: Nest, name: str | None = None) -> Nest:
        return self._sample_fn(outputs)

    def next_inputs(
        self, time: tf.Tensor, outputs: Nest, state: Nest, sample_ids: Nest, name: str | None = None
    ) -> Next:
        inputs = self._next_inputs_fn(sample_ids) if self._next_inputs_fn else sample_ids
        return self._end_fn(sample_ids), inputs, state
