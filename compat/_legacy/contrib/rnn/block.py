"""Cells whose step is one TensorFlow kernel. The kernels remain; their gradients are here."""

from typing import Any

import tensorflow as tf

from compat._legacy.contrib.rnn.base import PairedState, SingleState, Step, v1, width
from compat._types import Reuse
from compat.runtime.internals.sequence import LayerRNNCell, LSTMStateTuple

_LSTM_INPUTS = ("x", "cs_prev", "h_prev", "w", "wci", "wcf", "wco", "b")
_GRU_INPUTS = ("x", "h_prev", "w_ru", "w_c", "b_ru", "b_c")


@tf.RegisterGradient("LSTMBlockCell")
def _lstm_gradient(op: tf.Operation, *upstream: tf.Tensor) -> list[tf.Tensor]:
    given = dict(zip(_LSTM_INPUTS, op.inputs))
    memory, gates, *peepholes = tf.raw_ops.LSTMBlockCellGrad(
        **given,
        **dict(zip(("i", "cs", "f", "o", "ci", "co"), op.outputs)),
        cs_grad=upstream[1],
        h_grad=upstream[6],
        use_peephole=op.get_attr("use_peephole"),
    )
    x, h = given["x"], given["h_prev"]
    joined = tf.matmul(gates, given["w"], transpose_b=True)
    for_x, for_h = tf.split(joined, [width(x.shape), -1], 1)
    kernel = tf.matmul(tf.concat([x, h], 1), gates, transpose_a=True)
    return [for_x, memory, for_h, kernel, *peepholes, tf.reduce_sum(gates, 0)]


@tf.RegisterGradient("GRUBlockCell")
def _gru_gradient(op: tf.Operation, *upstream: tf.Tensor) -> list[tf.Tensor]:
    x, h = op.inputs[0], op.inputs[1]
    saved = dict(zip("ruc", op.outputs))
    for_x, for_h, candidate, gates = tf.raw_ops.GRUBlockCellGrad(
        **dict(zip(_GRU_INPUTS, op.inputs)), **saved, d_h=upstream[3]
    )
    return [
        for_x,
        for_h,
        tf.matmul(tf.concat([x, h], 1), gates, transpose_a=True),
        tf.matmul(tf.concat([x, h * saved["r"]], 1), candidate, transpose_a=True),
        tf.reduce_sum(gates, 0),
        tf.reduce_sum(candidate, 0),
    ]


class BlockLSTMWeights:
    """The options and weights of a layer that calls one of the two block LSTM kernels."""

    add_weight: Any

    def _configure(
        self, num_units: int, forget_bias: float, cell_clip: float | None, use_peephole: bool
    ) -> None:
        self._num_units = num_units
        self._forget_bias = forget_bias
        self._cell_clip = -1 if cell_clip is None else cell_clip
        self._use_peephole = use_peephole

    def build(self, inputs_shape: tf.TensorShape) -> None:
        units = self._num_units
        self._kernel = self.add_weight("kernel", [width(inputs_shape) + units, 4 * units])
        self._bias = self.add_weight("bias", [4 * units], initializer=v1.constant_initializer(0))
        self._peepholes = [
            self.add_weight(f"w_{gate}_diag", [units]) for gate in "ifo" if self._use_peephole
        ]
        self.built = True

    def _kernel_arguments(self, dtype: tf.DType) -> dict[str, Any]:
        peepholes = self._peepholes or [tf.zeros([self._num_units], dtype)] * 3
        return {
            "w": self._kernel,
            "b": self._bias,
            **dict(zip(("wci", "wcf", "wco"), peepholes)),
            "forget_bias": self._forget_bias,
            "cell_clip": self._cell_clip,
            "use_peephole": self._use_peephole,
        }


class LSTMBlockCell(PairedState, BlockLSTMWeights, LayerRNNCell):
    """An LSTM in one kernel a step, whose checkpoints are those of `LSTMCell`."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        dtype: tf.DType | None = None,
        reuse: Reuse = None,
        name: str | None = "lstm_cell",
    ) -> None:
        super().__init__(_reuse=reuse, dtype=dtype, name=name)
        self._configure(num_units, forget_bias, cell_clip, use_peephole)

    def call(self, inputs: tf.Tensor, state: LSTMStateTuple) -> Step:
        memory, output = state
        result = tf.raw_ops.LSTMBlockCell(
            x=inputs, cs_prev=memory, h_prev=output, **self._kernel_arguments(inputs.dtype)
        )
        return result.h, LSTMStateTuple(result.cs, result.h)


class GRUBlockCell(SingleState, LayerRNNCell):
    """A GRU in one kernel a step. `cell_size` is an older name for `num_units`."""

    _NAMES = ("w_ru", "b_ru", "w_c", "b_c")

    def __init__(
        self,
        num_units: int | None = None,
        cell_size: int | None = None,
        reuse: Reuse = None,
        name: str = "gru_cell",
    ) -> None:
        super().__init__(_reuse=reuse, name=name)
        sizes = [size for size in (num_units, cell_size) if size is not None]
        if len(sizes) != 1:
            raise ValueError(f"Give one of num_units and cell_size, not {len(sizes)} of them.")
        self._num_units = self._cell_size = sizes[0]

    def build(self, input_shape: tf.TensorShape) -> None:
        units = self._num_units
        rows = width(input_shape) + units
        shapes = ([rows, 2 * units], [2 * units], [rows, units], [units])
        starts = (None, v1.constant_initializer(1), None, v1.constant_initializer(0))
        self._block_weights = {
            key: self.add_weight(name, shape, initializer=start)
            for key, name, shape, start in zip(GRUBlockCell._NAMES, self._NAMES, shapes, starts)
        }
        self.built = True

    def call(self, inputs: tf.Tensor, h_prev: tf.Tensor) -> Step:
        output = tf.raw_ops.GRUBlockCell(x=inputs, h_prev=h_prev, **self._block_weights).h
        return output, output


class GRUBlockCellV2(GRUBlockCell):
    """`GRUBlockCell` with the variable names of `GRUCell`."""

    _NAMES = ("gates/kernel", "gates/bias", "candidate/kernel", "candidate/bias")
