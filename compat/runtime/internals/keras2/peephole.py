"""The LSTM cell that Keras dropped from `keras.experimental`."""

import tensorflow as tf
from tf_keras.api._v1.keras import layers


class PeepholeLSTMCell(layers.LSTMCell):
    """An LSTM cell whose gates also see the cell state."""

    def __init__(self, units: int, **kwargs: object) -> None:
        super().__init__(units, **{**kwargs, "implementation": 2})

    def build(self, input_shape: tf.TensorShape) -> None:
        super().build(input_shape)
        for gate in ("input", "forget", "output"):
            name = f"{gate}_gate_peephole_weights"
            setattr(self, name, self.add_weight(name, (self.units,), None, self.kernel_initializer))

    def _compute_carry_and_output_fused(
        self, z: list[tf.Tensor], before: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        admit, keep, candidate, show = z
        gate = self.recurrent_activation
        kept = gate(keep + self.forget_gate_peephole_weights * before) * before
        admitted = gate(admit + self.input_gate_peephole_weights * before)
        after = kept + admitted * self.activation(candidate)
        return after, gate(show + self.output_gate_peephole_weights * after)
