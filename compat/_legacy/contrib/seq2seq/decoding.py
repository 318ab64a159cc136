"""The decoder protocol, the loop that drives it, and the decoder made of a cell and a helper."""

import abc
import contextlib
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import tensorflow as tf

from compat._legacy.contrib.rnn.base import Size, v1
from compat._legacy.contrib.seq2seq.helpers import Helper, with_rank
from compat._types import IntLike, Nest, Scope, TensorLike
from compat.runtime.internals import sequence
from compat.runtime.internals.sequence import Layer, RNNCell

# A dtype for each tensor of a nest.
DTypes: TypeAlias = tf.DType | Sequence["DTypes"]

_map = tf.nest.map_structure


class Decoder(abc.ABC):
    """What `dynamic_decode` calls: `initialize`, `step` until all have finished, `finalize`."""

    @property
    def batch_size(self) -> IntLike:
        """The number of sequences, as a scalar."""
        raise NotImplementedError(f"{type(self).__name__} must define batch_size.")

    @property
    def output_size(self) -> Size:
        """The shape of each output for one sequence and step, structured like the outputs."""
        raise NotImplementedError(f"{type(self).__name__} must define output_size.")

    @property
    def output_dtype(self) -> DTypes:
        """The type of each output, structured like the outputs."""
        raise NotImplementedError(f"{type(self).__name__} must define output_dtype.")

    @property
    def tracks_own_finished(self) -> bool:
        """Whether a finished entry may become unfinished, as when `step` reorders them."""
        return False

    @abc.abstractmethod
    def initialize(self, name: str | None = None) -> tuple[Any, Any, Any]:
        """Returns `(finished, inputs, state)` for the first step."""

    @abc.abstractmethod
    def step(
        self, time: tf.Tensor, inputs: Nest, state: Nest, name: str | None = None
    ) -> tuple[Any, ...]:
        """Returns `(outputs, next_state, next_inputs, finished)`."""

    def finalize(
        self, outputs: Nest, final_state: Nest, sequence_lengths: TensorLike
    ) -> tuple[Any, Any]:
        """Optionally returns revised time-major outputs and final state."""
        raise NotImplementedError


def checked_output_layer(layer: Layer | None) -> Layer | None:
    if layer is not None and not hasattr(layer, "compute_output_shape"):
        raise TypeError(f"output_layer must be a layer, such as tf.layers.Dense(n), not {layer}.")
    return layer


def projected_size(cell: RNNCell, output_layer: Layer | None) -> Size:
    """Returns the size of the cell's output once it has passed through `output_layer`, if any."""
    if output_layer is None:
        return cell.output_size
    batched = _map(lambda size: tf.TensorShape([None]).concatenate(size), cell.output_size)
    return _map(lambda shape: shape[1:], output_layer.compute_output_shape(batched))


class BasicDecoderOutput(NamedTuple):
    rnn_output: Any
    sample_id: Any


class BasicDecoder(Decoder):
    """Runs `cell`, then `output_layer`, and lets `helper` choose the next input."""

    def __init__(
        self, cell: RNNCell, helper: Helper, initial_state: Nest, output_layer: Layer | None = None
    ) -> None:
        sequence.assert_like_rnncell("cell", cell)
        if not isinstance(helper, Helper):
            raise TypeError(f"helper must be a tf.contrib.seq2seq.Helper, not {helper}.")
        self._cell = cell
        self._helper = helper
        self._initial_state = initial_state
        self._output_layer = checked_output_layer(output_layer)

    def _rnn_output_size(self) -> Size:
        return projected_size(self._cell, self._output_layer)

    @property
    def batch_size(self) -> IntLike:
        return self._helper.batch_size

    @property
    def output_size(self) -> Size:
        return BasicDecoderOutput(self._rnn_output_size(), self._helper.sample_ids_shape)

    @property
    def output_dtype(self) -> DTypes:
        dtype = tf.nest.flatten(self._initial_state)[0].dtype
        dtypes = _map(lambda _: dtype, self._rnn_output_size())
        return BasicDecoderOutput(dtypes, self._helper.sample_ids_dtype)

    def initialize(self, name: str | None = None) -> tuple[Any, Any, Any]:
        return *self._helper.initialize(), self._initial_state

    def step(
        self, time: tf.Tensor, inputs: Nest, state: Nest, name: str | None = None
    ) -> tuple[Any, ...]:
        with v1.name_scope(name, "BasicDecoderStep"):
            outputs, state = self._cell(inputs, state)
            if self._output_layer is not None:
                outputs = self._output_layer(outputs)
            seen = {"time": time, "outputs": outputs, "state": state}
            samples = self._helper.sample(**seen)
            finished, inputs, state = self._helper.next_inputs(**seen, sample_ids=samples)
        return BasicDecoderOutput(outputs, samples), state, inputs, finished


