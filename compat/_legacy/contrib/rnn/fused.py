"""Recurrent layers that take a whole time-major sequence in one call."""

import abc

import tensorflow as tf

from compat._legacy.contrib.rnn.base import State, Step, v1
from compat._legacy.contrib.rnn.block import BlockLSTMWeights
from compat._types import Reuse, Scope, TensorLike
from compat.runtime.internals.sequence import Layer, LSTMStateTuple, RNNCell


def _stacked(steps: tf.Tensor | list[tf.Tensor]) -> tf.Tensor:
    return tf.stack(steps) if isinstance(steps, list) else steps


def _in_form_of(
    inputs: tf.Tensor | list[tf.Tensor], outputs: tf.Tensor
) -> tf.Tensor | list[tf.Tensor]:
    return tf.unstack(outputs, len(inputs)) if isinstance(inputs, list) else outputs


def reverse_time(steps: tf.Tensor, lengths: TensorLike | None) -> tf.Tensor:
    """Reverses each time-major sequence, leaving its padding in place."""
    if lengths is None:
        return tf.reverse(steps, [0])
    return tf.reverse_sequence(steps, lengths, seq_axis=0, batch_axis=1)


class FusedRNNCell(abc.ABC):
    """Maps `[time, batch, size]`, or a list of steps, to outputs in that form and a last state."""

    @abc.abstractmethod
    def __call__(
        self,
        inputs: tf.Tensor | list[tf.Tensor],
        initial_state: State | None = None,
        dtype: tf.DType | None = None,
        sequence_length: TensorLike | None = None,
        scope: Scope | None = None,
    ) -> Step: ...


class FusedRNNCellAdaptor(FusedRNNCell):
    """Runs an ordinary cell over the sequence, unrolled unless `use_dynamic_rnn`."""

    def __init__(self, cell: RNNCell, use_dynamic_rnn: bool = False) -> None:
        self._cell = cell
        self._use_dynamic_rnn = use_dynamic_rnn

    def __call__(
        self,
        inputs: tf.Tensor | list[tf.Tensor],
        initial_state: State | None = None,
        dtype: tf.DType | None = None,
        sequence_length: TensorLike | None = None,
        scope: Scope | None = None,
    ) -> Step:
        options = {
            "initial_state": initial_state,
            "dtype": dtype,
            "sequence_length": sequence_length,
            "scope": scope,
        }
        steps = _stacked(inputs)
        if self._use_dynamic_rnn:
            outputs, state = v1.nn.dynamic_rnn(self._cell, steps, time_major=True, **options)
        else:
            outputs, state = v1.nn.static_rnn(self._cell, tf.unstack(steps), **options)
        return _in_form_of(inputs, _stacked(outputs)), state


class TimeReversedFusedRNN(FusedRNNCell):
    """Runs a fused cell from the end of each sequence to its start."""

    def __init__(self, cell: "FusedRNNCell | LSTMBlockWrapper") -> None:
        self._cell = cell

    def __call__(
        self,
        inputs: tf.Tensor | list[tf.Tensor],
        initial_state: State | None = None,
        dtype: tf.DType | None = None,
        sequence_length: TensorLike | None = None,
        scope: Scope | None = None,
    ) -> Step:
        outputs, state = self._cell(
            _in_form_of(inputs, reverse_time(_stacked(inputs), sequence_length)),
            initial_state=initial_state,
            dtype=dtype,
            sequence_length=sequence_length,
            scope=scope,
        )
        return _in_form_of(inputs, reverse_time(_stacked(outputs), sequence_length)), state


class LSTMBlockWrapper(Layer):
    """Adds initial states and sequence lengths to the `_call_cell` of a subclass."""

    @property
    def num_units(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define num_units.")

    def _call_cell(
        self,
        inputs: tf.Tensor,
        initial_cell_state: tf.Tensor,
        initial_output: tf.Tensor,
        dtype: tf.DType | None,
        sequence_length: TensorLike | None,
    ) -> Step:
        """Returns the memory and the output at every step, each `[time, batch, num_units]`."""
        raise NotImplementedError(f"{type(self).__name__} must define _call_cell.")

    def call(
        self,
        inputs: tf.Tensor | list[tf.Tensor],
        initial_state: State | None = None,
        dtype: tf.DType | None = None,
        sequence_length: TensorLike | None = None,
    ) -> Step:
        steps = _stacked(inputs)
        if steps.shape.rank != 3:
            raise ValueError(f"inputs must be [time, batch, size], but has shape {steps.shape}.")
        time, batch = tf.shape(steps)[0], tf.shape(steps)[1]
        if initial_state is None:
            if dtype is None:
                raise ValueError("Give either initial_state or dtype.")
            initial_state = [tf.zeros([batch, self.num_units], dtype)] * 2
        first_memory, first_output = map(tf.convert_to_tensor, initial_state)
        memories, outputs = self._call_cell(
            steps, first_memory, first_output, dtype or first_memory.dtype, sequence_length
        )
        if sequence_length is None:
            last = [memories[-1], outputs[-1]]
        else:
            lengths = tf.cast(sequence_length, tf.int32)
            outputs *= tf.transpose(tf.sequence_mask(lengths, time, outputs.dtype))[:, :, None]
            ends = tf.stack([lengths, tf.range(batch)], 1)
            last = [
                tf.gather_nd(tf.concat([first[None], rest], 0), ends)
                for first, rest in ((first_memory, memories), (first_output, outputs))
            ]
        for part in last:
            part.set_shape([steps.shape[1], self.num_units])
        return _in_form_of(inputs, outputs), LSTMStateTuple(*last)


class LSTMBlockFusedCell(BlockLSTMWeights, LSTMBlockWrapper):
    """An LSTM in one kernel for the whole sequence."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        reuse: Reuse = None,
        dtype: tf.DType | None = None,
        name: str = "lstm_fused_cell",
    ) -> None:
        super().__init__(_reuse=reuse, dtype=dtype, name=name)
        self._configure(num_units, forget_bias, cell_clip, use_peephole)

    @property
    def num_units(self) -> int:
        return self._num_units

    def build(self, input_shape: tf.TensorShape | list[tf.TensorShape]) -> None:
        super().build(input_shape[0] if _is_list_of_shapes(input_shape) else input_shape)

    def _call_cell(
        self,
        inputs: tf.Tensor,
        initial_cell_state: tf.Tensor | None = None,
        initial_output: tf.Tensor | None = None,
        dtype: tf.DType | None = None,
        sequence_length: TensorLike | None = None,
    ) -> Step:
        longest = tf.shape(inputs)[0] if sequence_length is None else tf.reduce_max(sequence_length)
        result = tf.raw_ops.BlockLSTM(
            seq_len_max=tf.cast(longest, tf.int64),
            x=inputs,
            cs_prev=initial_cell_state,
            h_prev=initial_output,
            **self._kernel_arguments(inputs.dtype),
        )
        return result.cs, result.h


def _is_list_of_shapes(shape: object) -> bool:
    return isinstance(shape, list) and isinstance(shape[0], tf.TensorShape)
