"""Cells that add something around another cell."""

import math
from typing import Any

import tensorflow as tf

from compat._legacy.contrib.rnn.base import ScopedCell, Size, State, Step, v1, width
from compat._types import Activation, Initializer, IntLike, Nest, Reuse, Scope
from compat.runtime import logs
from compat.runtime.internals.sequence import RNNCell, assert_like_rnncell


class _Wrapper(ScopedCell):
    def __init__(self, cell: RNNCell, reuse: Reuse = None) -> None:
        super().__init__(_reuse=reuse)
        assert_like_rnncell("cell", cell)
        self._cell = cell

    @property
    def state_size(self) -> Size:
        return self._cell.state_size

    @property
    def output_size(self) -> Size:
        return self._cell.output_size

    def zero_state(self, batch_size: IntLike, dtype: tf.DType) -> State:
        return self._cell.zero_state(batch_size, dtype)


def _positive(name: str, value: int) -> int:
    if value < 1:
        raise ValueError(f"{name} must be at least 1, but is {value}.")
    return value


class EmbeddingWrapper(_Wrapper):
    """Feeds `cell` the embedding of each integer input."""

    def __init__(
        self,
        cell: RNNCell,
        embedding_classes: int,
        embedding_size: int,
        initializer: Initializer | None = None,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(cell, reuse)
        self._embedding_classes = _positive("embedding_classes", embedding_classes)
        self._embedding_size = _positive("embedding_size", embedding_size)
        self._initializer = initializer

    def call(self, inputs: tf.Tensor, state: State) -> Step:
        unit_variance = v1.random_uniform_initializer(-math.sqrt(3), math.sqrt(3))
        initializer = self._initializer or v1.get_variable_scope().initializer or unit_variance
        shape = [self._embedding_classes, self._embedding_size]
        with tf.device("/cpu:0"):
            table = self._weight("embedding", shape, tf.nest.flatten(state)[0].dtype, initializer)
            embedded = v1.nn.embedding_lookup(table, tf.reshape(inputs, [-1]))
        return self._cell(embedded, state)


class InputProjectionWrapper(_Wrapper):
    """Puts a dense layer of `num_proj` units before `cell`. `input_size` is read from the input."""

    def __init__(
        self,
        cell: RNNCell,
        num_proj: int,
        activation: Activation | None = None,
        input_size: int | None = None,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(cell, reuse)
        self._num_proj = num_proj
        self._activation = activation or tf.identity

    def call(self, inputs: tf.Tensor, state: State) -> Step:
        return self._cell(self._activation(self._dense("", inputs, self._num_proj)), state)


class OutputProjectionWrapper(_Wrapper):
    """Puts a dense layer of `output_size` units after `cell`."""

    def __init__(
        self,
        cell: RNNCell,
        output_size: int,
        activation: Activation | None = None,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(cell, reuse)
        self._output_size = _positive("output_size", output_size)
        self._activation = activation or tf.identity

    @property
    def output_size(self) -> int:
        return self._output_size

    def call(self, inputs: Nest, state: State) -> Step:
        output, state = self._cell(inputs, state)
        return self._activation(self._dense("", output, self._output_size)), state


class HighwayWrapper(_Wrapper):
    """Mixes the input into the output through learned gates (Srivastava et al., 2015)."""

    def __init__(
        self, cell: RNNCell, couple_carry_transform_gates: bool = True, carry_bias_init: float = 1.0
    ) -> None:
        super().__init__(cell)
        self._couple_carry_transform_gates = couple_carry_transform_gates
        self._carry_bias_init = carry_bias_init

    def __call__(self, inputs: Nest, state: State, scope: Scope | None = None) -> Step:
        outputs, state = self._cell(inputs, state, scope=scope)
        return tf.nest.map_structure(self._mix, inputs, outputs), state

    def _gate(self, name: str, inputs: tf.Tensor, bias: float) -> tf.Tensor:
        size = width(inputs.shape)
        kernel = self._weight(f"{name}_w", [size, size], inputs.dtype)
        offset = self._weight(f"{name}_b", [size], inputs.dtype, v1.constant_initializer(bias))
        return tf.sigmoid(tf.matmul(inputs, kernel) + offset)

    def _mix(self, inputs: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        inputs.shape.assert_is_compatible_with(outputs.shape)
        carry = self._gate("carry", inputs, self._carry_bias_init)
        if self._couple_carry_transform_gates:
            return carry * inputs + (1 - carry) * outputs
        return carry * inputs + self._gate("transform", inputs, -self._carry_bias_init) * outputs


class CompiledWrapper(_Wrapper):
    """Runs `cell` as it is, and warns once that it is not compiled."""

    def __init__(self, cell: RNNCell, compile_stateful: bool = False) -> None:
        super().__init__(cell)
        logs.warn_once("CompiledWrapper runs its cell without XLA. Only speed is affected.")

    def __call__(self, inputs: Nest, state: State, scope: Scope | None = None) -> Step:
        return self._cell(inputs, state, scope=scope)


def additive_read(
    projected_query: tf.Tensor, keys: tf.Tensor, v: tf.Tensor, values: tf.Tensor
) -> tf.Tensor:
    """Averages `values`, `[batch, time, size]`, by additive attention (Bahdanau et al., 2015)."""
    scores = tf.reduce_sum(v * tf.tanh(keys + projected_query[:, None]), 2)
    return tf.reduce_sum(tf.nn.softmax(scores)[:, :, None] * values, 1)


class AttentionCellWrapper(ScopedCell):
    """Lets `cell` attend to its own last `attn_length` outputs (Cheng et al., 2016).

    The state is the cell's state, the last context, and the window of outputs, flattened.
    """

    def __init__(
        self,
        cell: RNNCell,
        attn_length: int,
        attn_size: int | None = None,
        attn_vec_size: int | None = None,
        input_size: int | None = None,
        state_is_tuple: bool = True,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        assert_like_rnncell("cell", cell)
        if tf.nest.is_nested(cell.state_size) and not state_is_tuple:
            raise ValueError(
                f"The cell's state is the tuple {cell.state_size}. Pass state_is_tuple=True."
            )
        self._cell = cell
        self._attn_length = _positive("attn_length", attn_length)
        self._attn_size = attn_size or cell.output_size
        self._attn_vec_size = attn_vec_size or self._attn_size
        self._input_size = input_size
        self._state_is_tuple = state_is_tuple

    @property
    def _part_sizes(self) -> tuple[Any, int, int]:
        return self._cell.state_size, self._attn_size, self._attn_size * self._attn_length

    @property
    def state_size(self) -> Size:
        return self._part_sizes if self._state_is_tuple else sum(self._part_sizes)

    @property
    def output_size(self) -> int:
        return self._attn_size

    def call(
        self, inputs: tf.Tensor, state: tf.Tensor | tuple[State, tf.Tensor, tf.Tensor]
    ) -> Step:
        size, hidden = self._attn_size, self._attn_vec_size
        inner, context, window = (
            state if self._state_is_tuple else tf.split(state, self._part_sizes, 1)
        )
        mixed = self._dense("", [inputs, context], self._input_size or width(inputs.shape))
        output, inner = self._cell(mixed, inner)

        past = tf.reshape(window, [-1, self._attn_length, size])
        key_kernel = self._weight("attention/attn_w", [1, 1, size, hidden], past.dtype)
        v = self._weight("attention/attn_v", [hidden], past.dtype)
        keys = tf.tensordot(past, tf.reshape(key_kernel, [size, hidden]), 1)
        context = additive_read(self._dense("attention/", inner, hidden), keys, v, past)

        output = self._dense("attn_output_projection/", [output, context], size)
        state = (inner, context, tf.concat([window[:, size:], output], 1))
        return output, state if self._state_is_tuple else tf.concat(state, 1)