def create_zero_outputs(size: Size, dtype: DTypes, batch_size: IntLike) -> Nest:
    """Returns a batch of zeros for each of a structure of sizes and its type."""
    return _map(lambda s, d: sequence.zero_state_tensors(s, batch_size, d), size, dtype)


def _empty_records(decoder: Decoder) -> Nest:
    batch = tf.get_static_value(tf.convert_to_tensor(decoder.batch_size))

    def record(size: Size, dtype: tf.DType) -> tf.TensorArray:
        known = isinstance(size, tf.TensorShape) and size.rank
        shape = tf.TensorShape([batch]).concatenate(size) if known else None
        return tf.TensorArray(dtype, 0, dynamic_size=True, element_shape=shape)

    return _map(record, decoder.output_size, decoder.output_dtype)


def _frozen(
    finished: tf.Tensor, old: tf.Tensor | tf.TensorArray, new: tf.Tensor | tf.TensorArray
) -> tf.Tensor | tf.TensorArray:
    """Keeps the old state of finished sequences, where the state has a row for each."""
    if isinstance(old, tf.TensorArray):
        return new
    new.set_shape(old.shape)
    return new if new.shape.rank == 0 else v1.where(finished, old, new)


def dynamic_decode(
    decoder: Decoder,
    output_time_major: bool = False,
    impute_finished: bool = False,
    maximum_iterations: IntLike | None = None,
    parallel_iterations: int = 32,
    swap_memory: bool = False,
    scope: Scope | None = None,
) -> tuple[Any, Any, tf.Tensor]:
    """Steps `decoder` until every sequence ends, and returns outputs, final state and lengths.

    With `impute_finished`, a finished sequence gives zeros and keeps its state.
    """
    if not isinstance(decoder, Decoder):
        raise TypeError(f"decoder must be a tf.contrib.seq2seq.Decoder, not {decoder}.")

    def advance(
        time: tf.Tensor,
        records: Nest,
        state: Nest,
        inputs: Nest,
        finished: tf.Tensor,
        lengths: tf.Tensor,
    ) -> tuple[Any, ...]:
        outputs, next_state, next_inputs, ended = decoder.step(time, inputs, state)
        tf.nest.assert_same_structure(state, next_state)
        if impute_finished:
            outputs = _map(lambda x: v1.where(finished, tf.zeros_like(x), x), outputs)
            next_state = _map(lambda old, new: _frozen(finished, old, new), state, next_state)
        return (
            time + 1,
            _map(lambda record, output: record.write(time, output), records, outputs),
            next_state,
            next_inputs,
            ended if decoder.tracks_own_finished else tf.logical_or(ended, finished),
            v1.where(finished, lengths, tf.fill(tf.shape(lengths), time + 1)),
        )

    with v1.variable_scope(scope, "decoder") as variables:
        if variables.caching_device is None and sequence.can_cache_variables():
            variables.set_caching_device(lambda op: op.device)
        finished, inputs, state = decoder.initialize()
        if maximum_iterations is not None:
            maximum_iterations = with_rank("maximum_iterations", maximum_iterations, (0,), tf.int32)
            finished = tf.logical_or(finished, maximum_iterations <= 0)
        lengths = tf.zeros_like(finished, tf.int32)
        _, records, state, _, _, lengths = v1.while_loop(
            lambda *loop: tf.logical_not(tf.reduce_all(loop[4])),
            advance,
            (tf.constant(0), _empty_records(decoder), state, inputs, finished, lengths),
            parallel_iterations=parallel_iterations,
            swap_memory=swap_memory,
            maximum_iterations=maximum_iterations,
        )
        outputs = _map(lambda record: record.stack(), records)
        with contextlib.suppress(NotImplementedError):
            outputs, state = decoder.finalize(outputs, state, lengths)
        if not output_time_major:
            outputs = _map(sequence.transpose_batch_time, outputs)
    return outputs, state, lengths
