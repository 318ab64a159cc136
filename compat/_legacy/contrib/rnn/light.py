"""Cells with fewer gates than an LSTM, or with no matrix in their recurrence."""

from typing import Any

import tensorflow as tf

from compat._legacy.contrib.rnn.base import (
    PairedState,
    ScopedCell,
    SingleState,
    Step,
    blend,
    lstm_update,
    v1,
    width,
)
from compat._types import Activation, Initializer, Reuse
from compat.runtime.internals.sequence import LayerRNNCell, LSTMStateTuple


class UGRNNCell(SingleState, ScopedCell):
    """A plain recurrent cell with an update gate (Collins et al., 2017)."""

    def __init__(
        self,
        num_units: int,
        initializer: Initializer | None = None,
        forget_bias: float = 1.0,
        activation: Activation = tf.tanh,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self._num_units = num_units
        self._initializer = initializer
        self._forget_bias = forget_bias
        self._activation = activation

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> Step:
        joined = self._dense("", [inputs, state], 2 * self._num_units, init=self._initializer)
        keep, update = tf.split(joined, 2, 1)
        state = blend(tf.sigmoid(keep + self._forget_bias), state, self._activation(update))
        return state, state


class IntersectionRNNCell(SingleState, ScopedCell):
    """The +RNN, gated in both time and depth (Collins et al., 2017).

    Inputs of another size than `num_units` need `num_in_proj`, which projects them to that size.
    """

    def __init__(
        self,
        num_units: int,
        num_in_proj: int | None = None,
        initializer: Initializer | None = None,
        forget_bias: float = 1.0,
        y_activation: Activation = tf.nn.relu,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self._num_units = num_units
        self._num_input_proj = num_in_proj
        self._initializer = initializer
        self._forget_bias = forget_bias
        self._y_activation = y_activation

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> Step:
        units, init = self._num_units, self._initializer
        if width(inputs.shape) != units:
            if not self._num_input_proj:
                raise ValueError(
                    f"The input's size is {width(inputs.shape)}, and num_units is {units}. "
                    f"Make them equal, or pass num_in_proj={units}."
                )
            inputs = self._dense("in_projection/", inputs, units, init=init)
        joined = self._dense("", [inputs, state], 4 * units, init=init)
        keep, update, carry, output = tf.split(joined, 4, 1)
        return (
            blend(tf.sigmoid(carry + self._forget_bias), inputs, self._y_activation(output)),
            blend(tf.sigmoid(keep + self._forget_bias), state, tf.tanh(update)),
        )


class SRUCell(SingleState, LayerRNNCell):
    """The simple recurrent unit, whose gates see only the input (Lei et al., 2017)."""

    def __init__(
        self,
        num_units: int,
        activation: Activation | None = None,
        reuse: Reuse = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(_reuse=reuse, name=name, **kwargs)
        self._num_units = num_units
        self._activation = activation or tf.tanh

    def build(self, inputs_shape: tf.TensorShape) -> None:
        units = self._num_units
        self._kernel = self.add_weight("kernel", [width(inputs_shape), 4 * units])
        self._bias = self.add_weight("bias", [2 * units], initializer=v1.zeros_initializer())
        self.built = True

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> Step:
        units = self._num_units
        update, gates, skip = tf.split(inputs @ self._kernel, [units, 2 * units, units], 1)
        keep, emit = tf.split(tf.sigmoid(gates + self._bias), 2, 1)
        state = blend(keep, state, update)
        return blend(emit, self._activation(state), skip), state


class _Independent(LayerRNNCell):
    """A cell in which each unit sees only its own past (Li et al., 2018)."""

    def __init__(
        self,
        num_units: int,
        activation: Activation | None = None,
        reuse: Reuse = None,
        kernel_initializer: Initializer | None = None,
        bias_initializer: Initializer | None = None,
        name: str | None = None,
        dtype: tf.DType | None = None,
    ) -> None:
        super().__init__(_reuse=reuse, name=name, dtype=dtype)
        self._num_units = num_units
        self._activation = activation or tf.tanh
        self._kernel_initializer = kernel_initializer
        self._bias_initializer = bias_initializer

    def _add_map(
        self, inputs_shape: tf.TensorShape, gates: int, names: str, bias: float = 0.0
    ) -> tuple[Any, Any, Any]:
        """Adds an input kernel, a recurrent vector and a bias, for `gates` values a unit."""
        size = gates * self._num_units
        starts = (
            self._kernel_initializer,
            v1.random_uniform_initializer(-1.0, 1.0),
            self._bias_initializer or v1.constant_initializer(bias),
        )
        shapes = ([width(inputs_shape), size], [1, size], [size])
        return tuple(
            self.add_weight(name, shape, initializer=start)
            for name, shape, start in zip(names.split(), shapes, starts)
        )

    def _map(self, weights: tuple[Any, Any, Any], inputs: tf.Tensor, past: tf.Tensor) -> tf.Tensor:
        kernel, recurrent, bias = weights
        gates = width(bias.shape) // self._num_units
        return inputs @ kernel + tf.tile(past, [1, gates]) * recurrent + bias


class IndRNNCell(SingleState, _Independent):
    """The plain independently recurrent cell."""

    def __init__(
        self,
        num_units: int,
        activation: Activation | None = None,
        reuse: Reuse = None,
        name: str | None = None,
        dtype: tf.DType | None = None,
    ) -> None:
        super().__init__(num_units, activation, reuse, name=name, dtype=dtype)

    def build(self, inputs_shape: tf.TensorShape) -> None:
        self._update = self._add_map(inputs_shape, 1, "kernel_w kernel_u bias")
        self.built = True

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> Step:
        state = self._activation(self._map(self._update, inputs, state))
        return state, state


class IndyGRUCell(SingleState, _Independent):
    """An independently recurrent GRU."""

    def build(self, inputs_shape: tf.TensorShape) -> None:
        self._gates = self._add_map(inputs_shape, 2, "gates/kernel_w gates/kernel_u gates/bias", 1)
        self._update = self._add_map(
            inputs_shape, 1, "candidate/kernel candidate/kernel_u candidate/bias"
        )
        self.built = True

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> Step:
        reset, keep = tf.split(tf.sigmoid(self._map(self._gates, inputs, state)), 2, 1)
        update = self._activation(self._map(self._update, inputs, reset * state))
        state = blend(keep, state, update)
        return state, state


class IndyLSTMCell(PairedState, _Independent):
    """An independently recurrent LSTM (Gonnet and Deselaers, 2019)."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        activation: Activation | None = None,
        reuse: Reuse = None,
        kernel_initializer: Initializer | None = None,
        bias_initializer: Initializer | None = None,
        name: str | None = None,
        dtype: tf.DType | None = None,
    ) -> None:
        super().__init__(
            num_units, activation, reuse, kernel_initializer, bias_initializer, name, dtype
        )
        self._forget_bias = forget_bias

    def build(self, inputs_shape: tf.TensorShape) -> None:
        self._gates = self._add_map(inputs_shape, 4, "kernel_w kernel_u bias")
        self.built = True

    def call(self, inputs: tf.Tensor, state: LSTMStateTuple) -> Step:
        memory, output = state
        gates = self._map(self._gates, inputs, output)
        return lstm_update(gates, memory, self._forget_bias, self._activation)
