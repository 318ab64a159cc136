"""Helpers that feed a decoder the true sequence, always or by chance (Bengio et al., 2015)."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from compat._legacy.contrib.rnn.base import v1
from compat._legacy.contrib.seq2seq.helpers import (
    DescribedHelper,
    Embedding,
    Next,
    Start,
    bernoulli_sample,
    categorical_sample,
    embedder,
    unstack_ta,
    with_rank,
)
from compat._types import IntLike, Nest, TensorLike
from compat.runtime.internals.sequence import transpose_batch_time


class TrainingHelper(DescribedHelper):
    """Feeds `inputs` a step at a time, until each sequence reaches its length."""

    def __init__(
        self,
        inputs: Nest,
        sequence_length: TensorLike,
        time_major: bool = False,
        name: str | None = None,
    ) -> None:
        with v1.name_scope(name, "TrainingHelper"):
            self._inputs = _as_tensors(inputs)
            self._sequence_length = with_rank("sequence_length", sequence_length, (1,))
            self._batch_size = tf.size(self._sequence_length)
            steps = self._inputs
            if not time_major:
                steps = tf.nest.map_structure(transpose_batch_time, steps)
            self._input_tas = tf.nest.map_structure(unstack_ta, steps)
            self._zero_inputs = tf.nest.map_structure(_zero_step, steps)

    @property
    def inputs(self) -> Nest:
        return self._inputs

    @property
    def sequence_length(self) -> tf.Tensor:
        return self._sequence_length

    def _feed(self, time: tf.Tensor) -> Start:
        finished = tf.cast(time, self._sequence_length.dtype) >= self._sequence_length
        return finished, v1.cond(
            tf.reduce_all(finished),
            lambda: self._zero_inputs,
            lambda: tf.nest.map_structure(lambda steps: steps.read(time), self._input_tas),
            strict=True,
        )

    def initialize(self, name: str | None = None) -> Start:
        return self._feed(0)

    def next_inputs(
        self,
        time: tf.Tensor,
        outputs: Nest,
        state: Nest,
        sample_ids: tf.Tensor | None = None,
        name: str | None = None,
    ) -> Next:
        return *self._feed(time + 1), state


def _as_tensors(inputs: Nest) -> Nest:
    """Converts a structure of tensors leaf by leaf. A list is one tensor, and is stacked."""
    if isinstance(inputs, dict) or hasattr(inputs, "_fields"):
        return tf.nest.map_structure(tf.convert_to_tensor, inputs)
    return tf.convert_to_tensor(inputs)


def _zero_step(steps: tf.Tensor) -> tf.Tensor:
    zeros = tf.zeros(tf.shape(steps)[1:], steps.dtype)
    zeros.set_shape(steps.shape[1:])
    return zeros


def _with_rows(
    base: tf.Tensor, chosen: tf.Tensor, source: tf.Tensor, convert: Callable[[tf.Tensor], tf.Tensor]
) -> tf.Tensor:
    """Replaces the `chosen` rows of `base` with those of `source`, converting only those."""
    rows = tf.where(chosen)
    mixed = tf.tensor_scatter_nd_update(base, rows, convert(tf.gather_nd(source, rows)))
    mixed.set_shape(base.shape)
    return mixed


def _coin_flips(
    probability: tf.Tensor, batch: IntLike, seed: int | None, outputs: Nest
) -> tf.Tensor:
    shape = [] if probability.shape.rank == 1 else [batch]
    # Unless each draw waits for its step, a parallel loop hands the draws out in any order.
    with tf.control_dependencies(tf.nest.flatten(outputs)):
        return bernoulli_sample(probability, dtype=tf.bool, sample_shape=shape, seed=seed)


class ScheduledEmbeddingTrainingHelper(TrainingHelper):
    """With `sampling_probability`, feeds a token drawn from the outputs. Other samples are -1."""

    def __init__(
        self,
        inputs: Nest,
        sequence_length: TensorLike,
        embedding: Embedding,
        sampling_probability: TensorLike,
        time_major: bool = False,
        seed: int | None = None,
        scheduling_seed: int | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(inputs, sequence_length, time_major, name)
        self._embedding_fn = embedder(embedding)
        self._sampling_probability = with_rank("sampling_probability", sampling_probability, (0, 1))
        self._seed = seed
        self._scheduling_seed = scheduling_seed

    def sample(self, time: tf.Tensor, outputs: Nest, state: Nest, name: str | None = None) -> Nest:
        chosen = _coin_flips(
            self._sampling_probability, self.batch_size, self._scheduling_seed, outputs
        )
        return tf.where(chosen, categorical_sample(outputs, seed=self._seed), -1)

    def next_inputs(
        self,
        time: tf.Tensor,
        outputs: Nest,
        state: Nest,
        sample_ids: Any = None,
        name: str | None = None,
    ) -> Next:
        finished, truth = self._feed(time + 1)
        return finished, _with_rows(truth, sample_ids > -1, sample_ids, self._embedding_fn), state


class ScheduledOutputTrainingHelper(TrainingHelper):
    """With `sampling_probability`, feeds `next_inputs_fn(outputs)`. The sample says whether it did.

    `auxiliary_inputs` are appended to every input, true or not.
    """

    def __init__(
        self,
        inputs: Nest,
        sequence_length: TensorLike,
        sampling_probability: TensorLike,
        time_major: bool = False,
        seed: int | None = None,
        next_inputs_fn: Callable[[Any], Any] | None = None,
        auxiliary_inputs: Nest | None = None,
        name: str | None = None,
    ) -> None:
        inputs = tf.convert_to_tensor(inputs)
        self._own_size = None if auxiliary_inputs is None else tf.shape(inputs)[-1]
        if auxiliary_inputs is not None:
            inputs = tf.concat([inputs, auxiliary_inputs], -1)
        super().__init__(inputs, sequence_length, time_major, name)
        self._sampling_probability = with_rank("sampling_probability", sampling_probability, (0, 1))
        self._seed = seed
        self._next_inputs_fn = next_inputs_fn

    def sample(self, time: tf.Tensor, outputs: Nest, state: Nest, name: str | None = None) -> Nest:
        chosen = _coin_flips(self._sampling_probability, self.batch_size, self._seed, outputs)
        return tf.cast(chosen, tf.int32)

    def next_inputs(
        self,
        time: tf.Tensor,
        outputs: Nest,
        state: Nest,
        sample_ids: tf.Tensor | None = None,
        name: str | None = None,
    ) -> Next:
        finished, truth = self._feed(time + 1)
        chosen, convert = tf.cast(sample_ids, tf.bool), self._next_inputs_fn or tf.identity
        if self._own_size is None:
            return finished, _with_rows(truth, chosen, outputs, convert), state
        own, auxiliary = tf.split(truth, [self._own_size, -1], -1)
        inputs = tf.concat([_with_rows(own, chosen, outputs, convert), auxiliary], -1)
        inputs.set_shape(truth.shape)
        return finished, inputs, state
