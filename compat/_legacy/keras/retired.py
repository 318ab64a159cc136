"""The layers of Keras 1 that Keras 2.0 and 2.1 still had."""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import tensorflow as tf

from compat._legacy.keras import layers
from compat.runtime.internals.keras2.layer import Layer, Tensors
from compat.runtime.internals.keras2.parts import backend, v1
from compat.runtime.internals.keras2.shapes import Shape

__all__ = ["Highway", "MaxoutDense", "Merge", "Recurrent", "merge"]

_MODES = {"sum": "Add", "mul": "Multiply", "ave": "Average", "max": "Maximum"}


def Merge(
    layers_: Sequence[Layer] | None = None,
    mode: str | Callable[..., tf.Tensor] = "sum",
    concat_axis: int = -1,
    dot_axes: int | Sequence[int] = -1,
    output_shape: Shape | Callable[..., Shape] | None = None,
    output_mask: Callable[..., tf.Tensor] | None = None,
    arguments: dict[str, object] | None = None,
    name: str | None = None,
    **kwargs: Any,
) -> Layer:
    """Returns the layer for `mode`. Given layers or models, it is called on their outputs."""
    name = name or f"merge_{backend.get_uid('merge')}"
    sources = kwargs.pop("layers", layers_)
    if callable(mode):
        made = layers.Lambda(mode, output_shape, output_mask, arguments, name=name, **kwargs)
    elif mode == "concat":
        made = layers.CLASSES["Concatenate"](concat_axis, name=name, **kwargs)
    elif mode in ("dot", "cos"):
        made = layers.CLASSES["Dot"](dot_axes, normalize=mode == "cos", name=name, **kwargs)
    elif mode in _MODES:
        made = layers.CLASSES[_MODES[mode]](name=name, **kwargs)
    else:
        raise ValueError(f"mode must be a function, concat, dot, cos or in {[*_MODES]}: {mode!r}.")
    if sources:
        made.merged = made([source.output for source in sources])
    return made


class _MergeModule(ModuleType):
    """`keras.layers.merge`, a function until Keras 2.1 and a module of layers from 2.0 on."""

    def __call__(self, inputs: Sequence[tf.Tensor], *args: Any, **kwargs: Any) -> tf.Tensor:
        merged = Merge(None, *args, **kwargs)(list(inputs))
        is_cosine = (args[0] if args else kwargs.get("mode")) == "cos"
        return layers.Lambda(lambda x: x[:, None])(merged) if is_cosine else merged


merge = _MergeModule("keras.layers.merge")
vars(merge).update(layers.CLASSES, **layers.FUNCTIONS)


class _Affine(Layer):
    """The arguments that `Highway` and `MaxoutDense` share."""

    def __init__(self, init: str = "glorot_uniform", bias: bool = True, **kwargs: Any) -> None:
        self.init, self.bias = v1.initializers.get(init), bias
        for weight in "Wb":
            for key, kind in (("regularizer", v1.regularizers), ("constraint", v1.constraints)):
                setattr(self, f"{weight}_{key}", kind.get(kwargs.pop(f"{weight}_{key}", None)))
        super().__init__(**{key: value for key, value in kwargs.items() if value is not None})

    def _add_affine(self, kernel_shape: Shape, bias_shape: Shape) -> None:
        self.W = self.add_weight(
            "W", kernel_shape, None, self.init, self.W_regularizer, True, self.W_constraint
        )
        self.b = 0.0
        if self.bias:
            self.b = self.add_weight(
                "b", bias_shape, None, "zeros", self.b_regularizer, True, self.b_constraint
            )

    def get_config(self) -> dict[str, Any]:
        keys = ("init", "W_regularizer", "b_regularizer", "W_constraint", "b_constraint")
        objects = {key: v1.utils.serialize_keras_object(getattr(self, key)) for key in keys}
        return {**super().get_config(), **objects, "bias": self.bias}


