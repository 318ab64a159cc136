"""Ordinary cells that compute what cuDNN does, and read the checkpoints of its layers."""

import tensorflow as tf

from compat._legacy.contrib.rnn.base import Step, blend, v1, width
from compat._legacy.contrib.rnn.block import LSTMBlockCell
from compat._types import Initializer, Reuse
from compat.runtime.internals.sequence import GRUCell


class CudnnCompatibleLSTMCell(LSTMBlockCell):
    """An LSTM with no forget bias, clipping or peepholes."""

    def __init__(self, num_units: int, reuse: Reuse = None) -> None:
        super().__init__(num_units, forget_bias=0, reuse=reuse, name="cudnn_compatible_lstm_cell")


class CudnnCompatibleGRUCell(GRUCell):
    """A GRU that applies its reset gate after the recurrent matrix, not before it."""

    def __init__(
        self, num_units: int, reuse: Reuse = None, kernel_initializer: Initializer | None = None
    ) -> None:
        super().__init__(num_units, reuse=reuse, kernel_initializer=kernel_initializer)

    def build(self, inputs_shape: tf.TensorShape) -> None:
        units, size = self._num_units, width(inputs_shape)

        def kernel(prefix: str, *shape: int) -> tf.Variable:
            return self.add_weight(f"{prefix}/kernel", shape, initializer=self._kernel_initializer)

        def bias(prefix: str, length: int, value: float) -> tf.Variable:
            start = v1.constant_initializer(value)
            return self.add_weight(f"{prefix}/bias", [length], initializer=start)

        self._gate_kernel = kernel("gates", size + units, 2 * units)
        self._gate_bias = bias("gates", 2 * units, 1)
        self._input_kernel = kernel("candidate/input_projection", size, units)
        self._hidden_kernel = kernel("candidate/hidden_projection", units, units)
        self._input_bias = bias("candidate/input_projection", units, 0)
        self._hidden_bias = bias("candidate/hidden_projection", units, 0)
        self.built = True

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> Step:
        gates = tf.concat([inputs, state], 1) @ self._gate_kernel + self._gate_bias
        reset, keep = tf.split(tf.sigmoid(gates), 2, 1)
        recalled = reset * (state @ self._hidden_kernel + self._hidden_bias)
        update = tf.tanh(inputs @ self._input_kernel + self._input_bias + recalled)
        state = blend(keep, state, update)
        return state, state
