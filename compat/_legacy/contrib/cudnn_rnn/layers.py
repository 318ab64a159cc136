"""The cuDNN layers, computed by ordinary kernels.

1.15 kept a layer's weights in one opaque buffer, and saved them under the names of the compatible
cells. Here each of those names is a variable.
"""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from compat._legacy.contrib.cudnn_rnn.cells import CudnnCompatibleGRUCell
from compat._legacy.contrib.rnn.base import Step, v1, width
from compat._legacy.contrib.rnn.fused import LSTMBlockFusedCell, reverse_time
from compat._types import Initializer, IntLike, TensorLike
from compat.runtime import logs
from compat.runtime.internals.sequence import BasicRNNCell, Layer, own_scope, place_layer

_DIRECTIONS = {"unidirectional": 1, "bidirectional": 2}


class _CudnnRNN(Layer):
    """Maps `[time, batch, size]` to the top layer's outputs and a tuple of last states.

    Each state is `[num_layers * num_dirs, batch, num_units]`. Dropout acts between layers.
    """

    rnn_mode: str
    _CELL_SCOPE: str
    _STATES = 1

    def __init__(
        self,
        num_layers: int,
        num_units: int,
        input_mode: str = "linear_input",
        direction: str = "unidirectional",
        dropout: float = 0.0,
        seed: int | None = None,
        dtype: tf.DType = tf.float32,
        kernel_initializer: Initializer | None = None,
        bias_initializer: Initializer | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=dtype, name=name)
        if direction not in _DIRECTIONS:
            raise ValueError(f"direction must be one of {list(_DIRECTIONS)}, not {direction!r}.")
        if input_mode != "linear_input":
            raise ValueError(
                f"tf-compat does not provide input_mode={input_mode!r}. Use 'linear_input'."
            )
        logs.warn_once(
            "tf.contrib.cudnn_rnn layers run without cuDNN. For its speed, use "
            "tf.keras.layers.CuDNNLSTM or CuDNNGRU."
        )
        self.num_layers = num_layers
        self.num_units = num_units
        self.input_mode = input_mode
        self.direction = direction
        self.num_dirs = _DIRECTIONS[direction]
        self._dropout = dropout
        self._seed = seed
        self._kernel_initializer = kernel_initializer
        self._bias_initializer = bias_initializer or v1.zeros_initializer()

    def state_shape(self, batch_size: IntLike) -> tuple[list[Any], ...]:
        return ([self.num_layers * self.num_dirs, batch_size, self.num_units],) * self._STATES

    def _new_cell(self) -> Layer:
        raise NotImplementedError

    def _run(
        self, cell: Layer, steps: tf.Tensor, state: list[tf.Tensor], lengths: TensorLike
    ) -> Step:
        outputs, last = v1.nn.dynamic_rnn(cell, steps, lengths, state[0], time_major=True)
        return outputs, [last]

    def build(self, input_shape: tf.TensorShape) -> None:
        self.input_size = size = width(input_shape)
        self._cells = []
        with v1.variable_scope(
            own_scope(self), custom_getter=self._get, auxiliary_name_scope=False
        ):
            for layer in range(self.num_layers):
                for path in self._paths(layer):
                    cell = self._new_cell()
                    with v1.variable_scope(f"{path}/{self._CELL_SCOPE}", dtype=self.dtype) as scope:
                        place_layer(cell, scope, self.dtype)
                    cell.build(tf.TensorShape([None, size]))
                    self._cells.append(cell)
                    self._trainable_weights += cell.trainable_weights
                size = self.num_dirs * self.num_units
        self.built = True

    def _paths(self, layer: int) -> list[str]:
        if self.num_dirs == 1:
            return [f"rnn/multi_rnn_cell/cell_{layer}"]
        both = f"stack_bidirectional_rnn/cell_{layer}/bidirectional_rnn"
        return [f"{both}/fw", f"{both}/bw"]

    def _get(self, getter: Callable[..., Any], name: str, **options: Any) -> tf.Variable:
        is_kernel = name.endswith("/kernel")
        options["initializer"] = self._by_gate(name) if is_kernel else self._bias_initializer
        return getter(name, **options)

    def _by_gate(self, name: str) -> Callable[..., tf.Tensor]:
        """Initialises each gate's input and recurrent matrix on its own, as cuDNN's were."""

        def block(rows: int, dtype: tf.DType) -> tf.Tensor:
            start = self._kernel_initializer or v1.glorot_uniform_initializer(self._seed)
            return tf.transpose(start([self.num_units, rows], dtype=dtype))

        def initialize(
            shape: Sequence[int], dtype: tf.DType, partition_info: object = None
        ) -> tf.Tensor:
            rows, columns = shape
            heights = [rows] if "_projection/" in name else [rows - self.num_units, self.num_units]
            gates = range(columns // self.num_units)
            return tf.concat([tf.concat([block(h, dtype) for _ in gates], 1) for h in heights], 0)

        return initialize

    def call(
        self,
        inputs: tf.Tensor,
        initial_state: tuple[tf.Tensor, ...] | None = None,
        sequence_lengths: TensorLike | None = None,
        time_major: bool = True,
        training: bool | tf.Tensor = True,
    ) -> Step:
        def swap(tensor: tf.Tensor) -> tf.Tensor:
            return tensor if time_major else tf.transpose(tensor, [1, 0, 2])

        steps = swap(inputs)
        if initial_state is None:
            shapes = self.state_shape(tf.shape(steps)[1])
            states = [tf.zeros(shape, steps.dtype) for shape in shapes]
        elif isinstance(initial_state, tuple) and len(initial_state) == self._STATES:
            states = [swap(tf.convert_to_tensor(part)) for part in initial_state]
        else:
            raise TypeError(
                f"initial_state must be a tuple of {self._STATES} tensors, not {initial_state}."
            )
        last_states = []
        for layer in range(self.num_layers):
            if layer and self._dropout and training is not False:
                rate = self._dropout * tf.cast(training, steps.dtype)
                seed = None if self._seed is None else self._seed + layer
                steps = tf.nn.dropout(steps, rate, seed=seed)
            outputs = []
            for backward in range(self.num_dirs):
                index = layer * self.num_dirs + backward
                output, last = self._run(
                    self._cells[index],
                    reverse_time(steps, sequence_lengths) if backward else steps,
                    [part[index] for part in states],
                    sequence_lengths,
                )
                outputs.append(reverse_time(output, sequence_lengths) if backward else output)
                last_states.append(last)
            steps = tf.concat(outputs, 2)
        return swap(steps), tuple(swap(tf.stack(parts)) for parts in zip(*last_states))


class CudnnLSTM(_CudnnRNN):
    """Stacked LSTMs, whose state is `(h, c)`."""

    rnn_mode = "lstm"
    _CELL_SCOPE = "cudnn_compatible_lstm_cell"
    _STATES = 2

    def _new_cell(self) -> Layer:
        return LSTMBlockFusedCell(self.num_units, forget_bias=0)

    def _run(
        self, cell: Layer, steps: tf.Tensor, state: list[tf.Tensor], lengths: TensorLike
    ) -> Step:
        outputs, last = cell(steps, state[::-1], sequence_length=lengths)
        return outputs, last[::-1]


class CudnnGRU(_CudnnRNN):
    """Stacked GRUs, whose state is `(h,)`."""

    rnn_mode = "gru"
    _CELL_SCOPE = "cudnn_compatible_gru_cell"

    def _new_cell(self) -> Layer:
        return CudnnCompatibleGRUCell(self.num_units)


class CudnnRNNTanh(_CudnnRNN):
    """Stacked plain cells with tanh, whose state is `(h,)`."""

    rnn_mode = "rnn_tanh"
    _CELL_SCOPE = "basic_rnn_cell"

    def _new_cell(self) -> Layer:
        return BasicRNNCell(self.num_units)


class CudnnRNNRelu(_CudnnRNN):
    """Stacked plain cells with ReLU, whose state is `(h,)`."""

    rnn_mode = "rnn_relu"
    _CELL_SCOPE = "basic_rnn_cell"

    def _new_cell(self) -> Layer:
        return BasicRNNCell(self.num_units, tf.nn.relu)