class MaxoutDense(_Affine):
    """The largest of `nb_feature` affine maps."""

    def __init__(self, output_dim: int, nb_feature: int = 4, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.output_dim, self.nb_feature = output_dim, nb_feature

    def build(self, input_shape: Shape) -> None:
        pieces, width = self.nb_feature, self.output_dim
        self._add_affine((pieces, input_shape[1], width), (pieces, width))

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        return tf.reduce_max(tf.einsum("bi,pio->bpo", inputs, self.W) + self.b, 1)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape[0], self.output_dim

    def get_config(self) -> dict[str, Any]:
        sizes = {"output_dim": self.output_dim, "nb_feature": self.nb_feature}
        return {**super().get_config(), **sizes}


class Highway(_Affine):
    """A gated mixture of the input and a dense layer's output."""

    def __init__(
        self, init: str = "glorot_uniform", activation: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(init, **kwargs)
        self.activation = v1.activations.get(activation)

    def build(self, input_shape: Shape) -> None:
        width = input_shape[1]
        self._add_affine((width, width), (width,))
        self.W_carry = self.add_weight("W_carry", (width, width), initializer=self.init)
        self.b_carry = 0.0
        if self.bias:
            self.b_carry = self.add_weight("b_carry", (width,), initializer="ones")
        self.trainable_weights.sort(key=lambda weight: -weight.shape.rank)  # The order in files.

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        gate = tf.sigmoid(inputs @ self.W_carry + self.b_carry)
        return inputs + gate * (self.activation(inputs @ self.W + self.b) - inputs)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "activation": v1.activations.serialize(self.activation)}


class Recurrent(Layer):
    """The base of recurrent layers that define `step(inputs, states)`, `units` and `states`."""

    states: list[tf.Variable | None]

    def __init__(
        self,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        unroll: bool = False,
        implementation: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.return_sequences, self.return_state = return_sequences, return_state
        self.go_backwards, self.stateful, self.unroll = go_backwards, stateful, unroll
        self.implementation, self.supports_masking = implementation, True
        self.input_spec = [v1.layers.InputSpec(ndim=3)]
        self.state_spec, self.dropout, self.recurrent_dropout = None, 0, 0

    def get_constants(self, inputs: tf.Tensor, training: bool | None = None) -> list[tf.Tensor]:
        return []

    def preprocess_input(self, inputs: tf.Tensor, training: bool | None = None) -> tf.Tensor:
        return inputs

    def get_initial_state(self, inputs: tf.Tensor) -> list[tf.Tensor]:
        return [tf.zeros((tf.shape(inputs)[0], self.units), inputs.dtype) for _ in self.states]

    def reset_states(self, states: Sequence[object] | None = None) -> None:
        shape = (self.input_spec[0].shape[0], self.units)
        if self.states[0] is None:
            self.states = [backend.zeros(shape) for _ in self.states]
        values = [backend.eval(tf.zeros(shape))] * len(self.states) if states is None else states
        backend.batch_set_value(list(zip(self.states, tf.nest.flatten(values))))

    def __call__(self, inputs: Tensors, initial_state: Tensors = None, **kwargs: Any) -> Tensors:
        if initial_state is not None:
            inputs = [inputs, *tf.nest.flatten(initial_state)]
        if not isinstance(inputs, list):
            return super().__call__(inputs, **kwargs)
        self.input_spec = [*self.input_spec, *[None] * (len(inputs) - 1)]
        try:
            return super().__call__(inputs, **kwargs)
        finally:
            self.input_spec = self.input_spec[:1]

    def call(
        self,
        inputs: Tensors,
        mask: Tensors = None,
        training: bool | None = None,
        initial_state: Tensors = None,
    ) -> Tensors:
        sequence, *given = tf.nest.flatten(inputs)
        kept = self.states if self.stateful else None
        start = given or initial_state or kept or self.get_initial_state(sequence)
        constants = self.get_constants(sequence, training=None)
        last, outputs, states = backend.rnn(
            self.step,
            self.preprocess_input(sequence, training=None),
            list(start),
            self.go_backwards,
            tf.nest.flatten(mask)[0],
            constants,
            self.unroll,
        )
        if self.stateful:
            self.add_update([backend.update(*pair) for pair in zip(self.states, states)])
        result = outputs if self.return_sequences else last
        return [result, *states] if self.return_state else result

    def compute_output_shape(self, input_shape: Any) -> Shape | list[Shape]:
        batch, steps, _ = input_shape[0] if isinstance(input_shape, list) else input_shape
        shape = (batch, steps, self.units) if self.return_sequences else (batch, self.units)
        return [shape, *[(batch, self.units)] * len(self.states)] if self.return_state else shape

    def compute_mask(self, inputs: Tensors, mask: Tensors = None) -> Tensors:
        own = tf.nest.flatten(mask)[0] if self.return_sequences else None
        return [own, *[None] * len(self.states)] if self.return_state else own

    def get_config(self) -> dict[str, Any]:
        keys = "return_sequences return_state go_backwards stateful unroll implementation"
        return {**super().get_config(), **{key: getattr(self, key) for key in keys.split()}}
