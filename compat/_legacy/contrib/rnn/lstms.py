"""Relatives of the LSTM: searched, grouped, phased and convolutional."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf

from compat._legacy.contrib.rnn.base import (
    PairedState,
    ScopedCell,
    Size,
    Step,
    blend,
    lstm_update,
    v1,
    width,
)
from compat._types import Activation, Initializer, Reuse, Scope, ShapeLike
from compat.runtime import logs
from compat.runtime.internals.sequence import LayerRNNCell, LSTMStateTuple


class NASCell(PairedState, LayerRNNCell):
    """The cell found by neural architecture search (Zoph and Le, 2017)."""

    # The leaves of the paper's tree: how each joins input and recurrence, and its activation.
    _LEAVES = (
        (tf.add, tf.sigmoid),
        (tf.add, tf.nn.relu),
        (tf.add, tf.sigmoid),
        (tf.multiply, tf.nn.relu),
        (tf.add, tf.tanh),
        (tf.add, tf.sigmoid),
        (tf.add, tf.tanh),
        (tf.add, tf.sigmoid),
    )

    def __init__(
        self,
        num_units: int,
        num_proj: int | None = None,
        use_bias: bool = False,
        reuse: Reuse = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(_reuse=reuse, **kwargs)
        self._num_units = num_units
        self._num_proj = num_proj
        self._use_bias = use_bias

    def build(self, inputs_shape: tf.TensorShape) -> None:
        columns = len(self._LEAVES) * self._num_units
        self.recurrent_kernel = self.add_weight("recurrent_kernel", [self.output_size, columns])
        self.kernel = self.add_weight("kernel", [width(inputs_shape), columns])
        if self._use_bias:
            self.bias = self.add_weight("bias", [columns], initializer=v1.zeros_initializer())
        if self._num_proj:
            shape = [self._num_units, self._num_proj]
            self.projection_weights = self.add_weight("projection_weights", shape)
        self.built = True

    def call(self, inputs: tf.Tensor, state: LSTMStateTuple) -> Step:
        memory, output = state
        recurrence = tf.matmul(output, self.recurrent_kernel)
        if self._use_bias:
            recurrence += self.bias
        sides = (tf.split(x, len(self._LEAVES), 1) for x in (inputs @ self.kernel, recurrence))
        a, b, c, d, e, f, g, h = (
            activate(join(*pair)) for (join, activate), *pair in zip(self._LEAVES, *sides)
        )
        memory = tf.tanh(tf.tanh(a * b) + memory) * tf.tanh(c + d)
        output = tf.tanh(memory * tf.tanh(tf.tanh(e * f) + tf.sigmoid(g + h)))
        if self._num_proj:
            output @= self.projection_weights
        return output, LSTMStateTuple(memory, output)


class GLSTMCell(PairedState, ScopedCell):
    """An LSTM whose gates are computed in independent groups (Kuchaiev and Ginsburg, 2017)."""

    def __init__(
        self,
        num_units: int,
        initializer: Initializer | None = None,
        num_proj: int | None = None,
        number_of_groups: int = 1,
        forget_bias: float = 1.0,
        activation: Activation = tf.tanh,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self._num_units = num_units
        self._initializer = initializer
        self._num_proj = num_proj
        self._number_of_groups = number_of_groups
        self._forget_bias = forget_bias
        self._activation = activation
        self._require_divisible("num_units", num_units)
        self._require_divisible("num_proj", num_proj or 0)

    def _require_divisible(self, name: str, size: int) -> None:
        if size % self._number_of_groups:
            raise ValueError(
                f"{name} must be a multiple of number_of_groups={self._number_of_groups}, "
                f"but is {size}."
            )

    def call(self, inputs: tf.Tensor, state: LSTMStateTuple) -> Step:
        memory, output = state
        units, groups, init = self._num_units, self._number_of_groups, self._initializer
        self._require_divisible("The input's size", width(inputs.shape))
        by_group = [
            tf.split(
                self._dense(f"group{n}/", pair, 4 * units // groups, bias=False, init=init), 4, 1
            )
            for n, pair in enumerate(zip(tf.split(inputs, groups, 1), tf.split(output, groups, 1)))
        ]
        gates = [
            tf.concat(parts, 1)
            + self._weight(f"bias_{gate}", [units], inputs.dtype, v1.zeros_initializer())
            for gate, parts in zip("ijfo", zip(*by_group))
        ]
        output, state = lstm_update(
            tf.concat(gates, 1), memory, self._forget_bias, self._activation
        )
        if self._num_proj:
            output = self._dense("projection/", output, self._num_proj, bias=False, init=init)
        return output, state._replace(h=output)


class PhasedLSTMCell(PairedState, ScopedCell):
    """An LSTM whose units open periodically (Neil et al., 2016). It reads `(time, features)`."""

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        leak: float = 0.001,
        ratio_on: float = 0.1,
        trainable_ratio_on: bool = True,
        period_init_min: float = 1.0,
        period_init_max: float = 1000.0,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self._num_units = num_units
        self._use_peepholes = use_peepholes
        self._leak = leak
        self._ratio_on = ratio_on
        self._trainable_ratio_on = trainable_ratio_on
        self._log_periods = (math.log(period_init_min), math.log(period_init_max))

    def _openness(self, time: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
        def any_period(
            shape: ShapeLike, dtype: tf.DType, partition_info: object = None
        ) -> tf.Tensor:
            return tf.exp(tf.random.uniform(shape, *self._log_periods, dtype))

        def any_phase(
            shape: ShapeLike, dtype: tf.DType, partition_info: object = None
        ) -> tf.Tensor:
            return tf.random.uniform(shape, dtype=dtype) * (
                period if tf.executing_eagerly() else period.initialized_value()
            )

        shape, start = [self._num_units], v1.constant_initializer(self._ratio_on)
        period = self._weight("period", shape, dtype, any_period)
        phase = self._weight("phase", shape, dtype, any_phase)
        ratio_on = self._weight("ratio_on", shape, dtype, start, trainable=self._trainable_ratio_on)

        # Time may be float64, for precision. The gradient passes straight through the modulus.
        length = tf.cast(period, time.dtype)
        elapsed = time - tf.cast(phase, time.dtype)
        elapsed += tf.stop_gradient(elapsed % length - elapsed)
        position = tf.cast(elapsed / length, dtype)
        rising = 2 * position / ratio_on
        past_peak = tf.where(position < ratio_on, 2 - rising, self._leak * position)
        return tf.where(position < 0.5 * ratio_on, rising, past_peak)

    def call(self, inputs: tuple[tf.Tensor, tf.Tensor], state: LSTMStateTuple) -> Step:
        (time, features), (old_memory, old_output), units = inputs, state, self._num_units

        def gate(prefix: str, memory: tf.Tensor, size: int) -> tf.Tensor:
            seen = [features, old_output, memory] if self._use_peepholes else [features, old_output]
            return tf.sigmoid(self._dense(prefix, seen, size))

        admit, forget = tf.split(gate("mask_gates/", old_memory, 2 * units), 2, 1)
        update = tf.tanh(self._dense("new_input/", [features, old_output], units))
        memory = forget * old_memory + admit * update
        output = tf.tanh(memory) * gate("output_gate/", memory, units)
        share = self._openness(time, features.dtype)
        output = blend(share, output, old_output)
        return output, LSTMStateTuple(blend(share, memory, old_memory), output)


class ConvLSTMCell(ScopedCell):
    """An LSTM over feature maps, with convolutions for its gates (Shi et al., 2015).

    With `skip_connection`, the input's channels follow the cell's own in the output.
    """

    def __init__(
        self,
        conv_ndims: int,
        input_shape: Sequence[int],
        output_channels: int,
        kernel_shape: Sequence[int],
        use_bias: bool = True,
        skip_connection: bool = False,
        forget_bias: float = 1.0,
        initializers: Mapping[str, Initializer] | None = None,
        name: str = "conv_lstm_cell",
    ) -> None:
        super().__init__(name=name)
        if len(input_shape) != conv_ndims + 1:
            raise ValueError(
                f"input_shape must list {conv_ndims} sides and the channels, but is {input_shape}."
            )
        if initializers is not None:
            logs.warn_once(
                "ConvLSTMCell has never used its initializers argument. "
                "Set the initializer of the variable scope."
            )
        self._input_shape = list(input_shape)
        self._output_channels = output_channels
        self._kernel_shape = list(kernel_shape)
        self._use_bias = use_bias
        self._skip_connection = skip_connection
        self._forget_bias = forget_bias

    @property
    def state_size(self) -> Size:
        maps = tf.TensorShape([*self._input_shape[:-1], self._output_channels])
        return LSTMStateTuple(maps, maps)

    @property
    def output_size(self) -> tf.TensorShape:
        *sides, channels = self._input_shape
        skipped = channels if self._skip_connection else 0
        return tf.TensorShape([*sides, self._output_channels + skipped])

    def call(self, inputs: tf.Tensor, state: LSTMStateTuple, scope: Scope | None = None) -> Step:
        memory, output = state
        joined, channels = tf.concat([inputs, output], -1), 4 * self._output_channels
        shape = [*self._kernel_shape, width(joined.shape), channels]
        kernel = self._weight("kernel", shape, joined.dtype)
        gates = tf.nn.convolution(joined, kernel, padding="SAME")
        if self._use_bias:
            gates += self._weight("biases", [channels], joined.dtype, v1.zeros_initializer())
        output, state = lstm_update(gates, memory, self._forget_bias)
        return tf.concat([output, inputs], -1) if self._skip_connection else output, state


class Conv1DLSTMCell(ConvLSTMCell):
    """`ConvLSTMCell` over lines."""

    def __init__(self, name: str = "conv_1d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(1, name=name, **kwargs)


class Conv2DLSTMCell(ConvLSTMCell):
    """`ConvLSTMCell` over images."""

    def __init__(self, name: str = "conv_2d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(2, name=name, **kwargs)


class Conv3DLSTMCell(ConvLSTMCell):
    """`ConvLSTMCell` over volumes."""

    def __init__(self, name: str = "conv_3d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(3, name=name, **kwargs)
