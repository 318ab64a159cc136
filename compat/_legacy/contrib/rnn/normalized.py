"""LSTMs with layer normalisation (Ba et al., 2016)."""

import tensorflow as tf

from compat._legacy.contrib.rnn.base import (
    PairedState,
    ScopedCell,
    Size,
    State,
    Step,
    blend,
    v1,
    width,
)
from compat._types import Activation, FloatLike, Initializer, Reuse
from compat.runtime.internals.sequence import LSTMStateTuple

_VARIANCE_EPSILON = 1e-12


class _NormalizedLSTM(PairedState, ScopedCell):
    def __init__(
        self, num_units: int, layer_norm: bool, norm_gain: float, norm_shift: float, reuse: Reuse
    ) -> None:
        super().__init__(_reuse=reuse)
        self._num_units = num_units
        self._layer_norm = layer_norm
        self._norm_gain = norm_gain
        self._norm_shift = norm_shift

    def _norm(self, inp: tf.Tensor, scope: str, dtype: tf.DType | None = None) -> tf.Tensor:
        gain, shift = (
            self._weight(
                f"{scope}/{name}",
                [width(inp.shape)],
                dtype or inp.dtype,
                v1.constant_initializer(x),
            )
            for name, x in (("gamma", self._norm_gain), ("beta", self._norm_shift))
        )
        mean, variance = tf.nn.moments(inp, [1], keepdims=True)
        epsilon = 1e-3 if inp.dtype == tf.float16 else _VARIANCE_EPSILON
        return tf.nn.batch_normalization(inp, mean, variance, shift, gain, epsilon)

    def _split(self, joined: tf.Tensor, *names: str) -> list[tf.Tensor]:
        """Cuts `joined` into one part a name, each normalised if the cell does that."""
        parts = tf.split(joined, len(names), 1)
        return list(map(self._norm, parts, names)) if self._layer_norm else parts


class LayerNormBasicLSTMCell(_NormalizedLSTM):
    """An LSTM with normalised gates, and dropout on the candidate (Semeniuta et al., 2016).

    `input_size` is read from the input.
    """

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        input_size: int | None = None,
        activation: Activation = tf.tanh,
        layer_norm: bool = True,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
        dropout_keep_prob: FloatLike = 1.0,
        dropout_prob_seed: int | None = None,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(num_units, layer_norm, norm_gain, norm_shift, reuse)
        self._forget_bias = forget_bias
        self._activation = activation
        self._keep_prob = dropout_keep_prob
        self._seed = dropout_prob_seed

    def _linear(self, args: tf.Tensor) -> tf.Tensor:
        size = 4 * self._num_units
        product = self._dense("", args, size, bias=False)
        # This bias starts from the scope's initializer, not from zero.
        return product if self._layer_norm else product + self._weight("bias", [size], args.dtype)

    def call(self, inputs: tf.Tensor, state: State) -> Step:
        memory, output = state
        gates = self._linear(tf.concat([inputs, output], 1))
        admit, update, forget, emit = self._split(gates, "input", "transform", "forget", "output")
        update = self._activation(update)
        if tf.is_tensor(self._keep_prob) or self._keep_prob < 1:
            update = v1.nn.dropout(update, rate=1 - self._keep_prob, seed=self._seed)
        memory = memory * tf.sigmoid(forget + self._forget_bias) + tf.sigmoid(admit) * update
        if self._layer_norm:
            memory = self._norm(memory, "state")
        output = self._activation(memory) * tf.sigmoid(emit)
        return output, LSTMStateTuple(memory, output)


class CoupledInputForgetGateLSTMCell(_NormalizedLSTM):
    """An LSTM that admits as much as it forgets (Greff et al., 2015)."""

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        initializer: Initializer | None = None,
        num_proj: int | None = None,
        proj_clip: float | None = None,
        num_unit_shards: int = 1,
        num_proj_shards: int = 1,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Activation = tf.tanh,
        reuse: Reuse = None,
        layer_norm: bool = False,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
    ) -> None:
        super().__init__(num_units, layer_norm, norm_gain, norm_shift, reuse)
        self._use_peepholes = use_peepholes
        self._initializer = initializer
        self._num_proj = num_proj
        self._proj_clip = proj_clip
        self._num_unit_shards = num_unit_shards
        self._num_proj_shards = num_proj_shards
        self._forget_bias = forget_bias
        self._state_is_tuple = state_is_tuple
        self._activation = activation

    @property
    def state_size(self) -> Size:
        return super().state_size if self._state_is_tuple else sum(super().state_size)

    def call(self, inputs: tf.Tensor, state: State) -> Step:
        units, dtype, init = self._num_units, inputs.dtype, self._initializer
        memory, output = (
            state if self._state_is_tuple else tf.split(state, [units, self.output_size], 1)
        )
        joined = tf.concat([inputs, output], 1)
        shape = [width(joined.shape), 3 * units]
        gates = tf.matmul(joined, self._sharded("W", shape, dtype, self._num_unit_shards, init))
        bias = self._weight("B", [3 * units], dtype, v1.zeros_initializer())
        update, forget, emit = self._split(
            gates if self._layer_norm else gates + bias, "transform", "forget", "output"
        )
        if self._use_peepholes:
            forget += memory * self._weight("W_F_diag", [units], dtype, init)
            emit_peephole = self._weight("W_O_diag", [units], dtype, init)
        memory = blend(tf.sigmoid(forget + self._forget_bias), memory, self._activation(update))
        if self._layer_norm:
            memory = self._norm(memory, "state")
        if self._use_peepholes:
            emit += memory * emit_peephole
        output = self._activation(memory) * tf.sigmoid(emit)
        if self._num_proj:
            shape = [units, self._num_proj]
            output @= self._sharded("W_P", shape, dtype, self._num_proj_shards, init)
            if self._proj_clip is not None:
                output = tf.clip_by_value(output, -self._proj_clip, self._proj_clip)
        state = LSTMStateTuple(memory, output)
        return output, state if self._state_is_tuple else tf.concat(state, 1)
